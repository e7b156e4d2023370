#include <boat/zoo/tables/export.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include <boat/zoo/train/json.h>
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

std::string doubling(char quote, std::string_view text) {
  std::string quoted{quote};
  for (const char byte : text) quoted.append(byte == quote ? 2 : 1, byte);
  return quoted + quote;
}

template <typename Items, typename Spell>
std::string joined(const Items& items, std::string_view separator, const Spell& spell) {
  return fmt::format("{}", fmt::join(items | std::views::transform(spell), separator));
}

/// Returns all conditions of a rule, or what is always true.
template <typename Spell>
std::string all_of(const Rule& rule, std::string_view conjunction, const Spell& spell) {
  return rule.conditions.empty() ? "1 = 1" : joined(rule.conditions, conjunction, spell);
}

const std::string& category(const Field& field, double value) {
  return field.categories.at(static_cast<std::size_t>(value));
}

const char* comparison(const Condition& condition) {
  return kComparisons.at(static_cast<int>(condition.test));
}

std::string sql_text(std::string_view text) { return doubling('\'', text); }

// NULL makes a comparison unknown, which is not true. No rule negates one, so that is as good as
// false.
std::string sql_condition(const Field& field, const Condition& condition) {
  const auto name = "cells." + doubling('"', field.name);
  if (condition.test == Test::Missing) return name + " IS NULL";
  if (condition.test == Test::Present) return name + " IS NOT NULL";
  const auto values = joined(condition.values, ", ", [&](double value) {
    return field.type == Type::Number ? number_text(value) : sql_text(category(field, value));
  });
  if (condition.is_bound()) return fmt::format("{} {} {}", name, comparison(condition), values);
  const bool in = condition.test == Test::In;
  if (condition.values.size() == 1) return fmt::format("{} {} {}", name, in ? "=" : "<>", values);
  return fmt::format("{} {} ({})", name, in ? "IN" : "NOT IN", values);
}

/// Reads a cell as a file's would be read, whatever type the database gave its column.
std::string sql_cell(const Field& field) {
  const auto name = doubling('"', field.name);
  const auto text_without = [&](std::string_view ends) {
    return fmt::format("TRIM(CAST(source.{} AS TEXT), ' \t{}')", name, ends);
  };
  if (field.type == Type::Category) {
    return fmt::format("    CASE WHEN {0} NOT IN ({1})\n      THEN {0} END AS {2}",
                       text_without(""), joined(missing_words(), ", ", sql_text), name);
  }
  // SQLite would cast any word to 0, so the cell must have digits and no word but infinity.
  return fmt::format(
      "    CASE WHEN {0} <> ''\n      AND {1} IN ('', 'Inf', 'Infinity')\n"
      "      THEN CAST(source.{2} AS DOUBLE PRECISION) END AS {2}",
      text_without("+-.eE"), text_without("+-.eE0123456789"), name);
}

bool is_alphanumeric(char byte) {
  return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') ||
         (byte >= 'A' && byte <= 'Z');
}

std::string c_word(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_alphanumeric), '_');
  return text;
}

