#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace boat::zoo::tables {

/// A line of a text table, or several where quotes hold line breaks.
struct TextRow {
  std::size_t offset = 0;  ///< Of its first byte.
  std::vector<std::string> cells;
};

/// How a text table is written.
struct Dialect {
  char delimiter = ',';
  std::vector<TextRow> rows;  ///< The header, and some of the rows after it.
};

/// Finds the delimiter and the header from the start of a file. Titles may stand above the header,
/// which is the first row that is as wide as most and, if any does, holds one of `wanted`.
/// @param is_whole Otherwise the last row may be cut off.
Dialect find_dialect(std::string_view head, bool is_whole, const std::vector<std::string>& wanted);

/// Returns a cell without its padding, and without the quotes that padding hid from the parser.
std::string_view unpadded(std::string_view cell);

}  // namespace boat::zoo::tables
