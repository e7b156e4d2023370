#pragma once

#include <c10/util/ArrayRef.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <boat/modules/interrupt.h>

namespace boat::modules::sat {

/// A variable's number, negated for its negation, as in DIMACS.
using Lit = int;
using Lits = c10::ArrayRef<Lit>;

inline constexpr Lit kTrue = 1;
inline constexpr Lit kFalse = -kTrue;

/// When a search must end. Several solvers may share one.
class Deadline {
 public:
  /// @throws c10::ValueError Unless `seconds` is at least 0.
  explicit Deadline(double seconds);

  /// @throws Undecided If it has passed; or whatever poll_interrupt() throws.
  void check() const;

 private:
  double seconds_;
  double end_;
};

/// CaDiCaL, with gates that define new variables from others.
///
/// Any call may throw as Deadline::check() does, after which the solver is of no further use.
class Solver {
 public:
  explicit Solver(const Deadline& deadline);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  [[nodiscard]] Lit variable();
  [[nodiscard]] std::vector<Lit> variables(std::int64_t count);

  /// Requires at least one of the literals.
  void require(Lits clause);
  /// Makes the search try this literal before its negation.
  void prefer(Lit literal);

  /// Returns a literal that holds exactly when both do. The same pair gives the same gate.
  [[nodiscard]] Lit both(Lit a, Lit b);
  [[nodiscard]] Lit either(Lit a, Lit b) { return -both(-a, -b); }
  [[nodiscard]] Lit all_of(std::vector<Lit> literals);
  [[nodiscard]] Lit any_of(std::vector<Lit> literals);
  /// Returns `most` + 1 literals, of which number k holds exactly when at least k of `literals` do.
  /// Lists that start alike share their gates.
  [[nodiscard]] std::vector<Lit> at_least(Lits literals, std::int64_t most);

  /// Returns whether the clauses and the assumptions can all hold.
  [[nodiscard]] bool solve(Lits assumptions = {});
  /// Does the same, but gives up after so many conflicts.
  [[nodiscard]] std::optional<bool> try_to_solve(Lits assumptions, int conflicts);

  /// Returns a literal's value in the solution just found.
  [[nodiscard]] bool holds(Lit literal) const;
  /// Returns whether an assumption is among those to blame for the failure just found.
  [[nodiscard]] bool is_to_blame(Lit assumption) const;
  /// Returns whether the clauses alone are already known to decide a literal.
  [[nodiscard]] bool is_settled(Lit literal) const;

 private:
  struct Engine;

  std::unique_ptr<Engine> engine_;
  std::unordered_map<std::uint64_t, Lit> gates_;  ///< Those of both(), by their inputs.
  int variables_ = kTrue;
  std::int64_t clauses_ = 0;
};

}  // namespace boat::modules::sat
