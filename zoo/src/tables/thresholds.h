#pragma once

#include "training_set.h"

namespace boat::zoo::tables {

/// Returns a number with few digits, from `low` up to but not including `high`, and near the
/// middle.
double cut_between(double low, double high);

/// Returns up to `count` thresholds for a column of numbers. First come those that best part the
/// classes, in the order in which a tree would choose them; the last third are quantiles, for what
/// shows only together with other columns.
std::vector<double> find_thresholds(const TrainingSet& data, std::int64_t field, std::size_t count);

/// Moves each threshold of the unlocked rules to the best of all values, and to the middle of the
/// gap between the rows that it must part.
void refine_thresholds(Model& model, const TrainingSet& data);

}  // namespace boat::zoo::tables
