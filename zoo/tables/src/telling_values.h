#pragma once

#include <set>

#include <boat/zoo/tables/model.h>

namespace boat::zoo::tables {

/// Returns one value for each way in which a column's cell can compare with some constants: each
/// constant, a round value in each gap and beyond each end, or one other category, and last a
/// missing value. What holds of all these holds of any cell.
std::vector<double> telling_values(const Field& field, const std::set<double>& constants);

}  // namespace boat::zoo::tables
