#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boat/modules/bit_matrix.h>
#include <boat/modules/cnf.h>
#include <boat/modules/interrupt.h>

namespace boat::modules {
/// @addtogroup rules
/// @{

/// A condition: an atom is true or, if negated, false.
struct Literal {
  std::int64_t atom = 0;  ///< An index into RuleSet::atoms().
  bool negated = false;   ///< Whether the atom must be false.

  /// Returns the negation.
  [[nodiscard]] Literal opposite() const { return {atom, !negated}; }
  /// Orders by atom, with a negation after its atom.
  auto operator<=>(const Literal&) const = default;
};

/// Fires for class `label` when all its conditions hold; without any, it always fires.
struct Rule {
  std::int64_t label = 0;                ///< An index into RuleSet::classes().
  std::vector<Literal> conditions = {};  ///< All must hold.

  /// Whether it asks for an atom and its negation. The conditions must be sorted, as they are in
  /// a RuleSet.
  [[nodiscard]] bool is_contradictory() const;
  /// Orders by class, and then by conditions.
  auto operator<=>(const Rule&) const = default;
};

/// What to predict unless exactly one class fires.
struct Policy {
  /// Every class once. Among classes that fire, or are equally near, the earliest here wins. If
  /// left empty it is the order of the names, so that the classes' own order never matters.
  std::vector<std::int64_t> preference = {};
  /// The answer when no class fires. Without one, it is the class of the nearest rule: the one
  /// that would fire after the fewest atoms changed.
  std::optional<std::int64_t> default_class = {};

  /// Compares both members.
  bool operator==(const Policy&) const = default;
};

/// Why a row gets its class.
struct Explanation {
  std::int64_t label = 0;  ///< An index into RuleSet::classes().
  /// An index into RuleSet::rules(): the class's first rule to fire or, if none does, its nearest.
  /// Empty if the class is the default, or has no rule that could fire.
  std::optional<std::size_t> rule = {};
  std::vector<Literal> failed = {};  ///< The nearest rule's conditions that do not hold.

  /// Returns whether a rule decided, rather than the fallback.
  [[nodiscard]] bool fired() const { return rule && failed.empty(); }
};

/// Settings of RuleSet::check().
struct ProofOptions {
  double seconds = kSearchSeconds;  ///< The limit on the search.
  /// What is known of every real input, such as that two atoms exclude each other. Other inputs
  /// are left out of the proof. Its variables are named as the rules' atoms.
  Cnf given = {};
};

/// An input on which the rules' answer breaks a formula.
struct Counterexample {
  std::vector<bool> input;  ///< A value for each of RuleSet::atoms().
  std::int64_t label = 0;   ///< The answer, as an index into RuleSet::classes().
  std::int64_t clause = 0;  ///< The first clause that is broken, as an index for Cnf::clause().
  std::string description;  ///< That clause's name and first literals.
};

/// A classifier made of rules over named Boolean atoms: a plain value, apart from any network.
///
/// See rule_text.h to print and parse one, rule_logic.h to simplify and compare, and enforce.h
/// to make it obey a formula.
///
/// @snippet tour.cpp rules
class RuleSet {
 public:
  /// Sorts each rule's conditions and drops repeated ones.
  /// @throws c10::ValueError If a name is empty or repeated, or an index is out of range.
  RuleSet(std::vector<std::string> atoms, std::vector<std::string> classes, std::vector<Rule> rules,
          Policy policy = {});

  /// Returns the inputs' names, in column order.
  [[nodiscard]] const std::vector<std::string>& atoms() const { return atoms_; }
  /// Returns the classes' names, in index order.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// Returns the rules.
  [[nodiscard]] const std::vector<Rule>& rules() const { return rules_; }
  /// Returns what decides unless exactly one class fires.
  [[nodiscard]] const Policy& policy() const { return policy_; }

  /// Returns the size: the conditions of all rules together.
  [[nodiscard]] std::int64_t conditions() const;

  /// Returns the rows of `inputs`, [rows, atoms], on which a rule fires, as a packed column.
  [[nodiscard]] std::vector<BitMatrix::Word> covers(const Rule& rule,
                                                    const BitMatrix& inputs) const;

  /// Returns which classes fire, [rows, classes], for `inputs`, [rows, atoms].
  [[nodiscard]] BitMatrix fires(const BitMatrix& inputs) const;

  /// Returns a class for each row of `inputs`, [rows, atoms], under the policy.
  [[nodiscard]] std::vector<std::int64_t> predict(const BitMatrix& inputs) const;

  /// Returns one row's class, as predict() does, and the rule behind it.
  [[nodiscard]] Explanation explain(const BitMatrix& inputs, std::int64_t row) const;

  /// Proves that the formula holds on every input, and returns nothing; or returns an input on
  /// which it does not.
  ///
  /// Each of the formula's atoms and guards has the name of one of the rules' atoms, or of a class.
  /// A class is true where it is the answer of predict(), so the proof covers the whole policy.
  /// @throws c10::ValueError If a name matches nothing, or both an atom and a class; or if
  ///   ProofOptions::given leaves no input.
  /// @throws Undecided If the search reaches its limit.
  [[nodiscard]] std::optional<Counterexample> check(const Cnf& formula,
                                                    const ProofOptions& options = {}) const;

  /// Returns the same rules under another policy.
  [[nodiscard]] RuleSet with_policy(Policy policy) const;

  /// Compares names, rules and policy as written; see also equivalent().
  bool operator==(const RuleSet&) const = default;

 private:
  void check_columns(const BitMatrix& inputs) const;

  std::vector<std::string> atoms_;
  std::vector<std::string> classes_;
  std::vector<Rule> rules_;
  Policy policy_;
};

/// Returns `prefix` followed by each of `count` numbers from `first`: c1, c2, c3.
std::vector<std::string> numbered_names(const std::string& prefix, std::int64_t count,
                                        std::int64_t first);

/// @}
}  // namespace boat::modules
