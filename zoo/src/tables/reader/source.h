#pragma once

#include <arrow/array/array_binary.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <c10/util/Exception.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "dialect.h"
#include "numerals.h"

namespace boat::zoo::tables {

/// Some rows of the columns that were asked for, as text.
struct Cells {
  std::vector<std::shared_ptr<arrow::StringArray>> columns;
  std::vector<std::int64_t> rows;  ///< Those of the arrays that are not blank.
  std::int64_t first_row = 0;      ///< The rows before these.

  /// Calls `visit(cell, row)` down a column, with rows counted from 1.
  template <typename Visit>
  void for_each(std::size_t column, const Visit& visit) const {
    const auto& array = *columns[column];
    auto number = first_row;
    for (const auto row : rows)
      visit(array.IsNull(row) ? "" : unpadded(array.GetView(row)), ++number);
  }
};

/// A file that holds a table.
class Source {
 public:
  using Visit = std::function<bool(const Cells&)>;

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Goes through the rows from the first, until `visit` returns false.
  virtual void scan(std::span<const int> columns, const Visit& visit) = 0;

  std::vector<std::string> names;
  std::vector<Numerals> numerals;  ///< For each column.
  double likely_rows = 0;          ///< From the file's size, if that says anything.
};

using File = std::shared_ptr<arrow::io::RandomAccessFile>;

/// @param wanted Names by which the header can be told from a title.
std::unique_ptr<Source> open_text(const File& file, const std::vector<std::string>& wanted,
                                  std::optional<char> decimal_mark);
std::unique_ptr<Source> open_parquet(const File& file);

inline void check(const arrow::Status& status) {
  TORCH_CHECK_VALUE(status.ok(), "it could not be read: ", status.message().substr(0, 200));
}

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace boat::zoo::tables
