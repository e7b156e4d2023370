// SQL that SQLite, DuckDB and PostgreSQL all run, which leaves out regular expressions, date
// functions and integer division. It never casts text that it has not checked, since SQLite would
// make a word 0, and the others would stop.

#include "sql_cells.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <limits>

#include <boat/zoo/tables/detail/numerals.h>
#include "common.h"
#include "tested_values.h"

namespace boat::zoo::tables {
namespace {

/// Returns a subquery that computes each step's columns from those of the step before.
std::string in_steps(const std::vector<std::string>& steps) {
  std::string text = "(WITH\n";
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    // Without DISTINCT, a planner would copy each step into every use of its columns.
    text +=
        fmt::format("        step{} AS (SELECT DISTINCT {}{}){}\n", i + 1, steps[i],
                    i == 0 ? "" : fmt::format(" FROM step{}", i), i + 2 < steps.size() ? "," : "");
  }
  return fmt::format("{}        SELECT {} FROM step{})", text, steps.back(), steps.size() - 1);
}

/// Returns the start of `text`, as far as it has only `characters`, and the rest as `rest`.
std::string split_run(std::string_view text, std::string_view characters, std::string_view run) {
  return fmt::format(
      "SUBSTR({0}, 1, LENGTH({0}) - LENGTH(LTRIM({0}, '{1}'))) AS {2},\n          LTRIM({0}, "
      "'{1}') AS rest",
      text, characters, run);
}

/// Returns the test that a cell is text, or nothing in portable SQL.
std::optional<std::string> is_text(const std::string& cell, Dialect dialect) {
  switch (dialect) {
    case Dialect::Sqlite:
      return fmt::format("typeof({}) = 'text'", cell);
    case Dialect::DuckDb:
      return fmt::format("(typeof({0}) = 'VARCHAR' OR typeof({0}) LIKE 'ENUM%')", cell);
    case Dialect::PostgreSql:
      return fmt::format(
          "(SELECT typcategory IN ('S', 'E') FROM pg_type WHERE oid = pg_typeof({}))", cell);
    case Dialect::Portable:
      break;
  }
  return std::nullopt;
}

/// Returns the test that a text is digits with at most one point, and any exponent.
std::string is_numeral(std::string_view text) {
  return fmt::format(
      "{0} NOT LIKE '%.%.%' AND LTRIM({0}, '.') <> LTRIM({0}, '.0123456789') AND (LTRIM({0}, "
      "'.0123456789') = ''\n"
      "            OR RTRIM(LTRIM({0}, '.0123456789'), '0123456789') IN ('e', 'e+', 'e-') AND "
      "RTRIM({0}, '0123456789') <> {0})",
      text);
}

std::string number_cell(const Model& model, std::int64_t index, const std::string& cell,
                        const std::string& text, Dialect dialect) {
  const auto& field = model.fields[index];
  std::string is_grouped = "digits LIKE '%.___.___' OR digits LIKE '%.___,%'";
  std::string is_plain =
      fmt::format("TRIM({0}, '0123456789') IN ('', '.') AND {0} NOT IN ('', '.')", text);
  if (field.notation == Notation::DecimalCommaAndPoints) {
    const auto test = is_text(cell, dialect);
    TORCH_CHECK_VALUE(test, "the column '", field.name,
                      "' was written like 1.234,5, so 1.234 is one number as text and another in a "
                      "typed column. Portable SQL cannot tell which it has: name the database with "
                      "--dialect.");
    is_grouped += " OR " + *test +
                  " AND (digits LIKE '_.___' OR digits LIKE '__.___' OR digits LIKE '___.___') AND "
                  "digits NOT LIKE '0%' AND digits NOT LIKE '%e%'";
    is_plain += fmt::format(" AND NOT ({} AND {} LIKE '%.___')", *test, text);
  }
  std::string has_thousands_commas = "digits LIKE '%,%,___' OR digits LIKE '%,___.%'";
  if (field.notation <= Notation::ThousandsCommas) {
    has_thousands_commas +=
        "\n              OR (digits LIKE '_,___' OR digits LIKE '__,___' OR digits LIKE '___,___') "
        "AND digits NOT LIKE '0%' AND digits NOT LIKE '%e%'";
  }
  const auto units = fmt::format("{} \u00A0\u202F", fmt::join(unit_signs(field.exact), ""));
  auto digits = fmt::format(
      "TRIM(CASE WHEN SUBSTR(amount, 1, 1) IN ('+', '-', '\u2212', '(') THEN SUBSTR(amount, 2) "
      "ELSE amount END, '{})')",
      units);
  for (const auto gap : thousands_gaps(field.exact))
    digits = fmt::format("REPLACE({}, {}, '')", digits, quoted_with('\'', gap));

  // SQLite's text of a typed number has too few digits, so such a cell is cast as it is. A Boolean
  // cannot be, in PostgreSQL; but it is compared with 0, where digits do not matter.
  const bool compares_with_zero = std::ranges::all_of(model.rules, [&](const Rule& rule) {
    return std::ranges::all_of(rule.conditions, [&](const Condition& each) {
      return each.field != index ||
             std::ranges::all_of(each.values, [](double value) { return value == 0; });
    });
  });
  const bool goes_by_text =
      compares_with_zero || dialect == Dialect::PostgreSql || dialect == Dialect::DuckDb;
  const auto direct = fmt::format("CAST({} AS DOUBLE PRECISION)", goes_by_text ? text : cell);
  const auto other = in_steps(
      {fmt::format("TRIM(LOWER({}), '{}') AS amount", text, units),
       fmt::format("CASE WHEN SUBSTR(amount, 1, 1) IN ('-', '\u2212', '(') THEN -1 ELSE 1 END AS "
                   "sign,\n          {} AS digits",
                   digits),
       fmt::format("sign, CASE WHEN {} THEN REPLACE(digits, ',', '')\n            WHEN {} THEN "
                   "REPLACE(REPLACE(digits, '.', ''), ',', '.')\n"
                   "            ELSE REPLACE(digits, ',', '.') END AS digits",
                   has_thousands_commas, is_grouped),
       fmt::format("CASE WHEN {}\n"
                   "            THEN CASE WHEN LOWER({}) IN (digits, '-' || digits) THEN {} ELSE "
                   "sign * CAST(digits AS DOUBLE PRECISION) END\n"
                   "          WHEN digits IN ('inf', 'infinity') THEN sign * CAST('{}' AS DOUBLE "
                   "PRECISION)\n"
                   "          WHEN digits = 'true' THEN 1 WHEN digits = 'false' THEN 0 END",
                   is_numeral("digits"), text, direct, std::numeric_limits<double>::max())});
  return fmt::format("CASE WHEN {} THEN {} ELSE {} END", is_plain, direct, other);
}

/// Returns a text without the `.0` of a whole number.
std::string without_zero_decimals_sql(const std::string& text) {
  return fmt::format(
      "CASE WHEN {0} LIKE '%_.%0' AND RTRIM(LTRIM(LTRIM({0}, '-'), '0123456789'), '0') = '.'\n"
      "        THEN RTRIM(RTRIM({0}, '0'), '.') ELSE {0} END",
      text);
}

std::string boolean_cell(const std::string& text) {
  const auto words = [](std::size_t truth) {
    return joined(kTruthWords, ", ",
                  [&](const auto& pair) { return quoted_with('\'', pair.at(truth)); });
  };
  return fmt::format(
      "CASE WHEN LOWER({0}) IN ({1}, '1') OR {0} LIKE '1.%0' AND RTRIM({0}, '0') = '1.' THEN 1\n"
      "      WHEN LOWER({0}) IN ({2}, '0') OR {0} LIKE '0.%0' AND RTRIM({0}, '0') = '0.' THEN 0 "
      "END",
      text, words(1), words(0));
}

/// Returns an exact category's text as it was before a database typed its column.
std::string untyped(const Field& field, const std::vector<std::string>& tested,
                    const std::string& cell, const std::string& text, Dialect dialect) {
  std::string cases;
  const auto test = is_text(cell, dialect);
  const CategoryIndex index(field);
  for (const auto& category : tested) {
    const auto truth = read_truth(category);
    auto typed = is_whole_numeral(category) ? category + ".0" : category_key(category);
    if (truth && !read_plain(category)) typed = *truth ? "true" : "false";
    const auto when = fmt::format("\n        WHEN {} = {}{} THEN ", text, quoted_with('\'', typed),
                                  test ? " AND NOT " + *test : "");
    if ((truth || is_whole_numeral(category_key(category))) && !index.find(typed) &&
        cases.find(when) == std::string::npos)
      cases += when + quoted_with('\'', category);
  }
  return cases.empty() ? text : fmt::format("CASE{} ELSE {} END", cases, text);
}

std::string category_cell(const Model& model, std::int64_t index, const std::string& cell,
                          const std::string& text, Dialect dialect) {
  const auto& field = model.fields[index];
  const auto tested = tested_categories(model, index);
  const bool has_whole_numbers = std::ranges::any_of(
      tested, [](const auto& category) { return is_whole_numeral(category_key(category)); });
  const auto value =
      field.exact ? untyped(field, tested, cell, text, dialect)
                  : "LOWER(" + (has_whole_numbers ? without_zero_decimals_sql(text) : text) + ')';
  return fmt::format(
      "CASE WHEN {} NOT IN ({})\n      THEN {} END", text,
      joined(missing_words(), ", ", [](auto word) { return quoted_with('\'', word); }), value);
}

/// Adds the steps that turn the column `rest` into `seconds` since midnight, and leave a `zone`.
/// @param kept The columns to pass on, each with a comma after it.
void add_clock_steps(std::vector<std::string>& steps, std::string_view kept) {
  for (const auto& step :
       {split_run("rest", "0123456789:.", "clock"),
        std::string("CASE WHEN clock LIKE '_:%' THEN '0' ELSE '' END || clock AS clock, "
                    "LTRIM(rest, ' ') AS rest"),
        std::string(
            "CASE WHEN clock LIKE '__:__' OR clock LIKE '__:__:__' OR clock LIKE '__:__:__.%'\n"
            "            THEN SUBSTR(clock, 1, 2) || SUBSTR(clock, 4, 2) || SUBSTR(clock || ':00', "
            "7, 2) END AS clock,\n"
            "          CASE SUBSTR(rest, 1, 2) WHEN 'am' THEN 0 WHEN 'pm' THEN 12 END AS noon,\n"
            "          CASE WHEN SUBSTR(rest, 1, 2) IN ('am', 'pm') THEN SUBSTR(rest, 3) ELSE rest "
            "END AS zone"),
        std::string("zone, CASE WHEN TRIM(clock, '0123456789') = '' AND SUBSTR(clock, 3, 2) < '60' "
                    "AND SUBSTR(clock, 5, 2) < '60'\n"
                    "              AND SUBSTR(clock, 1, 2) < CASE WHEN noon IS NULL THEN '24' ELSE "
                    "'13' END\n"
                    "            THEN 3600 * COALESCE(CAST(SUBSTR(clock, 1, 2) AS INTEGER) % 12 + "
                    "noon, CAST(SUBSTR(clock, 1, 2) AS INTEGER))\n"
                    "              + 60 * CAST(SUBSTR(clock, 3, 2) AS INTEGER) + "
                    "CAST(SUBSTR(clock, 5, 2) AS INTEGER) END AS seconds")}) {
    steps.push_back(std::string(kept) + step);
  }
}

std::string time_cell(const std::string& text) {
  std::vector steps{fmt::format("LOWER({}) AS rest", text)};
  add_clock_steps(steps, "");
  steps.emplace_back("CASE WHEN zone = '' THEN seconds END");
  return in_steps(steps);
}

/// Returns the cases for a date of three numbers, `a`, `b` and `c`, whose year is not plainly
/// first. An order ends in `?` if neither the cell nor the training data shows it, or if they
/// disagree.
std::string order_of_numbers(Notation notation) {
  const auto order = [&](const char* name, Notation own) {
    return fmt::format("'{}{}'", name, notation == own || notation == Notation::Usual ? "" : "?");
  };
  const auto* usual = notation == Notation::DayFirst ? "'dmy'" : "'dmy?'";
  return fmt::format(
      "{}WHEN SUBSTR('0' || a, LENGTH(a)) > '12' THEN {} WHEN SUBSTR('0' || b, LENGTH(b)) > '12' "
      "THEN {}\n"
      "            WHEN LTRIM(a, '0') = LTRIM(b, '0') THEN 'dmy' ELSE {}",
      notation == Notation::YearFirst ? "WHEN LENGTH(a || b) = 4 AND LENGTH(c) = 2 AND b < '13' "
                                        "AND c < '32' THEN 'ymd'\n            "
                                      : "",
      order("dmy", Notation::DayFirst), order("mdy", Notation::MonthFirst),
      notation == Notation::MonthFirst ? "'mdy'" : usual);
}

/// The steps of DateCell, and then the days since 1970 by the formula of the C export.
std::string date_cell(const Field& field, const std::string& text) {
  constexpr std::string_view kWordCharacters = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::vector steps{
      fmt::format("LOWER({}) AS rest", text),
      split_run("rest", kWordCharacters, "a"),
      "a, " + split_run("LTRIM(rest, '-/., ')", kWordCharacters, "b"),
      "a, b, " + split_run("LTRIM(rest, '-/., ')", "0123456789", "c"),
      fmt::format("a, b, c, COALESCE(NULLIF(LTRIM(rest, ' t,'), ''), '0:00') AS rest,\n"
                  "          CASE WHEN LENGTH(a) = 4 AND TRIM(a, '0123456789') = '' THEN 'ymd'\n"
                  "            WHEN TRIM(a, '0123456789') <> '' THEN 'mdy' WHEN TRIM(b, "
                  "'0123456789') <> '' THEN 'dmy'\n"
                  "            {} END AS layout",
                  order_of_numbers(field.notation)),
      std::string("layout, rest, CASE layout WHEN 'ymd' THEN a ELSE c END AS y, CASE WHEN layout "
                  "LIKE 'm%' THEN a ELSE b END AS m,\n"
                  "          CASE WHEN layout LIKE 'm%' THEN b WHEN layout = 'ymd' THEN CASE WHEN "
                  "c = '' AND LENGTH(b) = 2 THEN '1' ELSE c END ELSE a END AS d"),
      std::string("layout, rest, CASE LENGTH(y) WHEN 4 THEN CAST(y AS BIGINT)\n"
                  "            WHEN 2 THEN CAST(y AS BIGINT) + CASE WHEN y < '69' THEN 2000 ELSE "
                  "1900 END END AS y,\n"
                  "          CASE WHEN LENGTH(m) IN (1, 2) AND TRIM(m, '0123456789') = '' THEN "
                  "CAST(m AS INTEGER) ELSE CASE SUBSTR(m, 1, 3)\n"
                  "            WHEN 'jan' THEN 1 WHEN 'feb' THEN 2 WHEN 'mar' THEN 3 WHEN 'apr' "
                  "THEN 4 WHEN 'may' THEN 5 WHEN 'jun' THEN 6\n"
                  "            WHEN 'jul' THEN 7 WHEN 'aug' THEN 8 WHEN 'sep' THEN 9 WHEN 'oct' "
                  "THEN 10 WHEN 'nov' THEN 11 WHEN 'dec' THEN 12 END END AS m,\n"
                  "          CASE WHEN LENGTH(d) IN (1, 2) AND TRIM(d, '0123456789') = '' THEN "
                  "CAST(d AS INTEGER) END AS d"),
      std::string(
          "layout, rest, CASE WHEN m < 3 THEN y - 1 ELSE y END AS y,\n"
          "          CASE WHEN y > 0 AND m BETWEEN 1 AND 12 AND d BETWEEN 1 AND CASE WHEN m IN (4, "
          "6, 9, 11) THEN 30 WHEN m <> 2 THEN 31\n"
          "              WHEN y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0) THEN 29 ELSE 28 END\n"
          "            THEN 153 * ((m + 9) % 12) + 2 + 5 * d END AS fifths"),
      std::string(
          "layout, rest, 365 * y + (y - y % 4) / 4 - (y - y % 100) / 100 + (y - y % 400) / 400\n"
          "          + (fifths - fifths % 5) / 5 - 719469 AS days")};
  add_clock_steps(steps, "layout, days, ");
  steps.emplace_back(
      "layout, 86400 * days + seconds AS seconds, REPLACE(REPLACE(zone, ' ', ''), ':', '') AS "
      "zone");
  // SQLite stops at the overflow, and the others at the cast, whose text they show.
  steps.emplace_back(
      "CASE WHEN layout LIKE '%?' AND seconds IS NOT NULL\n"
      "            THEN ABS(CAST('-9223372036854775808: the order of day and month is unclear: ' "
      "|| layout AS BIGINT))\n          "
      "WHEN zone IN ('', 'z', 'utc', 'gmt') THEN seconds\n"
      "          WHEN SUBSTR(zone, 1, 1) IN ('+', '-') AND LENGTH(zone) IN (3, 5) AND "
      "TRIM(SUBSTR(zone, 2), '0123456789') = ''\n"
      "            THEN seconds - CASE WHEN zone LIKE '-%' THEN -60 ELSE 60 END\n"
      "              * (60 * CAST(SUBSTR(zone, 2, 2) AS INTEGER) + CAST(SUBSTR(zone || '00', 4, 2) "
      "AS INTEGER)) END");
  return in_steps(steps);
}

}  // namespace

