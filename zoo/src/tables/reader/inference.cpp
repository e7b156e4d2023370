#include "inference.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <regex>

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kFewValues = 12;  ///< More numbers than this are not a list of levels.
constexpr std::size_t kFewWords = 3;
constexpr std::size_t kMostLabels = 30;  ///< Of numbers.
constexpr std::int64_t kLeastRowsToJudge = 20;

bool is_nearly_all(std::int64_t part, std::int64_t whole) { return 20 * part >= 19 * whole; }

}  // namespace

void Profile::add(std::string_view cell, std::int64_t row, const Numerals& numerals) {
  if (is_missing(cell)) return;
  if (const auto value = numerals.read(cell)) {
    if (std::isnan(*value)) return;
    ++numbers_;
    has_fractions_ = has_fractions_ || *value != std::floor(*value);
    if (values_.size() <= kMostLabels) values_.insert(*value);
    return;
  }
  if (others_++ == 0) {
    first_other_ = cell.substr(0, 40);
    first_other_row_ = row;
  }
  if (words_.size() <= kFewWords) words_.emplace(cell);
  has_words_ = has_words_ || Numerals::trouble_with(cell) == nullptr;
}

Type Profile::type(const std::string& name) const {
  if (others_ == 0) return Type::Number;
  const auto place =
      c10::str("row ", first_other_row_, ", column '", name, "': '", first_other_, "' ");
  const auto* trouble = has_words_ ? nullptr : Numerals::trouble_with(first_other_);
  TORCH_CHECK_VALUE(trouble == nullptr, place, trouble,
                    ", or keep the column as text with --type '", name, "=category'.");
  const bool has_a_stray = others_ <= 2 && numbers_ >= kLeastRowsToJudge;
  const bool are_levels =
      values_.size() <= kFewValues && !has_fractions_ && !has_a_stray;  // 1, 2, more
  const bool has_placeholders = values_.size() > kFewValues && words_.size() <= kFewWords;
  TORCH_CHECK_VALUE(are_levels || (numbers_ < 4 * others_ && !has_placeholders), place,
                    "is not a number, though ", numbers_, " of the column's ", numbers_ + others_,
                    " values are. With --type '", name,
                    "=number' such cells count as missing; with '", name,
                    "=category' all are text.");
  return Type::Category;
}

void Profile::check_is_discrete(const std::string& name) const {
  const auto distinct = values_.size();
  const bool hardly_repeats = distinct > 3 && 2 * static_cast<std::int64_t>(distinct) > numbers_;
  const bool is_continuous =
      distinct > kMostLabels || (has_fractions_ && (distinct > kFewValues || hardly_repeats));
  TORCH_CHECK_VALUE(
      !is_continuous || has_words_, "the target '", name,
      "' looks continuous, and rules predict classes. Bin it first or, if its numbers are "
      "classes, pass --type '",
      name, "=category'.");
}

bool is_identifier(const Column& column) {
  const auto is_known = [](double value) { return !std::isnan(value); };
  const auto known = std::ranges::count_if(column.values, is_known);
  if (known < kLeastRowsToJudge) return false;
  if (column.type == Type::Category) return is_nearly_all(std::ssize(column.categories), known);

  // Whole numbers that never repeat may be a measurement, so it takes a name or a plain count.
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (!std::ranges::all_of(column.values, is_whole)) return false;
  const auto breaks_count = [](double a, double b) { return b != a + 1; };
  static const std::regex names(
      R"((.*[^A-Za-z])?(id|Id|ID|index|Index|key)|.*[a-z](Id|ID)|Unnamed: 0|__index_level_0__)");
  const bool counts_rows =
      (column.values.front() == 0 || column.values.front() == 1) &&
      std::ranges::adjacent_find(column.values, breaks_count) == column.values.end();
  if (counts_rows || column.name.size() > 100 || !std::regex_match(column.name, names))
    return counts_rows;
  auto sorted = column.values;
  std::ranges::sort(sorted);
  return is_nearly_all(std::ranges::unique(sorted).begin() - sorted.begin(), known);
}

bool is_surely_identifier(std::int64_t distinct, std::int64_t rows) {
  return distinct >= 100'000 && is_nearly_all(distinct, rows);
}

}  // namespace boat::zoo::tables
