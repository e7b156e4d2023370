#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <c10/util/Exception.h>

#include <functional>
#include <memory>
#include <span>

#include <boat/zoo/tables/reader.h>

namespace boat::zoo::tables {

/// Some rows of the columns that were asked for, as trimmed text.
struct Rows {
  std::int64_t count = 0;
  std::vector<std::vector<std::string_view>> columns = {};
};

/// A file that holds a table.
class Source {
 public:
  using Visit = std::function<bool(const Rows&)>;

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Goes through the rows from the first, until `visit` returns false.
  /// @param skips_blank_rows Whether to leave out a text file's rows of empty cells.
  virtual void scan(std::span<const int> columns, bool skips_blank_rows, const Visit& visit) = 0;

  /// Returns whether the names look like a row of data, in which `target` would be a label.
  [[nodiscard]] virtual bool lacks_header(const std::string& /*target*/) const { return false; }

  /// Returns what the file suggests of a column's decimal mark.
  /// @param exact See Field::exact.
  [[nodiscard]] virtual CellOptions options_for(int /*column*/, bool /*exact*/) const {
    return cell_options;
  }

  /// Returns a sentence if a column's values are not what they seem, or else nothing.
  [[nodiscard]] virtual std::string note_on(int /*column*/) const { return ""; }

  std::vector<std::string> names;
  CellOptions cell_options;  ///< For a column of text.
  double least_rows = 0;     ///< What the file is sure, or all but sure, to have.
};

using File = std::shared_ptr<arrow::io::RandomAccessFile>;

/// @param wanted Names by which the header can be told from a title.
std::unique_ptr<Source> open_text(const File& file, const std::vector<std::string>& wanted,
                                  const FileFormat& format);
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
