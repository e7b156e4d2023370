#include <algorithm>

#include <boat/modules/rule_logic.h>
#include "circuit.h"

namespace boat::modules {
namespace proof {
namespace {

/// Returns whether, for one class, some of `conclusions` fires wherever one of `premises` does.
bool covers_all(const std::vector<const Rule*>& conclusions,
                const std::vector<const Rule*>& premises, std::size_t atoms,
                const sat::Deadline& deadline) {
  if (premises.empty()) return true;
  Circuit circuit(atoms, deadline);
  for (const auto* rule : conclusions)
    circuit.solver.require(circuit.negations_of(rule->conditions));
  return std::ranges::none_of(premises, [&](const Rule* rule) {
    return circuit.solver.solve(circuit.of(rule->conditions));
  });
}

std::vector<std::vector<const Rule*>> rules_by_class(const RuleSet& rules) {
  std::vector<std::vector<const Rule*>> by_class(rules.classes().size());
  for (const auto& rule : rules.rules()) by_class[rule.label].push_back(&rule);
  return by_class;
}

}  // namespace

BitMatrix as_row(const std::vector<bool>& input) {
  BitMatrix row(1, std::ssize(input));
  for (std::int64_t atom = 0; atom < row.columns(); ++atom)
    row.column(atom)[0] = input[atom] ? 1 : 0;
  return row;
}

std::optional<Counterexample> find_counterexample(const RuleSet& rules,
                                                  const MatchedFormula& formula,
                                                  const MatchedFormula& given,
                                                  const sat::Deadline& deadline) {
  Circuit circuit(rules.atoms().size(), deadline);
  circuit.assume(given);
  auto& solver = circuit.solver;
  const auto answers = circuit.answers(rules, formula);
  for (std::int64_t index = 0; index < formula.cnf().clauses(); ++index) {
    auto literals = circuit.clause(formula, index, answers);
    std::ranges::transform(literals, literals.begin(), std::negate());
    if (!solver.solve(literals)) continue;
    const auto is_answer = [&](sat::Lit answer) { return solver.holds(answer); };
    return Counterexample{circuit.input(),
                          std::ranges::find_if(answers, is_answer) - answers.begin(), index,
                          formula.cnf().describe(index)};
  }
  return std::nullopt;
}

}  // namespace proof

std::optional<Counterexample> RuleSet::check(const Cnf& formula,
                                             const ProofOptions& options) const {
  return proof::find_counterexample(*this, {formula, *this}, {options.given, *this},
                                    sat::Deadline(options.seconds));
}

bool equivalent(const RuleSet& a, const RuleSet& b, double seconds) {
  const sat::Deadline deadline(seconds);
  const auto atoms = std::max(a.atoms().size(), b.atoms().size());
  return std::ranges::equal(
      proof::rules_by_class(a), proof::rules_by_class(b), [&](const auto& x, const auto& y) {
        return proof::covers_all(x, y, atoms, deadline) && proof::covers_all(y, x, atoms, deadline);
      });
}

}  // namespace boat::modules
