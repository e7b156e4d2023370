#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>

#include <algorithm>

#include <boat/zoo/tables/detail/column_reader.h>
#include <boat/zoo/tables/detail/numerals.h>
#include <boat/zoo/tables/detail/spellings.h>
#include "layout.h"
#include "text_stream.h"

namespace boat::zoo::tables {
namespace {

constexpr std::int64_t kLongestRow = 2 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr const char* kStrayQuote =
    " opens a quote that is never closed, or only by a stray one in a later row";

bool is_utf8_text(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return bytes.find('\0') == std::string_view::npos && arrow::util::ValidateUTF8(bytes);
}

std::string row_name(std::int64_t row) { return row == 0 ? "the header" : c10::str("row ", row); }

/// The whole rows at the start of some text.
struct ParsedBlock {
  std::unique_ptr<arrow::csv::BlockParser> parser;
  std::string_view text;
  /// The parser leaves out rows of another width that have only delimiters. These are their places
  /// among all rows.
  std::vector<std::int64_t> blank_rows;
};

class TextSource final : public Source {
 public:
  TextSource(File file, const std::vector<std::string>& wanted, FileFormat format)
      : file_(std::move(file)), format_(std::move(format)) {
    TextStream stream(file_, format_.encoding);
    std::string head;
    const bool is_whole = !stream.append_to(head, kLongestRow);
    start_ = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    head.erase(0, start_);
    layout_ = find_layout(head, format_.header == false ? std::vector<std::string>() : wanted);
    const auto& rows = layout_.rows;
    if (rows.empty() || format_.header != false) {
      const auto header = std::string_view(head).substr(0, rows.empty() ? SIZE_MAX : rows[0].end);
      check_text(header, 0);
      TORCH_CHECK_VALUE(!rows.empty() || is_whole, "the header is past the limit of 2 MiB");
      TORCH_CHECK_VALUE(!rows.empty(), head.find('"') == std::string::npos
                                           ? "it is empty"
                                           : row_name(0) + kStrayQuote);
      names = rows[0].cells;
      for (const auto& name : names) std::ignore = check_quotes(name, header, 0);
      start_ += header.size();
    }
    for (auto i = names.size(); format_.header == false && i < layout_.width; ++i)
      names.push_back(c10::str("column", i + 1));
    names.resize(std::min(names.size(), layout_.width));
    suggest_mark();
    if (!stream.is_zipped() && rows.size() > 2) {
      constexpr double kMargin = 1.5;  // The first rows may be shorter than the rest.
      least_rows = static_cast<double>(checked(file_->GetSize())) * (rows.size() - 1) /
                   static_cast<double>(rows.back().end - rows[0].end) / kMargin;
    }
  }

  [[nodiscard]] bool lacks_header(const std::string& target) const override {
    return !format_.header && header_looks_like_data(layout_, target);
  }

  void scan(std::span<const int> columns, bool skips_blank_rows, const Visit& visit) override {
    TextStream stream(file_, format_.encoding);
    std::string text;
    bool has_more = stream.append_to(text, kLongestRow);
    text.erase(0, start_);
    rows_ = 0;
    while (has_more || !text.empty()) {
      // A carriage return waits for the line feed that may follow it.
      const auto block = std::string_view(text).substr(
          0, text.size() - (has_more && text.ends_with('\r') ? 1 : 0));
      const auto parsed = parse(block);
      const auto size = parsed.text.size();
      const auto rows = cells_of(parsed, columns, skips_blank_rows);
      rows_ += rows.count;
      if (rows.count > 0 && !visit(rows)) return;
      text.erase(0, size);
      TORCH_CHECK_VALUE(size > 0 || has_more, row_name(rows_ + 1), kStrayQuote);
      TORCH_CHECK_VALUE(size > 0 || std::ssize(text) < kLongestRow, row_name(rows_ + 1),
                        " is past the limit of 2 MiB, or opens a quote that is never closed");
      if (has_more && std::ssize(text) < kLongestRow)
        has_more = stream.append_to(text, kLongestRow);
    }
  }

 private:
  /// Other columns may hold lists or dates, so their marks count only where they agree with the
  /// custom: commas between semicolons, and points otherwise.
  void suggest_mark() {
    MarkEvidence evidence;
    for (const auto& [end, cells] : std::span(layout_.rows).subspan(1)) {
      for (const auto& cell : cells) evidence.add(cell);
    }
    if (evidence.mark() == (layout_.delimiter == ';' ? ',' : '.'))
      cell_options.likely_mark = evidence.mark();
    cell_options.doubts_points = layout_.delimiter != ',' || evidence.comma;
    cell_options.expects_points = !cell_options.doubts_points;
  }

  void check_text(std::string_view bytes, std::int64_t row) const {
    if (is_utf8_text(bytes)) return;
    TORCH_CHECK_VALUE(format_.encoding.empty(), row_name(row), " is not ", format_.encoding,
                      " text. Try another --encoding.");
    C10_THROW_ERROR(ValueError, row_name(row) +
                                    " is not UTF-8 text. Save the file as UTF-8, or name its "
                                    "encoding with --encoding, such as windows-1252 or UTF-16.");
  }

