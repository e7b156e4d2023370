#pragma once

#include "training_set.h"

namespace boat::zoo::tables {

/// Returns the test with which learned rules bound a type from above: `x <= 5` for numbers, and
/// `x < 2024-07-01` for dates and times, which is plain at any hour of the day before.
inline Test upper_bound_test(Type type) {
  return type == Type::Number ? Test::AtMost : Test::Below;
}

/// Returns up to `count` thresholds for an ordered column. First come those that best part the
/// classes, in the order in which a tree would choose them; the last third are quantiles, for what
/// shows only together with other columns.
std::vector<double> find_thresholds(const TrainingSet& data, std::int64_t field, std::size_t count);

/// Moves each threshold of the unlocked rules to the best of all values, and to the middle of the
/// gap between the rows that it must part.
void refine_thresholds(Model& model, const TrainingSet& data);

}  // namespace boat::zoo::tables
