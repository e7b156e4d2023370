#include "circuit.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_map>

#include <boat/detail/names.h>

namespace boat::modules::proof {
namespace {

std::unordered_map<std::string_view, std::int64_t> by_name(const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, std::int64_t> indices;
  for (const auto& name : names) indices.emplace(name, indices.size());
  return indices;
}

/// Returns how many failed conditions the policy must be able to tell from one more. With a default
/// class that is none. Otherwise the nearest rule fails no more than the shortest one has.
std::int64_t farthest_that_matters(const RuleSet& rules) {
  std::optional<std::int64_t> shortest;
  for (const auto& rule : rules.rules()) {
    const auto length = std::ssize(rule.conditions);
    if (!rule.is_contradictory()) shortest = std::min(length, shortest.value_or(length));
  }
  return rules.policy().default_class ? 0 : shortest.value_or(0);
}

}  // namespace

MatchedFormula::MatchedFormula(const Cnf& cnf, const RuleSet& names) : cnf_(&cnf) {
  const auto atoms = by_name(names.atoms());
  const auto classes = by_name(names.classes());
  const auto hint = [&](const std::string& name) {
    auto all = names.atoms();
    all.insert(all.end(), names.classes().begin(), names.classes().end());
    return detail::suggestion(name, all);
  };
  for (std::int64_t index = 0; index < cnf.atoms() + cnf.guards(); ++index) {
    const auto name =
        cnf.name(index < cnf.atoms() ? CnfLiteral(index)
                                     : CnfLiteral(index - cnf.atoms(), CnfLiteral::Kind::Guard));
    const bool is_class = classes.contains(name);
    TORCH_CHECK_VALUE(is_class || atoms.contains(name), "the formula's variable '", name,
                      "' is neither an atom nor a class of the rules.", hint(name));
    TORCH_CHECK_VALUE(!is_class || !atoms.contains(name), "the formula's variable '", name,
                      "' is both an atom and a class of the rules. Rename one of them.");
    meanings_.push_back({is_class, (is_class ? classes : atoms).at(name)});
  }
}

bool MatchedFormula::names_a_class() const {
  return std::ranges::any_of(meanings_, &Meaning::is_class);
}

std::vector<bool> MatchedFormula::named_atoms(std::size_t atoms) const {
  std::vector<bool> named(atoms);
  for (const auto [is_class, index] : meanings_) {
    if (!is_class) named[index] = true;
  }
  return named;
}

Circuit::Circuit(std::size_t atoms, const sat::Deadline& deadline)
    : solver(deadline), atoms_(solver.variables(static_cast<std::int64_t>(atoms))) {}

std::vector<sat::Lit> Circuit::of(const std::vector<Literal>& term) const {
  std::vector<sat::Lit> literals(term.size());
  std::ranges::transform(term, literals.begin(), [&](Literal literal) { return of(literal); });
  return literals;
}

std::vector<sat::Lit> Circuit::negations_of(const std::vector<Literal>& term) const {
  auto literals = of(term);
  std::ranges::transform(literals, literals.begin(), std::negate());
  return literals;
}

// As in RuleSet::explain(), a class's distance is the fewest conditions that one of its rules
// fails. A class is among the nearest if no other class comes within a distance that it does not.
std::vector<sat::Lit> Circuit::answers(const RuleSet& rules, const MatchedFormula& formula) {
  const auto classes = rules.classes().size();
  const auto farthest = farthest_that_matters(rules);
  // By distance and class: for each rule, whether it is within that distance.
  std::vector within(farthest + 1, std::vector<std::vector<sat::Lit>>(classes));
  const auto named = formula.named_atoms(atoms_.size());
  for (auto rule : rules.rules()) {
    if (rule.is_contradictory()) continue;
    // Rules that differ only in the formula's atoms then share the rest of their counters, so the
    // solver sees at once which of them is nearer.
    std::ranges::stable_partition(rule.conditions, [&](Literal each) { return !named[each.atom]; });
    const auto failures = solver.at_least(negations_of(rule.conditions), farthest + 1);
    for (std::int64_t distance = 0; distance <= farthest; ++distance)
      within[distance][rule.label].push_back(-failures[distance + 1]);
  }
  std::vector is_nearest(classes, sat::kTrue);
  auto any_is_within = sat::kFalse;
  for (const auto& by_class : within) {
    std::vector<sat::Lit> is_within(classes);
    std::ranges::transform(by_class, is_within.begin(),
                           [&](const auto& each_rule) { return solver.any_of(each_rule); });
    any_is_within = solver.any_of(is_within);
    for (std::size_t label = 0; label < classes; ++label) {
      is_nearest[label] =
          solver.both(is_nearest[label], solver.either(is_within[label], -any_is_within));
    }
  }

  const auto& [preference, default_class] = rules.policy();
  std::vector<sat::Lit> wins(classes);
  auto is_open = default_class ? any_is_within : sat::kTrue;
  for (const auto label : preference) {
    wins[label] = solver.both(is_open, is_nearest[label]);
    is_open = solver.both(is_open, -is_nearest[label]);
  }
  if (default_class) wins[*default_class] = solver.either(wins[*default_class], -any_is_within);
  return wins;
}

std::vector<sat::Lit> Circuit::clause(const MatchedFormula& formula, std::int64_t index,
                                      sat::Lits answers) {
  const auto plain = [&](CnfLiteral literal) {
    const auto [is_class, place] = formula.meaning(literal);
    const auto variable = is_class ? answers.at(place) : atoms_[place];
    return literal.negated() ? -variable : variable;
  };
  std::vector<sat::Lit> literals;
  for (const auto literal : formula.cnf().clause(index)) {
    if (literal.kind() != CnfLiteral::Kind::Conjunction) {
      literals.push_back(plain(literal));
      continue;
    }
    auto all = sat::kTrue;
    for (const auto factor : formula.cnf().factors(literal.index()))
      all = solver.both(all, plain(factor));
    literals.push_back(literal.negated() ? -all : all);
  }
  return literals;
}

void Circuit::assume(const MatchedFormula& given) {
  TORCH_CHECK_VALUE(!given.names_a_class(), "what is given of the inputs cannot name a class");
  for (std::int64_t index = 0; index < given.cnf().clauses(); ++index)
    solver.require(clause(given, index));
  TORCH_CHECK_VALUE(solver.solve(), "no input satisfies what is given of the inputs");
}

std::vector<bool> Circuit::input() const {
  std::vector<bool> values;
  values.reserve(atoms_.size());
  for (const auto atom : atoms_) values.push_back(solver.holds(atom));
  return values;
}

}  // namespace boat::modules::proof
