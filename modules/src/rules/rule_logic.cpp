#include <boat/modules/rule_logic.h>

#include <algorithm>

namespace boat::modules {
namespace {

using Term = std::vector<Literal>;  ///< An AND, sorted.
using Formula = std::vector<Term>;  ///< An OR.

/// Returns each class's rules, without those that can never fire.
std::vector<Formula> formulas_of(const RuleSet& rules) {
  std::vector<Formula> formulas(rules.classes().size());
  for (const auto& rule : rules.rules()) {
    if (!rule.is_contradictory()) formulas[rule.label].push_back(rule.conditions);
  }
  return formulas;
}

/// Keeps the terms that no other implies, shortest first.
Formula without_subsumed(Formula formula) {
  std::ranges::sort(formula, [](const Term& a, const Term& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  Formula kept;
  for (auto& term : formula) {
    const auto covers = [&](const Term& shorter) { return std::ranges::includes(term, shorter); };
    if (std::ranges::none_of(kept, covers)) kept.push_back(std::move(term));
  }
  return kept;
}

/// Drops a literal from `term` if `other` holds wherever `term` fails by that literal alone.
bool shorten(Term& term, const Term& other) {
  Term extra;
  std::ranges::set_difference(other, term, std::back_inserter(extra));
  return extra.size() == 1 && std::erase(term, extra.front().opposite()) > 0;
}

Formula simplified(Formula formula) {
  for (bool changed = true; changed;) {
    changed = false;
    formula = without_subsumed(std::move(formula));
    for (auto& term : formula) {
      for (const auto& other : formula) changed = shorten(term, other) || changed;
    }
  }
  return formula;
}

}  // namespace

RuleSet simplify(const RuleSet& rules) {
  std::vector<Rule> kept;
  std::int64_t label = 0;
  for (auto& formula : formulas_of(rules)) {
    for (auto& term : simplified(std::move(formula))) kept.push_back({label, std::move(term)});
    ++label;
  }
  return {rules.atoms(), rules.classes(), std::move(kept), rules.policy()};
}

RuleSet derive_class(const RuleSet& rules, std::int64_t parent, const std::string& name,
                     const std::vector<Literal>& changes) {
  constexpr const char* kName = "boat::modules::derive_class";
  const auto is_opposed = [&](Literal literal) {
    return std::ranges::count(changes, literal.opposite()) > 0;
  };
  TORCH_CHECK_VALUE(!changes.empty() && std::ranges::none_of(changes, is_opposed), kName,
                    ": the changes must be at least one, and not contradict each other");
  const auto label = std::ssize(rules.classes());
  auto all = rules.rules();
  for (auto rule : rules.rules()) {
    if (rule.label != parent) continue;
    std::erase_if(rule.conditions, is_opposed);
    rule.conditions.insert(rule.conditions.end(), changes.begin(), changes.end());
    all.push_back({label, std::move(rule.conditions)});
  }
  TORCH_CHECK_VALUE(all.size() > rules.rules().size(), kName,
                    ": the parent class has no rules to copy, as is usual for a default class");
  auto classes = rules.classes();
  classes.push_back(name);
  auto policy = rules.policy();
  policy.preference.insert(std::ranges::find(policy.preference, parent), label);
  return {rules.atoms(), std::move(classes), std::move(all), std::move(policy)};
}

}  // namespace boat::modules
