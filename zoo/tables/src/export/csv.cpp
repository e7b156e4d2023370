#include <boat/zoo/tables/export.h>

#include "common.h"

namespace boat::zoo::tables {

namespace {

std::string guarded_cell(std::string_view text, const char* guard) {
  const auto is_number = [&] {
    auto digits = std::string(text.substr(1));
    std::ranges::replace(digits, ',', '.');
    return (text[0] == '+' || text[0] == '-') && as_number(digits);
  };
  std::string cell(text);
  if (text.size() > 1 && text.find_first_of("=+-@\t\r\n") == 0 && !is_number())
    cell.insert(0, guard);
  // A spreadsheet may also take semicolons or tabs to part the cells.
  return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : quoted_with('"', cell);
}

}  // namespace

std::string csv_cell(std::string_view text) { return guarded_cell(text, "'"); }

std::string readable_cell(std::string_view text) { return guarded_cell(text, " "); }

}  // namespace boat::zoo::tables
