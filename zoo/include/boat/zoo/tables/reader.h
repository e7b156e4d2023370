#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include <boat/zoo/tables/table.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

inline constexpr std::int64_t kMostColumns = 10'000;     ///< Of any file.
inline constexpr std::int64_t kMostCells = 200'000'000;  ///< Of a table that is read whole.

/// Settings of read_table().
struct ReadOptions {
  std::string target = {};                 ///< A column of labels, which is read as categories.
  std::vector<std::string> ignore = {};    ///< Columns to leave out.
  std::map<std::string, Type> types = {};  ///< In place of those inferred.
  std::optional<char> decimal_mark = {};   ///< A point or a comma. By default the file shows which.
};

/// What read_table() gives.
struct Reading {
  Table table;                     ///< The columns that were kept, in the file's order.
  std::vector<std::string> notes;  ///< What was left out or made missing, and why.
};

/// Reads a CSV or TSV file, gzipped or not, or a Parquet file, and infers its columns' types.
/// docs/tables.md says how. Identifiers and columns without a name are left out.
/// @throws c10::ValueError With the file, the place and the cause, where it is damaged, ambiguous
///   or past a limit, and for a target that is continuous.
Reading read_table(const std::filesystem::path& file, const ReadOptions& options = {});

/// Some consecutive rows of a file.
struct Batch {
  std::int64_t first_row = 0;  ///< Counted from 0, without the header and blank rows.
  std::int64_t rows = 0;       ///< Their number, even if no column was asked for.
  Table table;                 ///< The fields that were asked for.
  /// For each field, the cells of a column of numbers that held other text, and are missing.
  std::vector<std::int64_t> unreadable = {};
  std::vector<std::vector<std::string>> kept = {};  ///< The cells of each column to keep.
};

/// Settings of for_each_batch().
struct BatchOptions {
  std::vector<Field> fields;              ///< The columns to read, by name, with their types.
  std::vector<std::string> keep = {};     ///< Columns whose text is wanted as it is.
  std::optional<char> decimal_mark = {};  ///< See ReadOptions.
};

/// Reads a file of any length in constant memory, until `visit` returns false.
/// @throws c10::ValueError As read_table() does, and if a column is absent.
void for_each_batch(const std::filesystem::path& file, const BatchOptions& options,
                    const std::function<bool(const Batch&)>& visit);

/// @}
}  // namespace boat::zoo::tables
