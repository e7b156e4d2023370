#pragma once

#include <span>
#include <vector>

#include <boat/modules/refine.h>

namespace boat::modules::search {

/// A set of rows, packed.
using Rows = std::vector<BitMatrix::Word>;
using Term = std::vector<Literal>;  ///< An AND.

/// Returns `combine` of each word of `a` with that of `b`.
template <typename Combine>
Rows combined(Rows a, std::span<const BitMatrix::Word> b, const Combine& combine) {
  auto* words = a.data();
  for (std::size_t i = 0; i < b.size(); ++i) words[i] = combine(words[i], b[i]);
  return a;
}

inline Rows both(Rows a, const Rows& b) { return combined(std::move(a), b, std::bit_and()); }
inline Rows either(Rows a, const Rows& b) { return combined(std::move(a), b, std::bit_or()); }
inline Rows without(Rows a, std::span<const BitMatrix::Word> b) {
  return combined(std::move(a), b, [](auto x, auto y) { return x & ~y; });
}

/// The weight of some rows on which each literal holds.
struct Weights {
  double total = 0;
  std::vector<double> by_atom;

  [[nodiscard]] double of(Literal literal) const {
    return literal.negated ? total - by_atom[literal.atom] : by_atom[literal.atom];
  }
};

/// The weighted rows that a search learns from, and exact counts over them.
class Sample {
 public:
  /// `inputs` must outlive it. The weights are scaled to a mean of 1 over the rows.
  Sample(const BitMatrix& inputs, std::span<const std::int64_t> labels,
         const std::vector<double>& class_weights, std::vector<AtomUse> atoms);

  [[nodiscard]] const Rows& all() const { return all_; }
  [[nodiscard]] const std::vector<Rows>& classes() const { return classes_; }
  /// Returns those that rules may use.
  [[nodiscard]] const std::vector<Literal>& literals() const { return literals_; }
  [[nodiscard]] bool allows(Literal literal) const {
    return !literal.negated || atoms_[literal.atom].negatable;
  }
  [[nodiscard]] bool holds(Literal literal, std::int64_t row) const {
    return (*inputs_)(row, literal.atom) != literal.negated;
  }
  [[nodiscard]] std::int64_t size(Literal literal) const { return atoms_[literal.atom].size; }
  [[nodiscard]] std::int64_t size(const Term& term) const;

  /// Returns those of `rows` on which the literal holds.
  [[nodiscard]] Rows narrowed(Rows rows, Literal literal) const;
  [[nodiscard]] Rows covered(const Term& term) const;

  [[nodiscard]] double weigh(const Rows& rows) const;
  /// Weighs the rows that are in both sets, for all literals at once.
  [[nodiscard]] Weights weigh_literals(const Rows& a, const Rows& b);

  /// Returns the work done so far, in words counted. Unlike a clock, it is the same on any machine.
  [[nodiscard]] double work() const { return work_; }

 private:
  const BitMatrix* inputs_;
  std::vector<AtomUse> atoms_;
  std::vector<Literal> literals_;
  Rows all_;
  std::vector<Rows> classes_;
  std::vector<std::pair<double, Rows>> by_weight_;
  std::vector<BitMatrix::Word> blocks_;  ///< The inputs, as kernels::count_columns reads them.
  double work_ = 0;
};

}  // namespace boat::modules::search
