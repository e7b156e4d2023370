#pragma once

#include <boat/zoo/tables/fit.h>

namespace boat::zoo::tables {

/// Larger tables are learned from a sample of about this many rows.
inline constexpr std::int64_t kRowsToLearnFrom = 1 << 17;

/// The rows that a fit learns from, sorted by class, in a model's own indices.
struct TrainingSet {
  /// Gives `model`, which is empty or the start, the table's classes, columns and categories.
  TrainingSet(const Table& table, const std::string& target, const FitOptions& options,
              Model& model);

  [[nodiscard]] std::int64_t rows() const { return std::ssize(labels); }

  std::vector<std::vector<double>> values;  ///< For each field.
  std::vector<std::int64_t> labels;
  std::vector<double> class_weights;  ///< They also make up for uneven sampling.
};

}  // namespace boat::zoo::tables
