#include "category_stats.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace boat::zoo::tables {
namespace {

/// Returns -ln of Chernoff's bound on the chance that `hits` or more of `rows` have a class whose
/// share of all rows is `share`.
double surprise(double hits, double rows, double share) {
  if (hits <= rows * share) return 0;
  const double misses = rows - hits;
  return hits * std::log(hits / (rows * share)) +
         (misses > 0 ? misses * std::log(misses / (rows * (1 - share))) : 0);
}

}  // namespace

std::vector<CategoryStats> category_stats(std::span<const double> codes, std::size_t categories,
                                          std::span<const double> labels) {
  // The labels are sorted by category, since a table of categories by classes could be huge.
  std::vector<CategoryStats> stats(categories);
  std::vector<double> shares;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (!(labels[row] >= 0)) continue;
    const auto label = static_cast<std::size_t>(labels[row]);
    shares.resize(std::max(shares.size(), label + 1));
    ++shares[label];
    if (codes[row] >= 0) ++stats[static_cast<std::size_t>(codes[row])].rows;
  }
  const double labelled = std::reduce(shares.begin(), shares.end());
  for (auto& share : shares) share /= labelled;
  std::vector<std::int64_t> next(categories + 1);
  for (std::size_t code = 0; code < categories; ++code)
    next[code + 1] = next[code] + stats[code].rows;
  std::vector<std::size_t> sorted(next.back());
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (labels[row] >= 0 && codes[row] >= 0)
      sorted[next[static_cast<std::size_t>(codes[row])]++] = static_cast<std::size_t>(labels[row]);
  }

  // At this level about one category of all would pass by chance, at most.
  const double threshold = std::log(static_cast<double>(categories * shares.size()) + 1);
  std::vector<double> hits(shares.size());
  for (std::size_t code = 0; code < categories; ++code) {
    auto& [rows, chi_square, tells_the_class] = stats[code];
    const auto own = std::span(sorted).subspan(next[code] - rows, rows);
    for (const auto label : own) ++hits[label];
    const auto count = static_cast<double>(rows);
    chi_square = -count;  // Σ (hits - expected)² / expected = Σ hits² / expected - rows
    for (const auto label : own) {
      const double found = std::exchange(hits[label], 0);
      if (found == 0) continue;
      chi_square += found * found / (count * shares[label]);
      tells_the_class |= found > 1 && surprise(found, count, shares[label]) > threshold;
    }
  }
  return stats;
}

}  // namespace boat::zoo::tables
