#include "sample.h"

#include <algorithm>
#include <cmath>

#include <boat/detail/host_device.h>
#include "kernels/popcount.h"

namespace boat::modules::search {

using kernels::kBlock;

Sample::Sample(const BitMatrix& inputs, std::span<const std::int64_t> labels,
               const std::vector<double>& class_weights, std::vector<AtomUse> atoms)
    : inputs_(&inputs),
      atoms_(std::move(atoms)),
      all_(inputs.full_column()),
      classes_(class_weights.size(), Rows(all_.size())),
      blocks_(detail::tiles_of(inputs.columns(), kBlock) * kBlock * all_.size()) {
  double total = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    classes_[labels[row]][row / 64] |= BitMatrix::Word{1} << (row % 64);
    total += class_weights[labels[row]];
  }
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    // In whole units of 2^-20, weights sum exactly, and so alike under any instruction set.
    const double scaled = class_weights[label] * static_cast<double>(labels.size()) / total;
    const double weight = std::round(std::min(scaled, 1e9) * 0x1p20) / 0x1p20;
    const auto found = std::ranges::find(by_weight_, weight, &std::pair<double, Rows>::first);
    if (found == by_weight_.end()) {
      by_weight_.emplace_back(weight, classes_[label]);
    } else {
      found->second = either(found->second, classes_[label]);
    }
  }
  for (std::int64_t atom = 0; atom < inputs.columns(); ++atom) {
    literals_.push_back({atom});
    if (atoms_[atom].negatable) literals_.push_back({atom, /*negated=*/true});
    const auto column = inputs.column(atom);
    for (std::size_t word = 0; word < column.size(); ++word) {
      blocks_[(atom / kBlock * column.size() + word) * kBlock + atom % kBlock] = column[word];
    }
  }
}

std::int64_t Sample::size(const Term& term) const {
  std::int64_t sum = 0;
  for (const auto literal : term) sum += size(literal);
  return sum;
}

Rows Sample::narrowed(Rows rows, Literal literal) const {
  const auto column = inputs_->column(literal.atom);
  if (literal.negated) return without(std::move(rows), column);
  return combined(std::move(rows), column, std::bit_and());
}

Rows Sample::covered(const Term& term) const {
  auto rows = all_;
  for (const auto literal : term) rows = narrowed(std::move(rows), literal);
  return rows;
}

double Sample::weigh(const Rows& rows) const {
  double sum = 0;
  for (const auto& [weight, members] : by_weight_) {
    sum += weight * static_cast<double>(kernels::count_both(rows, members));
  }
  return sum;
}

Weights Sample::weigh_literals(const Rows& a, const Rows& b) {
  constexpr double kUpkeep = 16;  // What else is done for each atom and word, as words counted.
  const auto rows = both(a, b);
  const auto words = std::ssize(rows);
  Weights weights{weigh(rows), std::vector<double>(blocks_.size() / words)};
  const auto columns = static_cast<double>(weights.by_atom.size());
  std::vector<kernels::Chosen> chosen(words);
  for (const auto& [weight, members] : by_weight_) {
    std::size_t count = 0;
    for (std::int64_t word = 0; word < words; ++word) {
      chosen[count] = {word, rows[word] & members[word]};
      count += static_cast<std::size_t>(chosen[count].rows != 0);
    }
    work_ += columns * static_cast<double>(count) + kUpkeep * static_cast<double>(words);
    if (count == 0) continue;
    kernels::count_columns(blocks_.data(), words, {chosen.data(), count}, weight, weights.by_atom);
  }
  work_ += kUpkeep * columns;
  return weights;
}

}  // namespace boat::modules::search
