#pragma once

#include <array>

#include <boat/zoo/tables/cells.h>

/// Tells what a column is for: measuring, coding, labelling, or only naming its rows.
namespace boat::zoo::tables {

/// With fewer rows, neither a stray word nor an identifier stands out.
inline constexpr std::int64_t kLeastRowsToJudge = 20;

/// More numbers than this are not a list of levels, such as 2, 4 and more.
inline constexpr std::size_t kMostLevels = 12;

/// Returns whether a numeral is whole, and so large that a double cannot tell it from the next.
bool is_too_long_for_a_number(std::string_view numeral);

/// Returns two numerals such as `2.5` and `2.50`, if there are any.
std::optional<std::array<std::string_view, 2>> find_equal_numerals(const Texts& texts);

/// Returns whether a column's name says that it holds versions or codes.
bool is_named_like_a_code(const std::string& name);

/// Returns why a column of numerals holds codes, which numbers would merge, or else nothing.
std::string reason_for_codes(const std::string& name, const Texts& texts);

/// @throws c10::ValueError If these labels look like measurements.
void check_is_discrete(const std::string& name, Cells labels, const CellOptions& options);

/// Returns whether a column only names its rows: rules on it could not hold for new ones.
bool is_identifier(const Column& column);

/// Returns whether at most a tenth of some values repeat an earlier one.
inline bool hardly_repeats(std::int64_t distinct, std::int64_t count) {
  return 10 * distinct >= 9 * count;
}

}  // namespace boat::zoo::tables
