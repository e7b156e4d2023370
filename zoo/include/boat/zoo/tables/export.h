#pragma once

#include <boat/zoo/tables/model.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// Returns one SELECT of all columns of `table`, and `prediction`. A dot parts a schema's name from
/// the table's.
std::string to_sql(const Model& model, const std::string& table);

/// Returns a C99 header with `struct NAME_row` and `NAME_predict`. Other characters in `name` than
/// letters and digits become underscores.
std::string to_c(const Model& model, const std::string& name);

/// Returns the model as JSON text; docs/formats.md describes it.
std::string to_json(const Model& model);

/// Returns text as a cell of a CSV file. What a spreadsheet would run as a formula gets a leading
/// apostrophe; numbers do not.
std::string csv_cell(std::string_view text);

/// @}
}  // namespace boat::zoo::tables
