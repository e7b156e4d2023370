#include "numerals.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace boat::zoo::tables {
namespace {

std::optional<double> read_plain(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// Whether `separator` stands before each three digits, as in 12,345,678.
bool is_grouped(std::string_view whole, char separator) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.empty() || whole.starts_with('0') || whole.size() % 4 == 0) return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const bool is_digit = whole[i] >= '0' && whole[i] <= '9';
    if ((whole.size() - i) % 4 == 0 ? whole[i] != separator : !is_digit) return false;
  }
  return true;
}

/// Reads a number with this decimal mark, in which the other mark may part the thousands.
std::optional<double> read_with(char mark, std::string_view cell) {
  const char separator = mark == '.' ? ',' : '.';
  const auto last = cell.rfind(separator);
  if (last == std::string_view::npos && mark == '.') return read_plain(cell);
  const auto whole = cell.substr(0, cell.find(mark));
  if (last != std::string_view::npos && (last > whole.size() || !is_grouped(whole, separator))) {
    return std::nullopt;
  }
  std::string text(cell);
  std::erase(text, separator);
  std::ranges::replace(text, mark, '.');
  return read_plain(text);
}

}  // namespace

void Numerals::Evidence::add(std::string_view cell) {
  const auto by_point = read_with('.', cell);
  const auto by_comma = read_with(',', cell);
  point = point || (by_point && !by_comma);
  comma = comma || (by_comma && !by_point);
}

Numerals::Numerals(Evidence column, Evidence file, char delimiter)
    : doubts_points_(delimiter != ',' || file.comma) {
  const bool expects_commas = delimiter == ';';
  if (column.point != column.comma) {
    mark_ = column.point ? '.' : ',';
  } else if (file.point != file.comma && file.comma == expects_commas) {
    mark_ = file.point ? '.' : ',';
  }
}

std::optional<double> Numerals::read(std::string_view cell) const {
  if (mark_ != ',' && (mark_ || !doubts_points_)) {
    if (const auto value = read_plain(cell)) return value;
  }
  if (mark_) return read_with(*mark_, cell);
  const auto by_point = read_with('.', cell);
  const auto by_comma = read_with(',', cell);
  if (by_point && by_comma && *by_point != *by_comma) return std::nullopt;
  return by_point ? by_point : by_comma;
}

const char* Numerals::trouble_with(std::string_view cell) {
  const auto is_number = [](std::string_view text) {
    return read_with('.', text) || read_with(',', text);
  };
  if (is_number(cell)) return "has an unclear decimal mark. Say which it is with --decimal-mark";
  std::string bare(cell);
  for (const std::string_view ornament :
       {"$", "€", "£", "¥", "%", "(", ")", "'", " ", "\u00A0", "\u202F", "\u2212"}) {
    for (std::size_t at = 0; (at = bare.find(ornament, at)) != std::string::npos;)
      bare.erase(at, ornament.size());
  }
  return is_number(bare) ? "is a formatted number. Save it as a plain one" : nullptr;
}

}  // namespace boat::zoo::tables
