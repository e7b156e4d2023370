#pragma once

#include <memory>

#include <boat/modules/enforce.h>
#include "circuit.h"

namespace boat::modules::proof {

using Term = std::vector<Literal>;  ///< An AND.

/// A clause, said another way: where a term holds, some classes must not be the answer.
struct Ban {
  Term term;
  std::vector<bool> forbids;  ///< For each class.
};

/// What a formula forbids, and the logic of terms over the inputs that can occur.
class Bans {
 public:
  /// The arguments must outlive it.
  /// @throws c10::ValueError If some input is left without a class.
  Bans(const RuleSet& names, const Cnf& formula, const EnforceOptions& options);

  /// Returns one for each of the formula's clauses.
  [[nodiscard]] const std::vector<Ban>& all() const { return bans_; }
  [[nodiscard]] const sat::Deadline& deadline() const { return deadline_; }

  [[nodiscard]] std::optional<Counterexample> check(const RuleSet& rules) const {
    return find_counterexample(rules, formula_, given_, deadline_);
  }

  /// Returns a clause's name or, without one, its first literals.
  [[nodiscard]] std::string describe(std::int64_t clause) const;

  /// Returns a solver that knows only which inputs can occur.
  [[nodiscard]] std::unique_ptr<Circuit> new_circuit() const;

  /// Returns the first ban that forbids a class on an input, or null.
  [[nodiscard]] const Ban* against(std::int64_t label, const std::vector<bool>& input) const;

  /// Returns whether a rule fires on some input on which a ban forbids its class.
  [[nodiscard]] bool breaks(const Rule& rule, const Ban& ban) {
    return ban.forbids[rule.label] && can_hold(rule.conditions, ban.term);
  }

  /// Returns whether a rule fires on no input on which its class is forbidden.
  [[nodiscard]] bool is_safe(const Rule& rule);

  /// Returns a safe rule for `label` that fires on `input`, within `term`; or nothing if the class
  /// is forbidden on that input.
  [[nodiscard]] std::optional<Rule> safe_rule(std::int64_t label, Term term,
                                              const std::vector<bool>& input);

  /// Returns rules that together fire where `rule` does and `term` does not.
  [[nodiscard]] std::vector<Rule> outside(const Rule& rule, const Term& term);

 private:
  [[nodiscard]] bool can_hold(const Term& term, const Term& more = {});
  /// Returns the literals of which one holds where this one fails.
  [[nodiscard]] Term negations(Literal literal) const;
  /// Drops the literals that the others imply.
  [[nodiscard]] Term shortened(Term term);
  void check_that_a_class_is_left(const RuleSet& names);

  const EnforceOptions* options_;
  sat::Deadline deadline_;
  MatchedFormula formula_;
  MatchedFormula given_;
  std::size_t atoms_;
  std::unique_ptr<Circuit> inputs_;
  std::vector<Ban> bans_;
};

}  // namespace boat::modules::proof
