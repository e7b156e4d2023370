#pragma once

#include <boat/modules/rule_set.h>
#include "sat/solver.h"

/// Rule sets and formulas as clauses for the solver.
namespace boat::modules::proof {

/// What a variable of a formula stands for.
struct Meaning {
  bool is_class = false;
  std::int64_t index = 0;  ///< Into the rules' atoms or classes.
};

/// A formula whose variables are matched, by name, with a rule set's atoms and classes.
class MatchedFormula {
 public:
  /// The formula must outlive it.
  /// @throws c10::ValueError If a name matches nothing, or both an atom and a class.
  MatchedFormula(const Cnf& cnf, const RuleSet& names);

  [[nodiscard]] const Cnf& cnf() const { return *cnf_; }
  /// Takes an atom or a guard.
  [[nodiscard]] Meaning meaning(CnfLiteral literal) const {
    return meanings_[literal.index() +
                     (literal.kind() == CnfLiteral::Kind::Guard ? cnf_->atoms() : 0)];
  }
  [[nodiscard]] bool names_a_class() const;
  /// Returns, for each of the rules' atoms, whether the formula names it.
  [[nodiscard]] std::vector<bool> named_atoms(std::size_t atoms) const;

 private:
  const Cnf* cnf_;
  std::vector<Meaning> meanings_;  ///< Of the atoms, and then the guards.
};

/// A solver with a variable for each atom of a rule set.
class Circuit {
 public:
  Circuit(std::size_t atoms, const sat::Deadline& deadline);

  [[nodiscard]] sat::Lit of(Literal literal) const {
    return literal.negated ? -atoms_[literal.atom] : atoms_[literal.atom];
  }
  [[nodiscard]] std::vector<sat::Lit> of(const std::vector<Literal>& term) const;
  /// Returns the clause that at least one of a term's literals fails.
  [[nodiscard]] std::vector<sat::Lit> negations_of(const std::vector<Literal>& term) const;

  /// Returns, for each class, a literal that holds where the class is the rules' answer.
  /// @param formula What is to be proved. It only affects the speed.
  [[nodiscard]] std::vector<sat::Lit> answers(const RuleSet& rules, const MatchedFormula& formula);

  /// Returns the literals of one of a formula's clauses.
  [[nodiscard]] std::vector<sat::Lit> clause(const MatchedFormula& formula, std::int64_t index,
                                             sat::Lits answers = {});

  /// Leaves out the inputs that break a formula about atoms alone.
  /// @throws c10::ValueError If it names a class, or leaves no input.
  void assume(const MatchedFormula& given);

  /// Returns the input that the solver has just found.
  [[nodiscard]] std::vector<bool> input() const;

  sat::Solver solver;

 private:
  std::vector<sat::Lit> atoms_;
};

/// Does the work of RuleSet::check().
std::optional<Counterexample> find_counterexample(const RuleSet& rules,
                                                  const MatchedFormula& formula,
                                                  const MatchedFormula& given,
                                                  const sat::Deadline& deadline);

/// Returns one input as a table of one row.
BitMatrix as_row(const std::vector<bool>& input);

}  // namespace boat::modules::proof
