#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace boat::zoo::tables {

/// How often a category occurs among the labelled rows, and what it says of their class.
struct CategoryStats {
  std::int64_t rows = 0;
  double chi_square = 0;  ///< How far the classes of its rows are from those of all rows.
  /// Whether it has so many rows of one class that chance is unlikely to do so to any category.
  bool tells_the_class = false;
};

/// Returns the statistics of each of `categories`. Negative codes and NaN are left out.
/// @param codes, labels The index of each row's category and class.
std::vector<CategoryStats> category_stats(std::span<const double> codes, std::size_t categories,
                                          std::span<const double> labels);

}  // namespace boat::zoo::tables
