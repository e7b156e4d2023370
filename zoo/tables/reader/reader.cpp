#include <boat/zoo/tables/reader.h>

#include <arrow/buffer.h>
#include <arrow/io/file.h>

#include <algorithm>

#include <boat/detail/errors.h>
#include <boat/detail/names.h>
#include <boat/detail/parallel.h>
#include <boat/zoo/tables/detail/roles.h>
#include "cell_store.h"
#include "source.h"

namespace boat::zoo::tables {
namespace {

namespace fs = std::filesystem;

/// A column of long texts is dropped as an identifier once it has so many, to save their memory.
constexpr std::int64_t kMostLongTexts = 100'000;

constexpr const char* kOfferNoHeader =
    "Its first row looks like data. If the file has no header, pass --no-header, which names the "
    "columns column1, column2 and so on";

void refuse_other_formats(const fs::path& path, std::string_view start) {
  const bool is_zip = start.starts_with("PK\3\4");
  const auto mentions = [&](const char* part) {
    return start.find(part) != std::string_view::npos;
  };
  const bool is_workbook =
      start.starts_with("\xD0\xCF\x11\xE0") ||
      (is_zip && (path.extension().string().starts_with(".xl") || mentions("[Content_Types].xml") ||
                  mentions("xl/worksheets") || mentions("docProps/") ||
                  mentions("opendocument.spreadsheet")));
  TORCH_CHECK_VALUE(!is_workbook,
                    "it is a spreadsheet's workbook. Save the sheet as CSV in UTF-8.");
  TORCH_CHECK_VALUE(!is_zip, "it is a zip archive. Unpack it first.");
}

std::unique_ptr<Source> open(const fs::path& path, const std::vector<std::string>& wanted,
                             const FileFormat& format, std::optional<char> decimal_mark = {}) {
  TORCH_CHECK_VALUE(fs::exists(path), "there is no such file");
  TORCH_CHECK_VALUE(fs::is_regular_file(path), "it must be a file, and not a folder or a pipe");
  const File file = checked(arrow::io::ReadableFile::Open(path.string()));
  const auto start = checked(file->ReadAt(0, 4096))->ToString();
  refuse_other_formats(path, start);
  const bool is_parquet = start.starts_with("PAR1\x15");  // A column may be called PAR1.
  auto source = is_parquet ? open_parquet(file) : open_text(file, wanted, format);
  source->cell_options.decimal_mark = decimal_mark;
  source->cell_options.date_order = format.date_order;
  TORCH_CHECK_VALUE(std::ssize(source->names) <= kMostColumns, "it has ", source->names.size(),
                    " columns, and the limit is ", kMostColumns);
  return source;
}

int find_column(const Source& source, const std::string& name) {
  const auto& names = source.names;
  const auto found = std::ranges::find(names, name);
  TORCH_CHECK_VALUE(found != names.end(), "it has no column '", name, "'.",
                    source.lacks_header(name) ? c10::str(" ", kOfferNoHeader, ".")
                                              : detail::suggestion(name, names));
  return static_cast<int>(found - names.begin());
}

int find_only_column(const Source& source, const std::string& name) {
  const int index = find_column(source, name);
  TORCH_CHECK_VALUE(std::count(source.names.begin() + index, source.names.end(), name) == 1,
                    "it has several columns called '", name, "', the first of which is column ",
                    index + 1,
                    ". Rename them in the header or, if the rules need none of them, leave them "
                    "out with --ignore.");
  return index;
}

/// Gathers the text of a file's columns, and then finds their types.
class WholeReader {
 public:
  WholeReader(const fs::path& file, const ReadOptions& options)
      : options_(&options),
        source_(open(file, std::vector(options.target.empty() ? 0 : 1, options.target),
                     options.format, options.decimal_mark)) {}

  Reading read() {
    choose_columns();
    auto stores = gather();
    std::vector<ColumnReading> readings(stores.size());
    std::vector<std::exception_ptr> errors(stores.size());  // So that the first column's is shown.
    detail::parallel_for(std::ssize(stores), /*cost=*/100 * rows_,
                         [&](std::int64_t begin, std::int64_t end) {
                           for (auto i = begin; i < end; ++i) {
                             try {
                               if (const auto store = std::exchange(stores[i], {}))
                                 readings[i] = infer(columns_[i], store->cells());
                             } catch (...) {
                               errors[i] = std::current_exception();
                             }
                           }
                         });
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (errors[i]) std::rethrow_exception(errors[i]);
      keep(name_of(i), std::move(readings[i]));
    }
    return std::move(reading_);
  }

 private:
  [[nodiscard]] bool is_inferred(const std::string& name) const {
    return name != options_->target && !options_->types.contains(name) &&
           !options_->exact.contains(name);
  }

  [[nodiscard]] const std::string& name_of(std::size_t i) const {
    return source_->names[columns_[i]];
  }

  void choose_columns() {
    const auto& [target, ignore, types, mark, exact, format] = *options_;
    if (!target.empty()) {
      find_column(*source_, target);
      TORCH_CHECK_VALUE(!source_->lacks_header(target), "'", target,
                        "' is also a value in its column. ", kOfferNoHeader,
                        "; if it has one, pass --header.");
    }
    for (const auto& name : exact) find_column(*source_, name);
    for (const auto& name : ignore) find_column(*source_, name);
    for (const auto& [name, type] : types) find_column(*source_, name);
    TORCH_CHECK_VALUE(target.empty() || std::ranges::count(ignore, target) == 0,
                      "the target cannot be ignored");
    TORCH_CHECK_VALUE(!types.contains(target) || types.at(target) == Type::Category,
                      "the target must be a category: rules predict classes");
    for (std::size_t index = 0; index < source_->names.size(); ++index) {
      const auto& name = source_->names[index];
      if (name.empty()) {
        reading_.notes.push_back(c10::str("Column ", index + 1, " has no name, and is left out."));
      } else if (std::ranges::count(ignore, name) == 0) {
        columns_.push_back(find_only_column(*source_, name));
      }
    }
  }

