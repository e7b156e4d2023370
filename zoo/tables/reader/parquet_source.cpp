#include <arrow/array/array_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <algorithm>
#include <numeric>

#include "layout.h"
#include "source.h"

namespace boat::zoo::tables {
namespace {

constexpr std::int64_t kCellsInABatch = 1 << 19;

/// Cells are turned into text, so that a table reads as it would from a CSV file.
class ParquetSource final : public Source {
 public:
  explicit ParquetSource(const File& file) {
    parquet::ReaderProperties streaming;
    streaming.enable_buffered_stream();
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file, streaming));
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);
    reader_ = checked(builder.properties(properties)->Build());
    for (const auto& column : reader_->manifest().schema_fields) {
      names.emplace_back(trimmed(column.field->name()));
    }

    least_rows = static_cast<double>(reader_->parquet_reader()->metadata()->num_rows());
  }

  [[nodiscard]] CellOptions options_for(int column, bool exact) const override {
    auto options = cell_options;
    const auto& type = *field_of(column).type();
    if (exact || arrow::is_numeric(type) || arrow::is_decimal(type)) options.decimal_mark = '.';
    return options;
  }

  [[nodiscard]] std::string note_on(int column) const override {
    const auto& field = field_of(column);
    const auto extension =
        field.HasMetadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
    if (field.type()->id() != arrow::Type::DURATION && extension != "pandas.period") return "";
    return c10::str("The column '", names[column], "' has the type ",
                    extension.empty() ? field.type()->ToString() : extension,
                    ", and is read as a count of its units.");
  }

  void scan(std::span<const int> columns, bool /*skips_blank_rows*/, const Visit& visit) override {
    std::vector<int> leaves;
    for (const int column : columns) {
      const auto& field = reader_->manifest().schema_fields[column];
      TORCH_CHECK_VALUE(field.is_leaf(), "the column '", names[column],
                        "' holds lists or records. Leave it out with --ignore.");
      if (std::ranges::count(leaves, field.column_index) == 0) leaves.push_back(field.column_index);
    }
    std::vector<int> groups(reader_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    reader_->set_batch_size(kCellsInABatch / (1 + std::ssize(columns)));
    const auto batches = checked(reader_->GetRecordBatchReader(groups, leaves));
    while (const auto batch = checked(batches->Next())) {
      Rows rows{batch->num_rows()};
      std::vector<std::shared_ptr<arrow::Array>> texts;  // The cells point into these.
      for (const int column : columns) {
        const auto& name = field_of(column).name();
        const auto text = arrow::compute::Cast(*batch->GetColumnByName(name), arrow::utf8());
        TORCH_CHECK_VALUE(text.ok() && (*text)->ValidateFull().ok(), "the column '", name,
                          "' holds neither numbers nor UTF-8 text. Leave it out with --ignore.");
        const auto& array = dynamic_cast<const arrow::StringArray&>(*texts.emplace_back(*text));
        auto& cells = rows.columns.emplace_back();
        cells.reserve(rows.count);
        for (const auto cell : array) cells.push_back(unpadded(cell.value_or("")));
      }
      if (!visit(rows)) return;
    }
  }

 private:
  [[nodiscard]] const arrow::Field& field_of(int column) const {
    return *reader_->manifest().schema_fields[column].field;
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

}  // namespace

std::unique_ptr<Source> open_parquet(const File& file) {
  return std::make_unique<ParquetSource>(file);
}

}  // namespace boat::zoo::tables
