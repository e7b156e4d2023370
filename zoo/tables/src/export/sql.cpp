#include <boat/zoo/tables/export.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <set>

#include <boat/detail/names.h>
#include <boat/zoo/tables/detail/dates.h>
#include <boat/zoo/tables/detail/numerals.h>
#include "common.h"
#include "sql_cells.h"

namespace boat::zoo::tables {
namespace {

std::string sql_text(std::string_view text) { return quoted_with('\'', text); }

std::string ascii_lower(std::string text) {
  std::ranges::transform(text, text.begin(), [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  });
  return text;
}

/// Returns the literals that a cell with this value may equal.
std::vector<std::string> sql_values(const Field& field, double value) {
  if (field.type == Type::Number || field.type == Type::Boolean) return {sql_number(value)};
  if (field.type != Type::Category)
    return {fmt::format("{} /* {} */", sql_number(value), field.text_of(value))};
  auto texts = spellings_of(field, value);
  for (auto& text : texts) {
    // The database lowers the letters beyond ASCII that it knows, as it does the cell's.
    if (!field.exact) text = ascii_lower(text);
    text = field.exact || is_ascii(text) ? sql_text(text) : "LOWER(" + sql_text(text) + ')';
  }
  return texts;
}

/// Returns the name under which a column's value is read. SQLite would drop the name `true`.
std::string cell_name(const Field& field) {
  const auto lower = ascii_lower(field.name);
  return quoted_with('"', lower == "true" || lower == "false" ? ' ' + field.name : field.name);
}

// NULL makes a comparison unknown, which is not true. No rule negates one, so that is as good as
// false.
std::string sql_condition(const Field& field, const Condition& condition) {
  const auto name = "cells." + cell_name(field);
  if (condition.test == Test::Missing) return name + " IS NULL";
  if (condition.test == Test::Present) return name + " IS NOT NULL";
  std::vector<std::string> values;
  for (const double value : condition.values) {
    for (auto& text : sql_values(field, value)) {
      if (field.spellings.empty() || std::ranges::count(values, text) == 0)
        values.push_back(std::move(text));
    }
  }
  if (condition.is_bound())
    return fmt::format("{} {} {}", name, comparison(condition), values.at(0));
  const bool in = condition.test == Test::In;
  if (values.size() == 1) return fmt::format("{} {} {}", name, in ? "=" : "<>", values[0]);
  return fmt::format("{} {} ({})", name, in ? "IN" : "NOT IN", fmt::join(values, ", "));
}

/// Returns how often each name of the model's columns occurs, if case is ignored.
std::multiset<std::string> lower_names(const Model& model) {
  std::multiset names{ascii_lower(model.target.name)};
  for (const auto& field : model.fields) names.insert(ascii_lower(field.name));
  return names;
}

std::string prediction_name(const Model& model) {
  std::string name = "prediction";
  for (const auto names = lower_names(model); names.contains(name);) name += '_';
  return name;
}

void check_names(const Model& model, Dialect dialect) {
  const auto names = lower_names(model);
  for (const auto index : model.used_fields()) {
    const auto& name = model.fields[index].name;
    TORCH_CHECK_VALUE(dialect == Dialect::PostgreSql || names.count(ascii_lower(name)) == 1,
                      "the name of the column '", name,
                      "' differs from another's only in case, so SQLite and DuckDB could read the "
                      "wrong one. Rename it, or pass --dialect postgresql.");
  }
}

/// Returns whether a database that types a column would lose this category's spelling.
bool is_lost_by_typing(const Field& field, const std::string& category) {
  const auto key = category_key(category);
  if (const auto number = read_plain(category)) {
    return key != number_text(*number) || key.size() > 15 ||
           (std::abs(*number) < 1e-4 && *number != 0);
  }
  const bool is_folded_word = !field.exact && category.size() > 1;
  return (read_truth(category) && !is_folded_word) || key == "on" || key == "off" ||
         key.starts_with("0x") || key.starts_with("0b") || DateCell(category).is_typical ||
         read_time(category);
}

}  // namespace

Dialect parse_dialect(std::string_view name) {
  TORCH_CHECK_VALUE(name != "mysql" && name != "mariadb", "the dialect '", name,
                    "' is not supported");
  return detail::parse_enum<Dialect>("dialect", name,
                                     std::array{"portable", "sqlite", "duckdb", "postgresql"});
}

std::vector<std::string> sql_notes(const Model& model) {
  std::vector<std::string> notes;
  for (const auto index : model.used_fields()) {
    const auto& field = model.fields[index];
    const auto code = std::ranges::find_if(
        field.categories, [&](const auto& category) { return is_lost_by_typing(field, category); });
    if (code != field.categories.end()) {
      notes.push_back(fmt::format(
          "Import the column '{}' as text: it holds codes such as '{}', whose spelling a database "
          "loses if it gives them a type.",
          field.name, *code));
    }
    if (auto note = note_on_letters(model, index, "a database")) notes.push_back(std::move(*note));
    if (field.notation > Notation::ThousandsCommas) {
      notes.push_back(fmt::format(
          "Import the column '{}' as text, which is read like {} as in training. A database that "
          "guesses its type may read it otherwise.",
          field.name, kNotationExamples.at(static_cast<int>(field.notation))));
    }
  }
  if (const auto name = prediction_name(model); name != "prediction")
    notes.push_back(
        fmt::format("The table has a column 'prediction', so the answer is in '{}'.", name));
  return notes;
}

std::string to_sql(const Model& model, const std::string& table, Dialect dialect) {
  check_names(model, dialect);
  const auto answer = [&](auto label) { return sql_text(model.target.categories.at(label)); };
  const auto dot = table.find('.');
  const auto source = dot == std::string::npos ? quoted_with('"', table)
                                               : quoted_with('"', table.substr(0, dot)) + '.' +
                                                     quoted_with('"', table.substr(dot + 1));
  auto prediction = answer(model.default_class);
  if (!model.rules.empty()) {
    const auto cases = joined(model.deciding_order(), "", [&](auto index) {
      const auto& rule = model.rules[index];
      const auto test = joined(rule.conditions, " AND ", [&](const Condition& condition) {
        return sql_condition(model.fields.at(condition.field), condition);
      });
      return fmt::format("    WHEN {} THEN {}\n", test.empty() ? "1 = 1" : test,
                         answer(rule.label));
    });
    auto cells = joined(model.used_fields(), ",\n", [&](auto field) {
      return fmt::format("    {} AS {}", sql_cell(model, field, dialect),
                         cell_name(model.fields[field]));
    });
    if (!cells.empty()) {
      cells =
          "  /* The rest reads the cells as BOAT does, whether they are typed or text. */\n"
          "  FROM (SELECT DISTINCT\n" +
          cells + "\n  ) AS cells\n";
    }
    prediction =
        fmt::format("(\n  SELECT CASE\n{}    ELSE {}\n  END\n{})", cases, prediction, cells);
  }
  // A line break in a name must not end its comment.
  const auto comments = joined(sql_notes(model), "", [](std::string note) {
    std::ranges::replace_if(note, [](unsigned char byte) { return byte < ' '; }, ' ');
    return "  -- " + note + '\n';
  });
  return fmt::format("SELECT\n{}  source.*, {} AS {}\nFROM {} AS source;\n", comments, prediction,
                     prediction_name(model), source);
}

}  // namespace boat::zoo::tables