  /// Arrow lets a stray quote swallow the rows up to the next one. The cell then spans lines, and
  /// either is not in the text as a well-quoted cell would be, or lies between two ditto marks.
  /// Returns the text after the cell.
  [[nodiscard]] std::string_view check_quotes(std::string_view cell, std::string_view text,
                                              std::int64_t row) const {
    if (cell.find_first_of("\r\n") == std::string_view::npos) return text;
    const auto ends_a_cell = [&](char byte) {
      return byte == layout_.delimiter || byte == '\n' || byte == '\r';
    };
    const bool are_dittos = ends_a_cell(cell.front()) && ends_a_cell(cell.back()) &&
                            cell.find(layout_.delimiter) != std::string_view::npos;
    const auto quoted = quoted_with('"', trimmed(cell));
    const auto at = text.find(std::string_view(quoted).substr(1, quoted.size() - 2));
    TORCH_CHECK_VALUE(at != std::string_view::npos && !are_dittos, row_name(row), kStrayQuote);
    return text.substr(at + quoted.size() - 2);
  }

  [[nodiscard]] ParsedBlock parse(std::string_view text) const {
    auto options = parse_options(layout_.delimiter);
    options.ignore_empty_lines = layout_.width > 1;  // Else one is a row whose cell is missing.
    std::optional<arrow::csv::InvalidRow> ragged;
    std::int64_t skipped = 0;  // Lines of spaces, which are no rows.
    std::vector<std::int64_t> blank_rows;
    options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      if (row.text.find_first_not_of(std::string{' ', '\t', layout_.delimiter}) ==
          std::string_view::npos) {
        if (row.actual_columns == 1) ++skipped;
        if (row.actual_columns > 1) blank_rows.push_back(row.number - skipped - rows_ - 1);
        return arrow::csv::InvalidRowResult::Skip;
      }
      ragged.emplace(row);
      return arrow::csv::InvalidRowResult::Error;
    };
    auto parser = std::make_unique<arrow::csv::BlockParser>(options, layout_.width, rows_ + 1);
    std::uint32_t size = 0;
    const auto status = parser->Parse(text, &size);
    if (ragged) {
      const auto row = ragged->number - skipped;
      check_text(ragged->text, row);
      const auto line = ragged->text.substr(0, ragged->text.find_first_of("\r\n"));
      TORCH_CHECK_VALUE(line.size() == ragged->text.size() ||
                            std::ranges::count(line, '"') % 2 == 0 ||
                            std::ranges::count(ragged->text, '"') % 2 == 0,
                        row_name(row), kStrayQuote);
      refuse_width(row, ragged->actual_columns, line);
    }
    check(status);
    return {std::move(parser), text.substr(0, size), std::move(blank_rows)};
  }

  [[noreturn]] void refuse_width(std::int64_t row, std::int64_t cells,
                                 std::string_view text) const {
    const auto* others = format_.header != false && names.size() == layout_.width
                             ? "the header has "
                             : "most rows have ";
    C10_THROW_ERROR(
        ValueError,
        c10::str(
            "row ", row, " has ", cells, " cells, but ",
            std::cmp_equal(cells, layout_.width) ? c10::str("the header has ", names.size())
                                                 : c10::str(others, layout_.width),
            ". Check its quotes and delimiters, or remove it if it is a note: ", excerpt(text)));
  }

  /// Checks a block, and returns some of its columns.
  [[nodiscard]] Rows cells_of(const ParsedBlock& block, std::span<const int> columns,
                              bool skips_blank_rows) const {
    const auto text = block.text;
    const auto count = block.parser->num_rows() + std::ssize(block.blank_rows);
    const auto for_each_cell = [&](std::size_t column, const auto& take) {
      std::int64_t row = 0;
      auto blank = block.blank_rows.begin();
      const auto take_blanks = [&] {
        for (; blank != block.blank_rows.end() && *blank == row; ++blank) take("", row++, false);
      };
      take_blanks();
      check(block.parser->VisitColumn(
          column, [&](const std::uint8_t* cell, std::uint32_t size, bool quoted) {
            take(std::string_view(reinterpret_cast<const char*>(cell), size), row++, quoted);
            take_blanks();
            return arrow::Status::OK();
          }));
    };
    const bool has_quotes = text.find('"') != std::string_view::npos;
    const bool is_text = is_utf8_text(text);
    std::int64_t first_not_text = count;
    std::vector<char> is_kept(count, skips_blank_rows ? 0 : 1);
    for (std::size_t column = 0; column < layout_.width; ++column) {
      if (is_text && !has_quotes && column < names.size() && std::ranges::count(is_kept, 0) == 0)
        continue;
      auto rest = text;
      for_each_cell(column, [&](std::string_view cell, std::int64_t row, bool quoted) {
        if (quoted) rest = check_quotes(cell, rest, rows_ + row + 1);
        if (!is_text && !is_utf8_text(cell)) first_not_text = std::min(first_not_text, row);
        if (trimmed(cell).empty()) return;
        is_kept[row] = 1;
        if (column >= names.size()) refuse_width(rows_ + row + 1, std::ssize(names) + 1, cell);
      });
    }
    if (!is_text) check_text(text, rows_ + first_not_text + 1);

    Rows rows{std::ranges::count(is_kept, 1)};
    for (const int column : columns) {
      auto& cells = rows.columns.emplace_back();
      cells.reserve(rows.count);
      for_each_cell(column, [&](std::string_view cell, std::int64_t row, bool) {
        if (is_kept[row] != 0) cells.push_back(unpadded(cell));
      });
    }
    return rows;
  }

  File file_;
  FileFormat format_;
  Layout layout_;
  std::size_t start_ = 0;  ///< The offset of the first row below the header.
  std::int64_t rows_ = 0;  ///< Those that the scan has passed on.
};

}  // namespace

std::unique_ptr<Source> open_text(const File& file, const std::vector<std::string>& wanted,
                                  const FileFormat& format) {
  return std::make_unique<TextSource>(file, wanted, format);
}

}  // namespace boat::zoo::tables
