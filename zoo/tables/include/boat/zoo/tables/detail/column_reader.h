#pragma once

#include <boat/zoo/tables/cells.h>

namespace boat::zoo::tables {

/// Returns as much of a text as a message should quote.
std::string_view excerpt(std::string_view text);

/// Returns the start of a message about a cell, whose row counts from 0.
std::string place_of(std::int64_t row, const std::string& column, std::string_view cell);

/// Returns a column as a field would have read it, or nothing if it already is so.
/// @throws c10::ValueError If some of its cells are not of the field's type.
std::optional<Column> read_again(const Column& column, const Field& field);

}  // namespace boat::zoo::tables
