#include <boat/zoo/tables/table.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <boat/detail/names.h>
#include <boat/zoo/tables/detail/dates.h>

namespace boat::zoo::tables {
namespace {

constexpr std::array<std::string_view, 5> kTypeNames{"number", "category", "boolean", "date",
                                                     "time"};

}  // namespace

std::string_view type_name(Type type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

Type parse_type(std::string_view name) {
  return detail::parse_enum<Type>("type", name, kTypeNames);
}

std::string Field::text_of(double value) const {
  if (std::isnan(value)) return "";
  switch (type) {
    case Type::Category:
      return categories.at(static_cast<std::size_t>(value));
    case Type::Boolean:
      return value == 0 ? "false" : "true";
    case Type::Date:
      return date_text(value);
    case Type::Time:
      return time_text(value);
    case Type::Number:
      break;
  }
  return number_text(value);
}

Column numbers(std::string name, std::vector<double> values) {
  return {{std::move(name), Type::Number}, std::move(values)};
}

Column categories(const std::string& name, const std::vector<std::string>& cells) {
  std::vector<std::string_view> views(cells.size());
  std::ranges::transform(cells, views.begin(), trimmed);
  return infer_column(name, views, {}, Type::Category).column;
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
                                       detail::suggestion(name, names)));
}

Table Table::select(std::span<const std::int64_t> indices) const {
  Table part;
  for (const auto& column : columns) {
    auto& copy = part.columns.emplace_back(Column{static_cast<const Field&>(column)});
    copy.values.reserve(indices.size());
    for (const auto row : indices) copy.values.push_back(column.values.at(row));
    if (column.written.codes.size() != column.values.size()) continue;
    copy.written.distinct = column.written.distinct;
    for (const auto row : indices) copy.written.codes.push_back(column.written.codes[row]);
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
