#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Readable rules, learned from a table.
namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// What a column holds.
enum class Type : std::uint8_t {
  Number,    ///< Values that rules compare with thresholds.
  Category,  ///< Text, which rules match.
  Boolean,   ///< 1 for true and 0 for false.
  Date,      ///< Whole seconds since the start of 1970, in UTC if the cell gave a zone.
  Time,      ///< Whole seconds since midnight.
};

/// Returns a type's name in rule files: `number`, `category`, `boolean`, `date` or `time`.
std::string_view type_name(Type type);

/// Returns the type of such a name.
/// @throws c10::ValueError For any other name.
Type parse_type(std::string_view name);

/// Returns whether rules compare a type's values with thresholds.
inline bool is_ordered(Type type) { return type != Type::Category && type != Type::Boolean; }

/// How a column writes the numbers or dates that could be read in more than one way.
enum class Notation : std::uint8_t {
  Usual,                  ///< Decimal points, or dates that show their own order.
  ThousandsCommas,        ///< `1,234.5`
  DecimalComma,           ///< `1234,5`
  DecimalCommaAndPoints,  ///< `1.234,5`
  DayFirst,               ///< `31/12/2024`
  MonthFirst,             ///< `12/31/2024`
  YearFirst,              ///< `24-12-31`
};

/// Stands for a missing value of any type.
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// A column's name and type.
struct Field {
  std::string name;                          ///< As in the header.
  Type type = Type::Number;                  ///< The kind of value that the column holds.
  std::vector<std::string> categories = {};  ///< A category's values are indices into these.
  /// Other spellings of the categories that were seen, where letters beyond ASCII are involved.
  /// The exports list them, since SQL and C cannot fold the case or Unicode form of such letters.
  std::vector<std::string> spellings = {};
  Notation notation = Notation::Usual;  ///< How the cells that it was read from were written.
  /// Whether categories match byte for byte, and not in any letter case or Unicode form. For
  /// numbers it selects the narrower reading of version 1 rule files: see docs/formats.md.
  bool exact = false;

  /// Returns a value as text, which is empty if it is missing.
  [[nodiscard]] std::string text_of(double value) const;

  /// Compares all members.
  bool operator==(const Field&) const = default;
};

/// A column's cells, with each distinct text stored once.
struct Texts {
  std::vector<std::string> distinct = {};  ///< In the order in which they first occur.
  std::vector<std::int32_t> codes = {};    ///< For each row, an index into #distinct.
};

/// A column with its values.
struct Column : Field {
  std::vector<double> values = {};  ///< One for each row, or #kMissing.
  /// The cells as they were written, if the values have lost their spelling. Rules that take the
  /// column for another type, or match it exactly, read these.
  Texts written = {};

  /// Returns a row's value as text, which is empty if it is missing.
  [[nodiscard]] std::string text(std::int64_t row) const { return text_of(values.at(row)); }
};

/// Returns a column of numbers, in which NaN is missing.
Column numbers(std::string name, std::vector<double> values);

/// Returns a column of categories, sorted. Cells are trimmed, and is_missing() ones are missing.
/// Spellings are merged as docs/tables.md says. For the other types, see infer_column().
Column categories(const std::string& name, const std::vector<std::string>& cells);

/// Columns of one length, in memory.
struct Table {
  std::vector<Column> columns;  ///< The columns, which have distinct names.

  /// Returns the number of rows.
  /// @throws c10::ValueError If the columns differ in length.
  [[nodiscard]] std::int64_t rows() const;

  /// Returns a column.
  /// @throws c10::ValueError If there is none of this name, with the nearest.
  [[nodiscard]] const Column& operator[](const std::string& name) const;

  /// Returns a copy of some rows.
  [[nodiscard]] Table select(std::span<const std::int64_t> indices) const;
};

/// Returns the cells that stand for a missing value in any column: nothing, `?`, `NA` and the like.
std::span<const std::string_view> missing_words();

/// Returns whether a trimmed cell is one of the missing_words().
bool is_missing(std::string_view cell);

/// Returns a cell without the spaces and tabs around it.
inline std::string_view trimmed(std::string_view cell) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t'; };
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

/// Returns the shortest text that reads back as this number.
std::string number_text(double value);

/// @}
}  // namespace boat::zoo::tables
