#pragma once

#include <boat/zoo/tables/fit.h>

namespace boat::zoo::tables {

/// Returns the number of values of a field that has no order.
inline std::size_t count_levels(const Field& field) {
  return field.type == Type::Boolean ? 2 : field.categories.size();
}

/// The rows that a fit learns from, sorted by class, in a model's own indices.
struct TrainingSet {
  /// Gives `model`, which is empty or the start, the table's classes, columns and categories.
  TrainingSet(const Table& table, const std::string& target, const FitOptions& options,
              Model& model);

  [[nodiscard]] std::int64_t rows() const { return std::ssize(labels); }

  std::vector<Type> types;                  ///< For each field.
  std::vector<std::vector<double>> values;  ///< For each field.
  std::vector<std::int64_t> labels;
  std::vector<double> class_weights;  ///< They also make up for uneven sampling.
};

}  // namespace boat::zoo::tables
