#pragma once

#include <cstdint>
#include <string_view>

namespace boat::zoo::tables {

/// Follows a file's quotes. Arrow lets a stray one swallow the rows up to the next, or to the end.
class QuoteWatch {
 public:
  explicit QuoteWatch(char delimiter) : delimiter_(delimiter) {}

  /// Takes the next bytes, or none at the end. Returns false once a quote has proved stray.
  bool accepts(std::string_view bytes);

  /// Returns the row in which the last quote was opened, counted from the header as 0.
  [[nodiscard]] std::int64_t row() const { return row_; }

 private:
  enum class State : std::uint8_t { CellStart, Plain, Quoted, AfterQuote };

  [[nodiscard]] bool ends_a_cell(char byte) const {
    return byte == delimiter_ || byte == '\n' || byte == '\r';
  }
  [[nodiscard]] bool closes_well(char next) const;
  bool take(char byte);
  void take_quoted(char byte);
  void take_unquoted(char byte);

  char delimiter_;
  State state_ = State::CellStart;
  std::int64_t row_ = 0;
  bool row_has_text_ = false;

  // Of the text in quotes.
  char first_ = 0;
  char last_ = 0;
  bool has_line_break_ = false;
  bool has_delimiter_ = false;
};

}  // namespace boat::zoo::tables
