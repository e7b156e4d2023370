#pragma once

#include <c10/util/ArrayRef.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace boat::modules {
/// @addtogroup constraints
/// @{

/// An atom, a guard or a conjunction of a Cnf, or its negation.
class CnfLiteral {
 public:
  /// Where a variable's value comes from.
  enum class Kind : std::uint8_t {
    Atom,         ///< The network, or a fact.
    Conjunction,  ///< The AND of some atoms.
    Guard,        ///< The sample's label.
  };

  /// Names a variable by its number within its kind.
  /// @throws c10::ValueError If `index` is not in [0, Cnf::kMostVariables).
  explicit CnfLiteral(std::int64_t index, Kind kind = Kind::Atom);

  /// Counts from 0 within the kind: an atom's column, or the number by which a sample names a
  /// guard.
  [[nodiscard]] std::int64_t index() const { return code_ >> 3; }
  /// Returns what kind of variable it is.
  [[nodiscard]] Kind kind() const { return static_cast<Kind>(code_ >> 1 & 3); }
  /// Returns whether it holds when its variable is false.
  [[nodiscard]] bool negated() const { return (code_ & 1) != 0; }
  /// Returns 8 index + 2 kind + negated, which is how kernels read a literal.
  [[nodiscard]] std::int32_t code() const { return code_; }

  /// Returns the negation.
  CnfLiteral operator!() const {
    auto opposite = *this;
    opposite.code_ ^= 1;
    return opposite;
  }
  /// Orders by code().
  auto operator<=>(const CnfLiteral&) const = default;

 private:
  std::int32_t code_;
};

/// A vector or a list in braces.
using CnfLiterals = c10::ArrayRef<CnfLiteral>;

/// A formula in conjunctive normal form: an AND of clauses, each an OR of literals.
///
/// A network gives each atom a probability. Two other kinds of variable keep large formulas cheap.
/// A guard stands for a label, and its clauses are visited only for samples that have that label.
/// A conjunction is worked out from its atoms only when a visited clause holds it.
///
/// A call that throws changes nothing. A name is one line of text.
///
/// @snippet constrained_bits.cpp formula
class Cnf {
 public:
  static constexpr std::int64_t kMostVariables = 1 << 26;  ///< The limit on each kind of variable.
  /// The limit on all clauses' literals, and on all conjunctions'.
  static constexpr std::int64_t kMostLiterals = 1 << 28;
  static constexpr std::int64_t kMostFactors = 32;  ///< The limit on a conjunction's literals.

  /// Adds the next column of the probabilities. Without a name, the first is called `x1`.
  /// @throws c10::ValueError If the name is taken.
  CnfLiteral add_atom(const std::string& name = {});

  /// Adds `name(0)` to `name(count - 1)`.
  std::vector<CnfLiteral> add_atoms(const std::string& name, std::int64_t count);

  /// Adds a variable that is true for the samples that name it, and false for all others. It can
  /// only be a condition: a clause may hold one guard, negated.
  CnfLiteral add_guard(const std::string& name);

  /// Adds the AND of some atoms or negated atoms. Its probability is the product of theirs.
  CnfLiteral add_conjunction(CnfLiterals factors);

  /// Requires at least one of `literals`. Repeats are merged, and a clause that always holds is
  /// left out.
  /// @throws c10::ValueError If it is empty, or holds a literal that this formula lacks.
  void add_clause(CnfLiterals literals, const std::string& name = {});

  /// Requires at least one of `consequences` whenever all of `conditions` hold.
  void add_implication(CnfLiterals conditions, CnfLiterals consequences,
                       const std::string& name = {});

  /// Adds a clause against each pair of `literals`, which applies when all of `conditions` hold.
  void add_at_most_one(CnfLiterals literals, const std::string& name = {},
                       CnfLiterals conditions = {});

  /// Requires exactly one of `literals` whenever all of `conditions` hold.
  void add_exactly_one(CnfLiterals literals, const std::string& name = {},
                       CnfLiterals conditions = {});

  /// Returns the number of atoms, which is that of a network's outputs.
  [[nodiscard]] std::int64_t atoms() const { return atoms_; }
  /// Returns the number of guards.
  [[nodiscard]] std::int64_t guards() const { return guards_; }
  /// Returns the number of conjunctions.
  [[nodiscard]] std::int64_t conjunctions() const { return conjunctions_.size(); }
  /// Returns the number of clauses.
  [[nodiscard]] std::int64_t clauses() const { return clauses_.size(); }

  /// Returns a clause's literals, sorted. They are valid until the formula changes.
  [[nodiscard]] CnfLiterals clause(std::int64_t index) const { return clauses_.at(index); }
  /// Returns a conjunction's literals. They are valid until the formula changes.
  [[nodiscard]] CnfLiterals factors(std::int64_t conjunction) const {
    return conjunctions_.at(conjunction);
  }

  /// Returns the atom or guard of this name.
  /// @throws c10::ValueError If there is none.
  [[nodiscard]] CnfLiteral operator[](const std::string& name) const;

  /// Returns words such as `not rain` or `(a and not b)`.
  [[nodiscard]] std::string name(CnfLiteral literal) const;

  /// Returns the name that a clause was given, which may be empty.
  [[nodiscard]] const std::string& clause_name(std::int64_t index) const;

  /// Returns that name and the first few literals, as in `weather: not rain or wet`.
  [[nodiscard]] std::string describe(std::int64_t index) const;

  /// Compares variables, clauses and names, in their order.
  bool operator==(const Cnf&) const = default;

 private:
  /// Lists of literals, end to end.
  struct Lists {
    std::vector<CnfLiteral> literals;
    std::vector<std::int32_t> ends;

    [[nodiscard]] std::int64_t size() const { return std::ssize(ends); }
    [[nodiscard]] CnfLiterals at(std::int64_t index) const;
    void check_room(std::int64_t more) const;
    void push_back(CnfLiterals list);
    bool operator==(const Lists&) const = default;
  };

  [[nodiscard]] std::optional<CnfLiteral> find(const std::string& name) const;
  void check_free(const std::string& name) const;
  void check_has(CnfLiteral literal) const;
  void give_name(CnfLiteral variable, const std::string& name);
  /// Returns the checked clause for "if all conditions, then some consequence".
  [[nodiscard]] std::vector<CnfLiteral> as_clause(CnfLiterals conditions,
                                                  CnfLiterals consequences) const;

  std::int64_t atoms_ = 0;
  std::int64_t guards_ = 0;
  Lists conjunctions_;
  Lists clauses_;
  std::unordered_map<std::string, CnfLiteral> by_name_;
  std::unordered_map<std::int32_t, std::string> names_;  ///< By code; only those given.
  /// Where each run of clauses with one name starts, and that name.
  std::vector<std::pair<std::int64_t, std::string>> clause_names_{{0, ""}};
};

/// @}
}  // namespace boat::modules
