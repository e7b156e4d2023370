#include "quotes.h"

#include <algorithm>

namespace boat::zoo::tables {

bool QuoteWatch::closes_well(char next) const {
  const bool are_ditto_marks = has_delimiter_ && ends_a_cell(first_) && ends_a_cell(last_);
  return !has_line_break_ || (ends_a_cell(next) && !are_ditto_marks);
}

void QuoteWatch::take_quoted(char byte) {
  state_ = State::Quoted;
  if (first_ == 0) first_ = byte;
  last_ = byte;
  has_line_break_ = has_line_break_ || byte == '\n' || byte == '\r';
  has_delimiter_ = has_delimiter_ || byte == delimiter_;
}

void QuoteWatch::take_unquoted(char byte) {
  if (byte == '"' && state_ == State::CellStart) {
    state_ = State::Quoted;
    first_ = last_ = 0;
    has_line_break_ = has_delimiter_ = false;
  } else {
    state_ = ends_a_cell(byte) ? State::CellStart : State::Plain;
  }
  if (byte != '\n' && byte != '\r') {
    row_has_text_ = row_has_text_ || (byte != delimiter_ && byte != ' ');
  } else if (row_has_text_) {
    row_has_text_ = false;
    ++row_;
  }
}

bool QuoteWatch::take(char byte) {
  if (state_ == State::Quoted && byte == '"') {
    state_ = State::AfterQuote;
  } else if (state_ == State::Quoted || (state_ == State::AfterQuote && byte == '"')) {
    take_quoted(byte);
  } else if (state_ != State::AfterQuote || byte != ' ') {  // After padding, what follows decides.
    if (state_ == State::AfterQuote && !closes_well(byte)) return false;
    take_unquoted(byte);
  }
  return true;
}

bool QuoteWatch::accepts(std::string_view bytes) {
  if (bytes.empty()) return state_ != State::Quoted && take('\n');
  return std::ranges::all_of(bytes, [this](char byte) { return take(byte); });
}

}  // namespace boat::zoo::tables
