#include <boat/zoo/tables/table.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <boat/modules/detail/rule_syntax.h>
#include "category_coder.h"

namespace boat::zoo::tables {

std::string Column::text(std::int64_t row) const {
  const double value = values.at(row);
  if (std::isnan(value)) return "";
  return type == Type::Number ? number_text(value) : categories.at(static_cast<std::size_t>(value));
}

Column numbers(std::string name, std::vector<double> values) {
  return {{std::move(name), Type::Number}, std::move(values)};
}

Column categories(std::string name, const std::vector<std::string>& cells) {
  Column column{{std::move(name), Type::Category}};
  CategoryCoder coder;
  for (const auto& cell : cells) column.values.push_back(coder.code(trimmed(cell)));
  coder.finish(column);
  return column;
}

std::int64_t Table::rows() const {
  if (columns.empty()) return 0;
  const auto& first = columns.front();
  for (const auto& column : columns) {
    TORCH_CHECK_VALUE(column.values.size() == first.values.size(), "the column '", column.name,
                      "' has ", column.values.size(), " rows, but '", first.name, "' has ",
                      first.values.size());
  }
  return std::ssize(first.values);
}

const Column& Table::operator[](const std::string& name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  if (found != columns.end()) return *found;
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  C10_THROW_ERROR(ValueError, c10::str("the table has no column '", name, "'.",
                                       modules::syntax::suggestion(name, names)));
}

Table Table::select(std::span<const std::int64_t> indices) const {
  Table part;
  for (const auto& column : columns) {
    auto& values = part.columns.emplace_back(Column{static_cast<const Field&>(column)}).values;
    values.reserve(indices.size());
    for (const auto row : indices) values.push_back(column.values.at(row));
  }
  return part;
}

std::span<const std::string_view> missing_words() {
  static constexpr std::array<std::string_view, 10> kWords{"",    "?",   "NA",   "N/A",  "n/a",
                                                           "NaN", "nan", "NULL", "null", "#N/A"};
  return kWords;
}

bool is_missing(std::string_view cell) {
  return cell.size() <= 4 && std::ranges::count(missing_words(), cell) > 0;
}

std::string_view trimmed(std::string_view cell) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t'; };
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

std::string number_text(double value) {
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-5 && std::abs(value) < 1e15);
  std::array<char, 32> digits{};
  const auto result =
      std::to_chars(digits.begin(), digits.end(), value + 0.0,  // Not -0.
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  std::string text(digits.begin(), result.ptr);
  std::erase(text, '+');
  return text;
}

}  // namespace boat::zoo::tables
