#include "families.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace boat::modules::proof {
namespace {

constexpr std::size_t kLargestFamily = 64;

/// Returns each row's weight, quartered for each of a rule's conditions that it fails.
std::vector<double> nearness(const Rule& rule, const WeightedRows& rows) {
  std::vector<double> near;
  near.reserve(rows.labels.size());
  for (std::int64_t row = 0; row < rows.inputs->rows(); ++row) {
    const auto fails = [&](Literal literal) {
      return (*rows.inputs)(row, literal.atom) == literal.negated;
    };
    near.push_back(rows.weights[row] *
                   std::pow(0.25, std::ranges::count_if(rule.conditions, fails)));
  }
  return near;
}

/// Sorts classes by how near their rows are to a rule.
void put_most_alike_first(std::span<std::int64_t> labels, const Rule& rule,
                          const WeightedRows& rows, std::size_t classes) {
  std::vector<double> likeness(classes);
  const auto near = nearness(rule, rows);
  for (std::size_t row = 0; row < near.size(); ++row) likeness[rows.labels[row]] += near[row];
  std::ranges::stable_sort(labels, std::greater(), [&](auto label) { return likeness[label]; });
}

/// Adds the condition that best keeps the near rows of other classes from a rule.
void keep_others_away(Rule& rule, const WeightedRows& rows) {
  const auto near = nearness(rule, rows);
  std::optional<std::pair<double, Literal>> best;
  for (std::int64_t atom = 0; atom < rows.inputs->columns(); ++atom) {
    if (std::ranges::count(rule.conditions, atom, &Literal::atom) > 0) continue;
    std::array<double, 2> harm{};  // Where the atom is false, and true.
    for (std::int64_t row = 0; row < std::ssize(near); ++row)
      harm.at((*rows.inputs)(row, atom) ? 1 : 0) +=
          rows.labels[row] == rule.label ? -near[row] : near[row];
    const std::pair scored(std::ranges::min(harm), Literal{atom, /*negated=*/harm[0] < harm[1]});
    best = std::min(scored, best.value_or(scored));
  }
  if (best) rule.conditions.push_back(best->second);
}

/// Returns safe rules of which one fires on each input: for `label` wherever that is allowed, and
/// elsewhere for the first of `heirs` that is. It stops past kLargestFamily.
std::vector<Rule> safe_cover(std::int64_t label, const std::vector<std::int64_t>& heirs,
                             Bans& bans) {
  std::vector<Rule> family;
  const auto uncovered = bans.new_circuit();
  while (family.size() <= kLargestFamily && uncovered->solver.solve()) {
    const auto input = uncovered->input();
    auto member = bans.safe_rule(label, {}, input);
    for (auto heir = heirs.begin(); !member; ++heir)
      member = bans.safe_rule(*heir, bans.against(label, input)->term, input);
    uncovered->solver.require(uncovered->negations_of(member->conditions));
    family.push_back(std::move(*member));
  }
  return family;
}

}  // namespace

std::optional<std::vector<Rule>> in_families(const RuleSet& rules, Bans& bans,
                                             const WeightedRows& rows, bool uses_ties) {
  std::vector<Rule> all;
  for (const auto& rule : rules.rules()) {
    if (rule.is_contradictory() || bans.is_safe({rule.label})) {
      all.push_back(rule);
      continue;
    }
    auto heirs = rules.policy().preference;
    const std::span winning_ties(heirs.begin(),
                                 uses_ties ? std::ranges::find(heirs, rule.label) : heirs.begin());
    put_most_alike_first(winning_ties, rule, rows, heirs.size());
    put_most_alike_first(std::span(heirs).subspan(winning_ties.size()), rule, rows, heirs.size());
    auto family = safe_cover(rule.label, heirs, bans);
    if (family.size() > kLargestFamily) return std::nullopt;

    auto stem = rule.conditions;
    for (const auto& member : family) {
      for (const auto literal : member.conditions)
        std::erase_if(stem, [&](Literal each) { return each.atom == literal.atom; });
    }
    for (auto& member : family) {
      member.conditions.insert(member.conditions.end(), stem.begin(), stem.end());
      if (std::ranges::count(winning_ties, member.label) > 0) keep_others_away(member, rows);
      all.push_back(std::move(member));
    }
  }
  return all;
}

}  // namespace boat::modules::proof
