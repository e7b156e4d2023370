#include <boat/zoo/tables/export.h>

#include "common.h"

namespace boat::zoo::tables {

std::string csv_cell(std::string_view text) {
  const auto is_number = [&] {
    auto digits = std::string(text.substr(1));
    std::ranges::replace(digits, ',', '.');
    return (text[0] == '+' || text[0] == '-') && as_number(digits);
  };
  std::string cell(text);
  if (text.size() > 1 && text.find_first_of("=+-@\t\r\n") == 0 && !is_number()) cell.insert(0, "'");
  // A spreadsheet may also take semicolons or tabs to part the cells.
  return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : quoted_with('"', cell);
}

}  // namespace boat::zoo::tables