std::string sql_number(double value) {
  // DuckDB takes a literal without an exponent for a decimal, and may round a long one wrongly.
  const auto text = number_text(value);
  return text.size() > 15 && text.find('e') == std::string::npos ? text + "e0" : text;
}

std::string sql_cell(const Model& model, std::int64_t field, Dialect dialect) {
  const auto& column = model.fields.at(field);
  const auto cell = "source." + quoted_with('"', column.name);
  const auto text = fmt::format("TRIM(CAST({} AS TEXT), ' \t')", cell);
  switch (column.type) {
    case Type::Category:
      return category_cell(model, field, cell, text, dialect);
    case Type::Boolean:
      return boolean_cell(text);
    case Type::Date:
      return date_cell(column, text);
    case Type::Time:
      return time_cell(text);
    case Type::Number:
      break;
  }
  auto number = number_cell(model, field, cell, text, dialect);
  const auto floats = floats_near_thresholds(model, field);
  if (floats.empty()) return number;
  const auto cases = joined(floats, "", [](const auto& entry) {
    return fmt::format("\n      WHEN {} THEN {}", sql_number(entry.first),
                       sql_number(entry.second));
  });
  return fmt::format(
      "(SELECT CASE number /* A widened float stands for its decimal. */{} ELSE number END\n"
      "      FROM (SELECT DISTINCT {} AS number) AS cell)",
      cases, number);
}

}  // namespace boat::zoo::tables
