#pragma once

#include <map>

#include <boat/zoo/tables/model.h>

/// A 32-bit float that holds 0.1 comes as 0.1 from some sources, and as 0.10000000149011612 from
/// others. Rules must give both one answer, so they take the second for the first.
namespace boat::zoo::tables {

/// Returns the values of one of a model's fields as its conditions test them.
std::vector<double> tested_values(const Model& model, std::int64_t field, const Table& table);

/// Returns the widened floats for which that can change an answer, each with its decimal.
std::map<double, double> floats_near_thresholds(const Model& model, std::int64_t field);

/// Returns the same as tested_values(), for values that are read already.
std::vector<double> as_tested(const Model& model, std::int64_t field, std::vector<double> values);

}  // namespace boat::zoo::tables
