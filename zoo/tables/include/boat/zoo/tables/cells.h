#pragma once

#include <memory>
#include <optional>

#include <boat/zoo/tables/table.h>

/// @file
/// Turns the text of cells into typed columns, wherever the text comes from. docs/tables.md says
/// how each type is spelt.

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// A column's cells, in UTF-8 and trimmed().
using Cells = std::span<const std::string_view>;

/// The options that messages offer as a cure, which each interface names in its own way.
struct Remedies {
  std::string type = "--type '{}={}'";          ///< Takes a column's name and a type's.
  std::string exact = "--exact '{}'";           ///< Takes a column's name.
  std::string decimal_mark = "--decimal-mark";  ///< Gives CellOptions::decimal_mark.
  std::string date_order = "--date-order";      ///< Gives CellOptions::date_order.
};

/// What decides the cells that could be read in more than one way.
struct CellOptions {
  std::optional<char> decimal_mark = {};    ///< A point or a comma. By default the cells show it.
  std::optional<Notation> date_order = {};  ///< Of `01/02/2024`. By default the cells show it.
  /// The decimal mark that the rest of the file suggests, for a column that does not show its own.
  std::optional<char> likely_mark = {};
  bool doubts_points = false;  ///< Whether `1.234` is unclear without a mark, as `1,234` always is.
  bool expects_points = false;  ///< Whether the file's custom is decimal points, as between commas.
  Remedies remedies = {};       ///< For the messages.
};

/// Returns the order of dates that is called `dmy`, `mdy` or `ymd`.
/// @throws c10::ValueError For any other name.
Notation parse_date_order(std::string_view name);

/// A column, and what its user should know about how it was read.
struct ColumnReading {
  Column column;                        ///< With a value for each cell.
  std::int64_t unreadable = 0;          ///< Cells that are not of its type, and count as missing.
  std::vector<std::string> notes = {};  ///< Sentences on what was merged, or kept as text.
};

/// Reads a whole column to learn from.
/// @param type In place of the one that the cells show.
/// @param exact See Field::exact.
/// @throws c10::ValueError With the row and the cure, if the type or a cell's value is unclear.
ColumnReading infer_column(const std::string& name, Cells cells, const CellOptions& options = {},
                           std::optional<Type> type = {}, bool exact = false);

/// Reads a column to score, in any number of parts, as the type of a model's field.
class ColumnReader {
 public:
  /// The field's notation decides what neither the options nor the cells do.
  ColumnReader(const Field& field, const CellOptions& options);
  ColumnReader(ColumnReader&&) noexcept;             ///< Keeps the row count and the notation.
  ColumnReader& operator=(ColumnReader&&) noexcept;  ///< Keeps the row count and the notation.
  ~ColumnReader();

  /// Reads the next rows. Categories stay as they are spelt, for values_of() to match.
  /// @throws c10::ValueError With the row and the cure, if a cell's value is unclear.
  ColumnReading read(Cells cells);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// @}
}  // namespace boat::zoo::tables
