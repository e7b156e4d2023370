#pragma once

#include <boat/zoo/tables/export.h>

namespace boat::zoo::tables {

/// Returns an SQL expression that reads a column of `source` as `predict` reads a file's, whether
/// the database holds it as text or has typed it. It is NULL for a missing value. Dates and times
/// give seconds, Booleans 1 or 0, and categories their text, in lower case unless they are exact.
/// @throws c10::ValueError If that takes another dialect.
std::string sql_cell(const Model& model, std::int64_t field, Dialect dialect);

/// Returns a number as a literal that each database reads as the same double.
std::string sql_number(double value);

}  // namespace boat::zoo::tables
