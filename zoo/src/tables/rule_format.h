#pragma once

#include <array>
#include <charconv>

#include <boat/zoo/tables/model.h>

/// What the printer and the parser of a table's rule files must agree on.
namespace boat::zoo::tables {

inline constexpr int kFormatVersion = 1;

/// The spellings of the first four Tests.
inline constexpr std::array kComparisons{">", ">=", "<", "<="};

/// Returns a finite number if the whole text is one.
inline std::optional<double> as_number(std::string_view text) {
  double value = 0;
  const auto* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Returns the comment that gives a record. It ends in a hash of what the record is about, by which
/// the parser sees that a rule has been edited since.
std::string record_comment(const Record& record, const std::string& subject);

/// Returns a class's name as a rule file spells it.
std::string class_text(const Model& model, std::int64_t label);

}  // namespace boat::zoo::tables