/// Octal escapes, unlike hexadecimal ones, end by themselves. `?` could start a trigraph.
std::string c_text(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    literal += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

std::string c_number(double value) {
  const auto text = number_text(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

/// @param cell The row's member.
std::string c_condition(const Field& field, const Condition& condition, const std::string& cell,
                        const std::string& prefix) {
  const bool is_number = field.type == Type::Number;
  auto missing = is_number ? "isnan(" + cell + ")" : prefix + "_missing(" + cell + ")";
  if (condition.test == Test::Missing) return missing;
  if (condition.test == Test::Present) return '!' + missing;
  if (condition.is_bound()) {
    return fmt::format("{} {} {}", cell, comparison(condition), c_number(condition.values.at(0)));
  }
  const auto any = joined(condition.values, " || ", [&](double value) {
    if (is_number) return cell + " == " + c_number(value);
    return fmt::format("{}_is({}, {})", prefix, cell, c_text(category(field, value)));
  });
  if (condition.test == Test::NotIn) return fmt::format("!({} || {})", missing, any);
  return condition.values.size() == 1 ? any : '(' + any + ')';
}

constexpr std::string_view kHeader =
    R"(/* Rules exported by BOAT. Needs C99 or C++, and no -ffast-math. */
#ifndef BOAT_RULES_{prefix}_H
#define BOAT_RULES_{prefix}_H

#include <math.h>
#include <string.h>

/* A missing number is NAN, and a missing category is NULL. Text is UTF-8. */
struct {prefix}_row {{
{members}}};

/* The columns' names, in the order of the members above. */
static inline const char* {prefix}_column(int index) {{
  static const char* const names[] = {{{columns}NULL}};
  return names[index];
}}

static inline int {prefix}_is(const char* cell, const char* text) {{
  const size_t length = strlen(text);
  if (cell == NULL) return 0;
  cell += strspn(cell, " \t");
  return strncmp(cell, text, length) == 0 && cell[length + strspn(cell + length, " \t")] == '\0';
}}

static inline int {prefix}_missing(const char* cell) {{
  return cell == NULL || {missing};
}}

/* Returns the row's class. */
static inline const char* {prefix}_predict(const struct {prefix}_row* row) {{
  (void)row;
{rules}  return {fallback};
}}

#endif
)";

Json json_condition(const Field& field, const Condition& condition) {
  constexpr std::array kOthers{"in", "not in", "is missing", "is not missing"};
  Json json{{"column", field.name}};
  if (condition.is_bound()) {
    json.update({{"test", comparison(condition)}, {"value", condition.values.at(0)}});
    return json;
  }
  json["test"] = kOthers.at(static_cast<int>(condition.test) - static_cast<int>(Test::In));
  for (const double value : condition.values) {
    json["values"].push_back(field.type == Type::Number ? Json(value)
                                                        : Json(category(field, value)));
  }
  return json;
}

Json with_record(Json json, const std::optional<Record>& record) {
  if (record) json.update({{"covers", record->rows}, {"precision", record->precision}});
  return json;
}

}  // namespace

std::string to_sql(const Model& model, const std::string& table) {
  const auto answer = [&](auto label) { return sql_text(model.target.categories.at(label)); };
  const auto dot = table.find('.');
  const auto source = dot == std::string::npos ? doubling('"', table)
                                               : doubling('"', table.substr(0, dot)) + '.' +
                                                     doubling('"', table.substr(dot + 1));
  auto prediction = answer(model.default_class);
  if (!model.rules.empty()) {
    const auto cases = joined(model.deciding_order(), "", [&](auto index) {
      const auto& rule = model.rules[index];
      const auto test = all_of(rule, " AND ", [&](const Condition& condition) {
        return sql_condition(model.fields.at(condition.field), condition);
      });
      return fmt::format("    WHEN {} THEN {}\n", test, answer(rule.label));
    });
    auto cells = joined(model.used_fields(), ",\n",
                        [&](auto field) { return sql_cell(model.fields[field]); });
    if (!cells.empty()) cells = "  FROM (SELECT\n" + cells + "\n  ) AS cells\n";
    prediction =
        fmt::format("(\n  SELECT CASE\n{}    ELSE {}\n  END\n{})", cases, prediction, cells);
  }
  return fmt::format("SELECT source.*, {} AS prediction\nFROM {} AS source;\n", prediction, source);
}

std::string to_c(const Model& model, const std::string& name) {
  auto prefix = c_word(name);
  if (prefix.empty() || prefix.front() <= '9' || prefix.front() == '_') prefix.insert(0, "rules");
  std::vector<std::string> cells(model.fields.size());
  std::set<std::string> taken;
  std::string members;
  std::string columns;
  for (const auto index : model.used_fields()) {
    const auto& field = model.fields[index];
    const auto word = "in_" + c_word(field.name);  // No keyword or standard macro starts so.
    auto member = word;
    for (int number = 2; !taken.insert(member).second; ++number)
      member = fmt::format("{}_{}", word, number);
    members +=
        fmt::format("  {} {};\n", field.type == Type::Number ? "double" : "const char*", member);
    columns += c_text(field.name) + ", ";
    cells[index] = "row->" + member;
  }
  const auto answer = [&](auto label) { return c_text(model.target.categories.at(label)); };
  const auto rules = joined(model.deciding_order(), "", [&](auto index) {
    const auto& rule = model.rules[index];
    const auto test = all_of(rule, " && ", [&](const Condition& each) {
      return c_condition(model.fields.at(each.field), each, cells[each.field], prefix);
    });
    return fmt::format("  if ({}) return {};\n", rule.conditions.empty() ? "1" : test,
                       answer(rule.label));
  });
  const auto missing = joined(missing_words(), " ||\n         ", [&](auto word) {
    return fmt::format("{}_is(cell, {})", prefix, c_text(word));
  });
  using fmt::arg;
  return fmt::format(kHeader, arg("prefix", prefix),
                     arg("members", members.empty() ? "  char unused;\n" : members),
                     arg("columns", columns), arg("missing", missing), arg("rules", rules),
                     arg("fallback", answer(model.default_class)));
}

std::string to_json(const Model& model) {
  const auto& classes = model.target.categories;
  Json json{
      {"format", "boat table rules"},
      {"format_version", kFormatVersion},
      {"target", model.target.name},
      {"classes", classes},
      {"columns", Json::array()},
      {"preference", Json::array()},
      {"default", with_record({{"class", classes.at(model.default_class)}}, model.default_record)},
      {"rules", Json::array()}};
  for (const auto& [name, type, names] : model.fields) {
    json["columns"].push_back(
        {{"name", name}, {"type", type == Type::Number ? "number" : "category"}});
    if (type == Type::Category) json["columns"].back()["categories"] = names;
  }
  for (const auto label : model.preference) json["preference"].push_back(classes.at(label));
  for (const auto& rule : model.rules) {
    auto conditions = Json::array();
    for (const auto& each : rule.conditions)
      conditions.push_back(json_condition(model.fields.at(each.field), each));
    json["rules"].push_back(with_record(
        {{"class", classes.at(rule.label)}, {"conditions", conditions}, {"locked", rule.locked}},
        rule.record));
  }
  return zoo::to_text(json, 2) + '\n';
}

std::string csv_cell(std::string_view text) {
  const auto is_number = [&] {
    auto digits = std::string(text.substr(1));
    std::ranges::replace(digits, ',', '.');
    return (text[0] == '+' || text[0] == '-') && as_number(digits);
  };
  std::string cell(text);
  if (text.size() > 1 && text.find_first_of("=+-@\t\r\n") == 0 && !is_number()) cell.insert(0, "'");
  // A spreadsheet may also take semicolons or tabs to part the cells.
  return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : doubling('"', cell);
}

}  // namespace boat::zoo::tables
