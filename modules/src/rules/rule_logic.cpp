#include <boat/modules/rule_logic.h>

#include <algorithm>
#include <unordered_map>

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

/// Finds the terms that lie within another, or would but for one literal, without trying all pairs.
///
/// Such a term uses only the other's atoms. So each is listed under one of its atoms, the rarest,
/// with a 64-bit sketch of its literals that rules most of that list out.
class TermIndex {
 public:
  /// Starts empty, and learns from `formula` which atoms are rare.
  explicit TermIndex(const Formula& formula) {
    for (const auto& term : formula) {
      for (const auto literal : term) ++by_atom_[literal.atom].uses;
    }
  }

  /// Lists a term that is not empty. List it again if it gets shorter.
  void add(const Term& term, std::size_t number) {
    const auto rarest =
        std::ranges::min(term, {}, [&](Literal each) { return by_atom_[each.atom].uses; });
    auto& list = by_atom_[rarest.atom];
    list.sketches.push_back(sketch_of(term));
    list.numbers.push_back(number);
  }

  /// Returns, in order, the numbers of all that may have no more than one literal that `term`
  /// lacks.
  [[nodiscard]] std::vector<std::size_t> near(const Term& term) const {
    const auto lacked = ~sketch_of(term);
    std::vector<std::size_t> found;
    for (const auto literal : term) {
      const auto& list = by_atom_.at(literal.atom);
      for (std::size_t i = 0; i < list.sketches.size(); ++i) {
        const auto extra = list.sketches[i] & lacked;
        if ((extra & (extra - 1)) == 0) found.push_back(list.numbers[i]);
      }
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
  }

 private:
  struct List {
    std::int64_t uses = 0;
    std::vector<std::uint64_t> sketches;
    std::vector<std::size_t> numbers;
  };

  static std::uint64_t sketch_of(const Term& term) {
    std::uint64_t sketch = 0;
    for (const auto [atom, negated] : term)
      sketch |= std::uint64_t{1} << (2 * atom + (negated ? 1 : 0)) % 64;
    return sketch;
  }

  std::unordered_map<std::int64_t, List> by_atom_;
};

/// Keeps the terms that no other implies, shortest first.
Formula without_subsumed(Formula formula) {
  std::ranges::sort(formula, [](const Term& a, const Term& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  if (!formula.empty() && formula.front().empty()) return {Term()};
  TermIndex index(formula);
  Formula kept;
  for (auto& term : formula) {
    poll_interrupt();
    const auto covers = [&](std::size_t shorter) {
      return std::ranges::includes(term, kept[shorter]);
    };
    if (std::ranges::any_of(index.near(term), covers)) continue;
    index.add(term, kept.size());
    kept.push_back(std::move(term));
  }
  return kept;
}

/// Drops a literal from `term` if `other` holds wherever `term` fails by that literal alone.
bool shorten(Term& term, const Term& other) {
  const auto is_shared = [&](Literal literal) { return std::ranges::binary_search(term, literal); };
  const auto extra = std::ranges::find_if_not(other, is_shared);
  return extra != other.end() && std::all_of(extra + 1, other.end(), is_shared) &&
         std::erase(term, extra->opposite()) > 0;
}

Formula simplified(Formula formula) {
  for (bool changed = true; changed;) {
    changed = false;
    formula = without_subsumed(std::move(formula));
    if (formula.size() < 2) break;
    TermIndex index(formula);
    for (std::size_t i = 0; i < formula.size(); ++i) index.add(formula[i], i);
    for (std::size_t i = 0; i < formula.size(); ++i) {
      poll_interrupt();
      auto& term = formula[i];
      bool is_shorter = false;
      for (const auto other : index.near(term))
        is_shorter = shorten(term, formula[other]) || is_shorter;
      if (term.empty()) return {Term()};
      if (is_shorter) index.add(term, i);
      changed = changed || is_shorter;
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
