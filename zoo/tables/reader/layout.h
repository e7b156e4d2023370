#pragma once

#include <arrow/csv/options.h>

#include <string>
#include <string_view>
#include <vector>

namespace boat::zoo::tables {

/// A line of a text table, or several where quotes hold line breaks.
struct TextRow {
  std::size_t end = 0;  ///< The offset of the byte after it.
  std::vector<std::string> cells = {};
};

/// How a text table is written.
struct Layout {
  char delimiter = ',';
  std::size_t width = 0;  ///< Of the rows below the header, which may end in a further delimiter.
  std::vector<TextRow> rows;  ///< The header, and some of the rows after it.
};

/// Finds the delimiter and the header from the start of a file. Titles may stand above the header,
/// which is the first row that is as wide as most and, if any does, holds one of `wanted`.
Layout find_layout(std::string_view head, const std::vector<std::string>& wanted);

/// Returns whether the header looks like one more row of data, in which `target` would be a label.
bool header_looks_like_data(const Layout& layout, const std::string& target);

arrow::csv::ParseOptions parse_options(char delimiter);

/// Returns a cell without its padding, and without the quotes that padding hid from the parser.
std::string_view unpadded(std::string_view cell);

}  // namespace boat::zoo::tables
