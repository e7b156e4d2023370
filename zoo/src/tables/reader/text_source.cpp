#include <arrow/buffer.h>
#include <arrow/csv/reader.h>
#include <arrow/io/compressed.h>
#include <arrow/io/transform.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>

#include <algorithm>

#include <boat/zoo/tables/reader.h>
#include "quotes.h"
#include "source.h"

namespace boat::zoo::tables {
namespace {

constexpr std::int64_t kLongestRow = 2 << 20;
constexpr const char* kNotText = "it is not UTF-8 text. Save it as CSV in UTF-8, or as Parquet.";

class TextSource final : public Source {
 public:
  TextSource(File file, const std::vector<std::string>& wanted, std::optional<char> decimal_mark)
      : file_(std::move(file)) {
    if (checked(file_->ReadAt(0, 2))->ToString() == "\x1F\x8B") {
      gzip_ = checked(arrow::util::Codec::Create(arrow::Compression::GZIP));
    }
    const auto head = checked(open()->Read(kLongestRow))->ToString();
    TORCH_CHECK_VALUE(head.find('\0') == std::string::npos, kNotText);
    const auto [delimiter, rows] = find_dialect(head, std::ssize(head) < kLongestRow, wanted);
    TORCH_CHECK_VALUE(!rows.empty(), "it is empty");
    delimiter_ = delimiter;
    header_offset_ = rows.front().offset;
    names = rows.front().cells;
    std::vector<Numerals::Evidence> of_columns(names.size());
    Numerals::Evidence of_file;
    for (const auto& [offset, cells] : std::span(rows).subspan(1)) {
      for (std::size_t i = 0; i < std::min(cells.size(), names.size()); ++i) {
        of_columns[i].add(cells[i]);
        of_file.add(cells[i]);
      }
    }
    for (const auto own : of_columns) {
      numerals.push_back(decimal_mark ? Numerals(*decimal_mark)
                                      : Numerals(own, of_file, delimiter));
    }
    if (!gzip_ && rows.size() > 2) {
      likely_rows = static_cast<double>(checked(file_->GetSize())) * (rows.size() - 2) /
                    static_cast<double>(rows.back().offset - rows[1].offset);
    }
  }

  void scan(std::span<const int> columns, const Visit& visit) override {
    const auto reader = start_reading();
    Cells cells;
    std::int64_t skipped = 1;  // The header is read too, so that its text is checked.
    while (const auto batch = explained(reader->Next())) {
      std::vector<std::shared_ptr<arrow::StringArray>> all;
      for (const auto& column : batch->columns()) {
        const auto& array = all.emplace_back(std::static_pointer_cast<arrow::StringArray>(column));
        const auto bytes = array->value_data() ? std::string_view(*array->value_data()) : "";
        TORCH_CHECK_VALUE(bytes.find('\0') == std::string_view::npos, kNotText);
      }
      cells.first_row += std::ssize(cells.rows);
      cells.rows.clear();
      for (auto row = std::exchange(skipped, 0); row < batch->num_rows(); ++row) {
        const auto is_empty = [&](const auto& array) {
          return trimmed(array->GetView(row)).empty();
        };
        if (!std::ranges::all_of(all, is_empty)) cells.rows.push_back(row);
      }
      cells.columns.clear();
      for (const int column : columns) cells.columns.push_back(all[column]);
      if (!cells.rows.empty() && !visit(cells)) return;
    }
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::io::InputStream> open() const {
    auto bytes =
        checked(arrow::io::RandomAccessFile::GetStream(file_, 0, checked(file_->GetSize())));
    if (!gzip_) return bytes;
    return checked(arrow::io::CompressedInputStream::Make(gzip_.get(), bytes));
  }

  /// Returns the bytes from the header on, which end in an error at a stray quote.
  [[nodiscard]] std::shared_ptr<arrow::io::InputStream> open_rows() const {
    const auto stream = open();
    check(stream->Advance(static_cast<std::int64_t>(header_offset_)));
    using Bytes = std::shared_ptr<arrow::Buffer>;
    const auto watch =
        [quotes = QuoteWatch(delimiter_)](const Bytes& bytes) mutable -> arrow::Result<Bytes> {
      if (quotes.accepts(std::string_view(*bytes))) return bytes;
      return arrow::Status::Invalid(
          "row ", quotes.row(),
          " opens a quote that is never closed, or only by a stray one in a later row");
    };
    return std::make_shared<arrow::io::TransformInputStream>(stream, watch);
  }

  std::shared_ptr<arrow::csv::StreamingReader> start_reading() {
    auto reading = arrow::csv::ReadOptions::Defaults();
    reading.use_threads = false;
    reading.block_size = kLongestRow;
    reading.autogenerate_column_names = true;
    auto parsing = arrow::csv::ParseOptions::Defaults();
    parsing.delimiter = delimiter_;
    parsing.newlines_in_values = true;
    parsing.invalid_row_handler = [this](const arrow::csv::InvalidRow& row) {
      if (row.text.find_first_not_of(std::string{' ', '\t', delimiter_}) ==
          std::string_view::npos) {
        return arrow::csv::InvalidRowResult::Skip;
      }
      ragged_ = c10::str(
          "row ", row.number - 1, " has ", row.actual_columns, " cells, but the header has ",
          row.expected_columns, ". Check its quotes and delimiters, or remove it if it is a note: ",
          row.text.substr(0, std::min<std::size_t>(60, row.text.find_first_of("\r\n"))));
      return arrow::csv::InvalidRowResult::Error;
    };
    auto converting = arrow::csv::ConvertOptions::Defaults();
    for (std::size_t i = 0; i < names.size(); ++i)
      converting.column_types[c10::str('f', i)] = arrow::utf8();
    auto reader = explained(arrow::csv::StreamingReader::Make(
        arrow::io::default_io_context(), open_rows(), reading, parsing, converting));
    TORCH_CHECK_VALUE(reader->schema()->num_fields() == std::ssize(names),
                      "its header has stray quotes");
    return reader;
  }

  template <typename T>
  [[nodiscard]] T explained(arrow::Result<T> result) const {
    if (result.ok()) return std::move(result).ValueUnsafe();
    const auto& message = result.status().message();
    TORCH_CHECK_VALUE(ragged_.empty(), ragged_);
    TORCH_CHECK_VALUE(message.find("UTF8") == std::string::npos, kNotText);
    TORCH_CHECK_VALUE(message.find("straddl") == std::string::npos,
                      "a row is past the limit of 2 MiB, or a quote is never closed");
    return checked(std::move(result));
  }

  File file_;
  std::unique_ptr<arrow::util::Codec> gzip_;
  char delimiter_ = ',';
  std::size_t header_offset_ = 0;
  std::string ragged_;
};

}  // namespace

std::unique_ptr<Source> open_text(const File& file, const std::vector<std::string>& wanted,
                                  std::optional<char> decimal_mark) {
  return std::make_unique<TextSource>(file, wanted, decimal_mark);
}

}  // namespace boat::zoo::tables
