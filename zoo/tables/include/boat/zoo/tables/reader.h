#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include <boat/zoo/tables/cells.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

inline constexpr std::int64_t kMostColumns = 10'000;     ///< The most columns that a file may have.
inline constexpr std::int64_t kMostCells = 200'000'000;  ///< Of a table that is read whole.

/// What a file may not show by itself.
struct FileFormat {
  std::string encoding = {};  ///< Of a text file, as iconv names it. By default UTF-8.
  /// Whether a text file starts with the names. Without them, its columns are `column1` and so on.
  /// By default it must, and a first row that looks like data is an error.
  std::optional<bool> header = {};
  std::optional<Notation> date_order = {};  ///< Whether day, month or year comes first in dates.
};

/// Settings of read_table().
struct ReadOptions {
  std::string target = {};                 ///< A column of labels, which is read as categories.
  std::vector<std::string> ignore = {};    ///< Columns to leave out.
  std::map<std::string, Type> types = {};  ///< In place of those inferred.
  std::optional<char> decimal_mark = {};   ///< A point or a comma. By default the file shows which.
  std::set<std::string> exact = {};        ///< Columns whose spellings all stay apart.
  FileFormat format = {};                  ///< The encoding, the header and the order of dates.
};

/// What read_table() gives.
struct Reading {
  Table table;                     ///< The columns that were kept, in the file's order.
  std::vector<std::string> notes;  ///< What was left out, merged or made missing, and why.
};

/// Reads a CSV or TSV file, gzipped or not, or a Parquet file, and infers its columns' types.
/// docs/tables.md says how. Identifiers and columns without a name are left out and, if there is a
/// target, so are a text file's rows of empty cells.
/// @throws c10::ValueError With the file, the place and the cause, where it is damaged, ambiguous
///   or past a limit, and for a target that is continuous.
Reading read_table(const std::filesystem::path& file, const ReadOptions& options = {});

/// Some consecutive rows of a file.
struct Batch {
  std::int64_t first_row = 0;  ///< Counted from 0, without the header and empty lines.
  std::int64_t rows = 0;       ///< The number of rows, even if no column was asked for.
  Table table;                 ///< The fields that were asked for.
  /// For each field, the cells that held text of another type, and are missing.
  std::vector<std::int64_t> unreadable = {};
  std::vector<std::vector<std::string>> kept = {};  ///< The cells of each column to keep.
};

/// Settings of for_each_batch().
struct BatchOptions {
  std::vector<Field> fields;              ///< The columns to read, by name, with their types.
  std::vector<std::string> keep = {};     ///< Columns whose text is wanted as it is.
  std::optional<char> decimal_mark = {};  ///< The decimal point or comma, if it is known.
  FileFormat format = {};                 ///< The encoding, the header and the order of dates.
};

/// Returns the names of a file's columns, in order. Some may be empty.
/// @throws c10::ValueError As read_table() does.
std::vector<std::string> read_column_names(const std::filesystem::path& file,
                                           const FileFormat& format = {});

/// Reads a file of any length in constant memory, until `visit` returns false.
/// @throws c10::ValueError As read_table() does, and if a column is absent.
void for_each_batch(const std::filesystem::path& file, const BatchOptions& options,
                    const std::function<bool(const Batch&)>& visit);

/// @}
}  // namespace boat::zoo::tables
