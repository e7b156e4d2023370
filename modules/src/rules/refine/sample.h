#pragma once

#include <span>
#include <vector>

#include <boat/modules/refine.h>
#include "kernels/popcount.h"

namespace boat::modules::search {

/// A set of rows, packed.
using Rows = std::vector<BitMatrix::Word>;
using Term = std::vector<Literal>;  ///< An AND.

inline Rows joined(Rows a, kernels::Join how, std::span<const BitMatrix::Word> b) {
  kernels::join(a, how, b.data());
  return a;
}
inline Rows both(Rows a, std::span<const BitMatrix::Word> b) {
  return joined(std::move(a), kernels::Join::Both, b);
}
inline Rows either(Rows a, std::span<const BitMatrix::Word> b) {
  return joined(std::move(a), kernels::Join::Either, b);
}
inline Rows without(Rows a, std::span<const BitMatrix::Word> b) {
  return joined(std::move(a), kernels::Join::Without, b);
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
  /// @param spare Rows whose memory may be used again.
  [[nodiscard]] Rows covered(const Term& term, Rows spare = {}) const;

  [[nodiscard]] double weigh(const Rows& rows) const;
  /// Weighs the rows that are in both sets, for all literals at once.
  void weigh_literals(const Rows& a, const Rows& b, Weights& weights);

  /// Returns the work done so far, in words counted. Unlike a clock, it is the same on any machine.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// Returns each atom's count on the chosen rows.
  const std::int32_t* counts_on(const kernels::Chosen& chosen);

  const BitMatrix* inputs_;
  std::vector<AtomUse> atoms_;
  std::vector<Literal> literals_;
  Rows all_;
  std::vector<Rows> classes_;
  std::vector<std::pair<double, Rows>> by_weight_;
  std::vector<BitMatrix::Word> blocks_;  ///< The inputs, as kernels::count_columns reads them.
  std::size_t columns_;                  ///< The atoms, padded to whole blocks.
  std::vector<std::uint64_t> chosen_places_;
  Rows chosen_words_;
  /// A search returns to the same sets of rows again and again, so their counts are kept, by hash.
  std::vector<std::uint64_t> kept_hashes_;
  std::vector<std::int32_t> kept_counts_;  ///< [hashes, columns]
  double work_ = 0;
};

}  // namespace boat::modules::search
