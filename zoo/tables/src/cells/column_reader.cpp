#include <boat/zoo/tables/detail/column_reader.h>

#include <algorithm>

#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/detail/dates.h>
#include <boat/zoo/tables/detail/numerals.h>
#include <boat/zoo/tables/detail/spellings.h>

namespace boat::zoo::tables {

std::string_view excerpt(std::string_view text) {
  auto end = std::min<std::size_t>(text.size(), 60);
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;  // Not within a character.
  return text.substr(0, end);
}

std::string place_of(std::int64_t row, const std::string& column, std::string_view cell) {
  return c10::str("row ", row + 1, ", column '", column, "': '", excerpt(cell), "' ");
}

class ColumnReader::State {
 public:
  State(const Field& field, CellOptions options)
      : field_{.name = field.name, .type = field.type, .exact = field.exact},
        options_(std::move(options)),
        numerals_(field, options_),
        dates_(field, options_) {
    TORCH_CHECK_VALUE(options_.decimal_mark.value_or('.') == '.' || options_.decimal_mark == ',',
                      "the decimal mark must be a point or a comma");
    TORCH_CHECK_VALUE(options_.date_order.value_or(Notation::DayFirst) >= Notation::DayFirst,
                      "the order of dates must be DayFirst, MonthFirst or YearFirst");
  }

  ColumnReading read(Cells cells) {
    ColumnReading reading{{field_}};
    if (field_.type == Type::Category) {
      reading.column = distinct_categories(field_.name, *encode(cells));
    } else if (field_.type == Type::Number) {
      read_numbers(cells, reading);
    } else {
      read_distinct(cells, reading);
    }
    rows_ += std::ssize(cells);
    return reading;
  }

 private:
  [[noreturn]] void refuse(std::int64_t row, std::string_view cell, const std::string& why) const {
    C10_THROW_ERROR(ValueError, place_of(rows_ + row, field_.name, cell) + why + '.');
  }

  void read_numbers(Cells cells, ColumnReading& reading) {
    using modules::syntax::spells;
    numerals_.look_at(cells);
    auto& values = reading.column.values;
    values.reserve(cells.size());
    for (const auto cell : cells) {
      if (const auto value = cell.empty() ? kMissing : numerals_.read(cell)) {
        values.push_back(*value);
      } else if (spells(cell, "true") || spells(cell, "false")) {
        values.push_back(spells(cell, "true") ? 1 : 0);
      } else {
        if (!is_placeholder(cell)) {
          const auto trouble = numerals_.trouble_with(cell);
          if (!trouble.empty()) refuse(std::ssize(values), cell, trouble);
          if (numerals_.has_misplaced_separators(cell))
            refuse(std::ssize(values), cell,
                   "has separators in odd places. Save it as a plain number");
          ++reading.unreadable;
        }
        values.push_back(kMissing);
      }
    }
    reading.column.notation = numerals_.notation();
  }

  /// Booleans, dates and times repeat, so each text is read once.
  void read_distinct(Cells cells, ColumnReading& reading) {
    auto texts = *encode(cells);
    std::vector<DateCell> dates;
    if (field_.type == Type::Date) {
      dates = {texts.distinct.begin(), texts.distinct.end()};
      dates_.look_at(dates);
    }
    std::vector<std::optional<double>> values;
    for (const auto& text : texts.distinct) {
      auto& value = values.emplace_back();
      if (is_placeholder(text)) {
        value = kMissing;
      } else if (field_.type == Type::Boolean) {
        value = read_truth(text);
      } else if (field_.type == Type::Time) {
        value = read_time(text);
      } else if (const auto& date = dates[values.size() - 1]; date.is_date()) {
        value = dates_.read(date);
        if (!value) refuse(std::ranges::find(cells, text) - cells.begin(), text, dates_.trouble());
      }
    }
    reading.column.values.reserve(cells.size());
    for (const auto code : texts.codes) {
      reading.column.values.push_back(values[code].value_or(kMissing));
      if (!values[code]) ++reading.unreadable;
    }
    reading.column.notation = dates_.notation();
    reading.column.written = std::move(texts);
  }

  Field field_;
  CellOptions options_;
  Numerals numerals_;
  Dates dates_;
  std::int64_t rows_ = 0;
};

ColumnReader::ColumnReader(const Field& field, const CellOptions& options)
    : state_(std::make_unique<State>(field, options)) {}
ColumnReader::ColumnReader(ColumnReader&&) noexcept = default;
ColumnReader& ColumnReader::operator=(ColumnReader&&) noexcept = default;
ColumnReader::~ColumnReader() = default;

ColumnReading ColumnReader::read(Cells cells) { return state_->read(cells); }

std::optional<Column> read_again(const Column& column, const Field& field) {
  const bool needs_spellings = field.type == Type::Category && field.exact && !column.exact;
  if (column.type == field.type && (!needs_spellings || column.written.codes.empty()))
    return std::nullopt;
  std::vector<std::string> printed;
  std::vector<std::string_view> cells;
  if (column.written.codes.size() == column.values.size()) {
    for (const auto code : column.written.codes)
      cells.emplace_back(column.written.distinct.at(code));
  } else {
    for (const double value : column.values) printed.push_back(column.text_of(value));
    cells.assign(printed.begin(), printed.end());
  }
  auto reading = ColumnReader(field, {}).read(cells);
  TORCH_CHECK_VALUE(reading.unreadable == 0, "the column '", field.name, "' has the type ",
                    type_name(column.type), ", but the rules need the type ",
                    type_name(field.type));
  return std::move(reading.column);
}

}  // namespace boat::zoo::tables