  void check_size(double rows) const {
    TORCH_CHECK_VALUE(rows * static_cast<double>(columns_.size()) <= kMostCells,
                      "it is past the limit of ", kMostCells / 1'000'000,
                      " million cells. Use a sample of its rows, or fewer columns.");
  }

  /// Returns each chosen column's text, or nothing for one that is surely an identifier.
  std::vector<std::optional<CellStore>> gather() {
    check_size(source_->least_rows);
    std::vector<std::optional<CellStore>> stores(columns_.size(), CellStore());
    source_->scan(columns_, /*skips_blank_rows=*/!options_->target.empty(), [&](const Rows& rows) {
      rows_ += rows.count;
      check_size(static_cast<double>(rows_));
      for (std::size_t i = 0; i < stores.size(); ++i) {
        if (!stores[i]) continue;
        for (const auto cell : rows.columns[i]) stores[i]->push_back(cell);
        const auto distinct = stores[i]->distinct_long_texts();
        if (distinct >= kMostLongTexts && hardly_repeats(distinct, rows_) &&
            is_inferred(name_of(i)))
          stores[i].reset();
      }
      return true;
    });
    TORCH_CHECK_VALUE(rows_ > 0, "it has a header, but no rows");
    return stores;
  }

  [[nodiscard]] ColumnReading infer(int column, Cells cells) const {
    const auto& name = source_->names[column];
    const auto cell_options = source_->options_for(column, /*exact=*/false);
    std::optional<Type> type;
    if (options_->types.contains(name)) {
      type = options_->types.at(name);
    } else if (name == options_->target) {
      check_is_discrete(name, cells, cell_options);
      type = Type::Category;
    }
    auto reading = infer_column(name, cells, cell_options, type, options_->exact.contains(name));
    const bool is_alone = columns_.size() == (options_->target.empty() ? 1 : 2);
    const bool is_spared = !is_inferred(name) || (is_alone && reading.column.type == Type::Number);
    if (!is_spared && is_identifier(reading.column)) reading.column = {};
    if (auto note = source_->note_on(column); !note.empty())
      reading.notes.push_back(std::move(note));
    return reading;
  }

  /// @param reading Without a column if that is an identifier.
  void keep(const std::string& name, ColumnReading reading) {
    std::ranges::move(reading.notes, std::back_inserter(reading_.notes));
    if (reading.column.name.empty()) {
      reading_.notes.push_back(c10::str("The column '", name,
                                        "' hardly repeats, like an identifier, and is left out. ",
                                        "Give it a --type to keep it."));
    } else {
      reading_.table.columns.push_back(std::move(reading.column));
    }
  }

  const ReadOptions* options_;
  std::unique_ptr<Source> source_;
  std::vector<int> columns_;
  std::int64_t rows_ = 0;
  Reading reading_;
};

Batch batch_of(const Rows& rows, std::int64_t first_row, std::vector<ColumnReader>& readers) {
  Batch batch{first_row, rows.count, {}};
  for (std::size_t i = 0; i < readers.size(); ++i) {
    auto reading = readers[i].read(rows.columns[i]);
    batch.unreadable.push_back(reading.unreadable);
    batch.table.columns.push_back(std::move(reading.column));
  }
  if (readers.empty()) {  // A table knows its rows by its columns.
    batch.table.columns.push_back(numbers("", std::vector(batch.rows, kMissing)));
  }
  for (const auto& cells : std::span(rows.columns).subspan(readers.size()))
    batch.kept.emplace_back(cells.begin(), cells.end());
  return batch;
}

}  // namespace

Reading read_table(const fs::path& file, const ReadOptions& options) {
  return detail::with_file_context(file, [&] { return WholeReader(file, options).read(); });
}

std::vector<std::string> read_column_names(const fs::path& file, const FileFormat& format) {
  return detail::with_file_context(file, [&] { return open(file, {}, format)->names; });
}

void for_each_batch(const fs::path& file, const BatchOptions& options,
                    const std::function<bool(const Batch&)>& visit) {
  std::vector<std::string> names;
  std::ranges::transform(options.fields, std::back_inserter(names), &Field::name);
  names.insert(names.end(), options.keep.begin(), options.keep.end());
  std::exception_ptr visitors;  // Its errors are not the file's.
  detail::with_file_context(file, [&] {
    const auto source = open(file, names, options.format, options.decimal_mark);
    std::vector<int> columns;
    columns.reserve(names.size());
    for (const auto& name : names) columns.push_back(find_only_column(*source, name));
    std::vector<ColumnReader> readers;
    readers.reserve(options.fields.size());
    for (const auto& field : options.fields)
      readers.emplace_back(field, source->options_for(columns[readers.size()], field.exact));
    std::int64_t first_row = 0;
    source->scan(columns, /*skips_blank_rows=*/false, [&](const Rows& rows) {
      const auto batch = batch_of(rows, std::exchange(first_row, first_row + rows.count), readers);
      try {
        return visit(batch);
      } catch (...) {
        visitors = std::current_exception();
        return false;
      }
    });
  });
  if (visitors) std::rethrow_exception(visitors);
}

}  // namespace boat::zoo::tables
