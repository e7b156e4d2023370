#include <boat/zoo/tables/export.h>

#include <algorithm>
#include <functional>
#include <set>

#include "common.h"
#include "tested_values.h"

namespace boat::zoo::tables {
namespace {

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

const char* c_type(Type type) {
  if (type == Type::Category) return "const char*";
  return type == Type::Boolean ? "int" : "double";
}

/// Returns the test that a cell has one value.
std::string c_equals(const Field& field, double value, const std::string& cell,
                     const std::string& prefix) {
  if (field.type == Type::Boolean) return cell + (value == 0 ? " == 0" : " > 0");
  if (field.type != Type::Category) return cell + " == " + c_number(value);
  return joined(spellings_of(field, value), " || ", [&](const auto& text) {
    return fmt::format("{}_{}({}, {})", prefix, field.exact ? "is" : "spells", cell, c_text(text));
  });
}

/// @param cell The expression for the row's value.
std::string c_condition(const Field& field, const Condition& condition, const std::string& cell,
                        const std::string& prefix) {
  auto missing = "isnan(" + cell + ")";
  if (field.type == Type::Category) missing = prefix + "_missing(" + cell + ")";
  if (field.type == Type::Boolean) missing = '(' + cell + " < 0)";
  if (condition.test == Test::Missing) return missing;
  if (condition.test == Test::Present) return '!' + missing;
  if (condition.is_bound()) {
    const double bound = condition.values.at(0);
    return fmt::format("{} {} {}{}", cell, comparison(condition), c_number(bound),
                       field.type == Type::Number ? "" : " /* " + field.text_of(bound) + " */");
  }
  const auto any = joined(condition.values, " || ",
                          [&](double value) { return c_equals(field, value, cell, prefix); });
  if (condition.test == Test::NotIn) return fmt::format("!({} || {})", missing, any);
  return any.find(" || ") == std::string::npos ? any : '(' + any + ')';
}

/// Returns the expression for a member's value as the rules test it, if that differs from it.
std::optional<std::string> c_tested_value(const Model& model, std::int64_t field,
                                          const std::string& member, const std::string& prefix) {
  const auto type = model.fields[field].type;
  if (type == Type::Date || type == Type::Time) return prefix + "_whole(" + member + ")";
  const auto floats = floats_near_thresholds(model, field);
  if (floats.empty()) return std::nullopt;
  return "/* A widened float stands for its decimal. */\n      " +
         joined(floats, "",
                [&](const auto& entry) {
                  return fmt::format("{} == {} ? {} :\n      ", member, c_number(entry.first),
                                     c_number(entry.second));
                }) +
         member;
}

constexpr std::string_view kHeader =
    R"(/* Rules exported by BOAT. Needs C99 or C++, and no -ffast-math. */
#ifndef BOAT_RULES_{prefix}_H
#define BOAT_RULES_{prefix}_H

#include <math.h>
#include <string.h>

/* A Boolean is 1 or 0, or -1 if it is missing. A category is UTF-8 text, or NULL. A date is the
   seconds since 1970 in UTC, as from {prefix}_date, and a time the seconds since midnight.
   Those and numbers are NAN if they are missing. */
struct {prefix}_row {{
{members}}};

/* The columns' names, in the order of the members above. */
static inline const char* {prefix}_column(int index) {{
  static const char* const names[] = {{{columns}NULL}};
  return names[index];
}}

/* Returns the start of a day. Months and days count from 1. */
static inline double {prefix}_date(int year, int month, int day) {{
  const int y = year - (month < 3); /* Years start in March, so that a leap day ends one. */
  return 86400.0 * (365 * y + y / 4 - y / 100 + y / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 719469);
}}

static inline double {prefix}_whole(double seconds) {{
  const double whole = seconds > -1e15 && seconds < 1e15 ? (double)(long long)seconds : seconds;
  return whole > seconds ? whole - 1 : whole;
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

static inline int {prefix}_lower(char byte) {{ return byte >= 'A' && byte <= 'Z' ? byte + 32 : byte; }}

/* Matches ASCII letters in either case, and 1.0 with 1. */
static inline int {prefix}_spells(const char* cell, const char* text) {{
  const char* digits = text + (text[0] == '-');
  const int is_whole = digits[0] != '\0' && digits[strspn(digits, "0123456789")] == '\0';
  if (cell == NULL || {prefix}_missing(cell)) return 0;
  for (cell += strspn(cell, " \t"); *text != '\0'; ++cell, ++text) {{
    if ({prefix}_lower(*cell) != {prefix}_lower(*text)) return 0;
  }}
  if (is_whole && cell[0] == '.' && cell[1] == '0') cell += 1 + strspn(cell + 1, "0");
  return cell[strspn(cell, " \t")] == '\0';
}}

/* Returns the row's class. */
static inline const char* {prefix}_predict(const struct {prefix}_row* row) {{
{values}  (void)row;
{rules}  return {fallback};
}}

#endif
)";

}  // namespace

std::string to_c(const Model& model, const std::string& name) {
  auto prefix = c_word(name);
  if (prefix.empty() || prefix.front() <= '9' || prefix.front() == '_') prefix.insert(0, "rules");
  std::vector<std::string> cells(model.fields.size());
  std::set<std::string> taken;
  std::string members;
  std::string columns;
  std::string values;
  for (const auto index : model.used_fields()) {
    const auto& field = model.fields[index];
    const auto word = "in_" + c_word(field.name);  // No keyword or standard macro starts so.
    auto member = word;
    for (int number = 2; !taken.insert(member).second; ++number)
      member = fmt::format("{}_{}", word, number);
    members +=
        fmt::format("  {} {}; /* {} */\n", c_type(field.type), member, type_name(field.type));
    columns += c_text(field.name) + ", ";
    cells[index] = "row->" + member;
    if (const auto value = c_tested_value(model, index, cells[index], prefix)) {
      values += fmt::format("  const double {} = {};\n", member, *value);
      cells[index] = member;
    }
  }
  const auto answer = [&](auto label) { return c_text(model.target.categories.at(label)); };
  const auto rules = joined(model.deciding_order(), "", [&](auto index) {
    const auto& rule = model.rules[index];
    const auto test = joined(rule.conditions, " && ", [&](const Condition& each) {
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
                     arg("columns", columns), arg("missing", missing), arg("values", values),
                     arg("rules", rules), arg("fallback", answer(model.default_class)));
}

std::vector<std::string> c_notes(const Model& model) {
  std::vector<std::string> notes;
  for (const auto field : model.used_fields()) {
    if (auto note = note_on_letters(model, field, "C")) notes.push_back(std::move(*note));
  }
  return notes;
}

}  // namespace boat::zoo::tables
