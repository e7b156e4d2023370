#include "sample.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <boat/detail/host_device.h>
#include "kernels/popcount.h"

namespace boat::modules::search {

using kernels::kBlock;

constexpr std::size_t kCountsToKeep = 1 << 21;  ///< They take 8 MB.

Sample::Sample(const BitMatrix& inputs, std::span<const std::int64_t> labels,
               const std::vector<double>& class_weights, std::vector<AtomUse> atoms)
    : inputs_(&inputs),
      atoms_(std::move(atoms)),
      all_(inputs.full_column()),
      classes_(class_weights.size(), Rows(all_.size())),
      blocks_(detail::tiles_of(inputs.columns(), kBlock) * kBlock * all_.size()),
      columns_(detail::tiles_of(inputs.columns(), kBlock) * kBlock),
      chosen_places_(all_.size() + kernels::kChosenSlack),
      chosen_words_(chosen_places_.size()),
      kept_hashes_(std::bit_floor(
          std::clamp<std::size_t>(kCountsToKeep / (columns_ + 1), 1, labels.size() + 1))),
      kept_counts_(kept_hashes_.size() * columns_) {
  double total = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    classes_[labels[row]][row / 64] |= BitMatrix::Word{1} << (row % 64);
    total += class_weights[labels[row]];
  }
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    // In whole units of 2^-20, weights sum exactly, and so alike under any instruction set.
    const double scaled =
        class_weights[label] * (labels.empty() ? 1 : static_cast<double>(labels.size()) / total);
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
  return literal.negated ? without(std::move(rows), column) : both(std::move(rows), column);
}

Rows Sample::covered(const Term& term, Rows spare) const {
  auto rows = std::move(spare);
  rows = all_;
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

// The empty set has the hash 0, and so finds the zeros that are there at first. Two sets would
// share a hash about once in 2^64 tries, and could then only mislead one move of the search.
const std::int32_t* Sample::counts_on(const kernels::Chosen& chosen) {
  const auto slot = chosen.hash & (kept_hashes_.size() - 1);
  const auto counts = std::span(kept_counts_).subspan(slot * columns_, columns_);
  if (std::exchange(kept_hashes_[slot], chosen.hash) != chosen.hash)
    kernels::count_columns(blocks_.data(), std::ssize(all_), chosen, counts);
  return counts.data();
}

void Sample::weigh_literals(const Rows& a, const Rows& b, Weights& weights) {
  constexpr double kUpkeep = 16;  // What else is done for each atom and word, as words counted.
  const auto columns = static_cast<double>(columns_);
  weights.total = 0;
  weights.by_atom.resize(columns_);
  bool is_first = true;
  for (const auto& [weight, members] : by_weight_) {
    kernels::Chosen chosen{chosen_places_.data(), chosen_words_.data()};
    kernels::choose(a, b.data(), members.data(), chosen);
    work_ += columns * static_cast<double>(chosen.count) + kUpkeep * static_cast<double>(a.size());
    if (chosen.count == 0 && !is_first) continue;
    weights.total += weight * static_cast<double>(chosen.rows);
    kernels::add_weighted(weights.by_atom, weight, counts_on(chosen),
                          std::exchange(is_first, false));
  }
  work_ += kUpkeep * columns;
}

}  // namespace boat::modules::search
