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
  Number,    ///< Values with an order, which rules compare with thresholds.
  Category,  ///< Text, which rules match exactly.
};

/// Stands for a missing value of either type.
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// A column's name and type.
struct Field {
  std::string name;                          ///< As in the header.
  Type type = Type::Number;                  ///< What it holds.
  std::vector<std::string> categories = {};  ///< A category's values are indices into these.

  /// Compares all three.
  bool operator==(const Field&) const = default;
};

/// A column with its values.
struct Column : Field {
  std::vector<double> values = {};  ///< One for each row, or #kMissing.

  /// Returns a value as text, which is empty if it is missing.
  [[nodiscard]] std::string text(std::int64_t row) const;
};

/// Returns a column of numbers, in which NaN is missing.
Column numbers(std::string name, std::vector<double> values);

/// Returns a column of categories, sorted. Cells are trimmed, and is_missing() ones are missing.
Column categories(std::string name, const std::vector<std::string>& cells);

/// Columns of one length, in memory.
struct Table {
  std::vector<Column> columns;  ///< With distinct names.

  /// Returns the number of rows.
  /// @throws c10::ValueError If the columns differ in length.
  [[nodiscard]] std::int64_t rows() const;

  /// Returns a column.
  /// @throws c10::ValueError If there is none of this name, with the nearest.
  [[nodiscard]] const Column& operator[](const std::string& name) const;

  /// Returns a copy of some rows.
  [[nodiscard]] Table select(std::span<const std::int64_t> indices) const;
};

/// Returns the cells that stand for a missing value: nothing, `?`, `NA` and the like.
std::span<const std::string_view> missing_words();

/// Returns whether a trimmed cell is one of those.
bool is_missing(std::string_view cell);

/// Returns a cell without the spaces and tabs around it.
std::string_view trimmed(std::string_view cell);

/// Returns the shortest text that reads back as this number.
std::string number_text(double value);

/// @}
}  // namespace boat::zoo::tables
