#include <fmt/format.h>

#include <boat/zoo/tables/export.h>
#include <boat/zoo/train/json.h>
#include "any_model.h"

namespace boat::test {
namespace {

using zoo::Json;

std::string hex(std::string_view text) {
  std::string digits;
  for (const unsigned char byte : text) digits += fmt::format("{:02X}", byte);
  return digits;
}

/// Returns each answer as a line of hexadecimal digits, which no label can break.
std::string hex_lines(const Words& answers) {
  std::string lines;
  for (const auto& answer : answers) lines += hex(answer) + '\n';
  return lines;
}

class Export : public WithFiles {
 protected:
  /// Runs `setup`, and returns the predictions of the model's query.
  std::string in_sqlite(const std::string& setup, const tables::Model& model) {
    write("query.sql", setup + "\nCREATE VIEW answers AS " + to_sql(model, "my \"data\"") +
                           "SELECT hex(prediction) FROM answers;");
    const auto outcome = run({BOAT_SQLITE, "-bail", ":memory:", ".read query.sql"});
    EXPECT_EQ(outcome.errors, "");
    return outcome.output;
  }
};

std::string sql_rows(const tables::Table& table) {
  std::string names;
  for (const auto& column : table.columns)
    names += ",\"" + replaced(column.name, "\"", "\"\"") + '"';
  auto sql = R"(CREATE TABLE "my ""data""" (number)" + names + ");\n";
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    sql += R"(INSERT INTO "my ""data""" VALUES (0)";
    for (const auto& column : table.columns) {
      if (std::isnan(column.values[row])) {
        sql += ", NULL";
      } else if (column.type == tables::Type::Number) {
        sql += ", ieee754_from_blob(x'" +
               fmt::format("{:016x}", std::bit_cast<std::uint64_t>(column.values[row])) + "')";
      } else {
        sql += ", CAST(x'" + hex(column.text(row)) + "' AS TEXT)";
      }
    }
    sql += ");\n";
  }
  return sql;
}

TEST_F(Export, SqlGivesPredictsAnswersOnTypedTablesAndOnImportedText) {
  AnyModel any(3);
  for (int trial = 0; trial < 60; ++trial) {
    const auto model = any.model();
    const auto table = any.table(model, 100);
    const auto expected = hex_lines(predictions(model, table));
    ASSERT_EQ(in_sqlite(sql_rows(table), model), expected) << to_text(model);
    write("rows.csv", replaced(csv_of(table, /*quoted=*/true), ",\"\",", ",\" NA \","));
    ASSERT_EQ(
        in_sqlite(".import --csv rows.csv raw\nALTER TABLE raw RENAME TO \"my \"\"data\"\"\";",
                  model),
        expected)
        << to_text(model);
  }
}

TEST_F(Export, SqlTakesWordsAmongNumbersAsMissing) {
  const auto model = tables::parse_model(replaced(kLoanRules, "job in {nurse, pilot}", "age < 5"));
  const auto* setup = R"(CREATE TABLE "my ""data""" (age, income);
      INSERT INTO "my ""data""" VALUES ('lots', 0), ('-', 0), ('3 years', 0), (' 3 ', 0), (-9e999, 0);)";
  EXPECT_EQ(in_sqlite(setup, model),
            hex_lines({"refused", "refused", "refused", "granted", "granted"}));
}

/// Returns C statements that print each row's prediction.
std::string c_rows(const tables::Model& model, const tables::Table& table,
                   const std::string& name) {
  std::string rows;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    std::string members;
    for (const auto field : model.used_fields()) {
      const auto& column = table[model.fields[field].name];
      const bool is_missing = std::isnan(column.values[row]);
      if (column.type == tables::Type::Number) {
        members += is_missing ? "NAN," : fmt::format("{:a},", column.values[row]);
        continue;
      }
      std::string text;
      for (const unsigned char byte : column.text(row)) text += fmt::format("\\{:03o}", byte);
      members += is_missing && row % 2 == 0 ? "NULL," : "\" " + text + "\",";
    }
    rows += "{" + (members.empty() ? "0" : members) + "},\n";
  }
  return fmt::format(
      "{{ static const struct {0}_row rows[] = {{{1}}};\nfor (int i = 0; i < {2}; ++i) "
      "print({0}_predict(rows + i)); }}\n",
      name, rows, table.rows());
}

TEST_F(Export, CompiledCGivesPredictsAnswers) {
  AnyModel any(4);
  std::string headers;
  std::string body;
  std::string expected;
  for (int trial = 0; trial < 60; ++trial) {
    const auto model = any.model();
    const auto table = any.table(model, 100);
    headers += to_c(model, fmt::format("model {}", trial));
    body += c_rows(model, table, fmt::format("model_{}", trial));
    expected += hex_lines(predictions(model, table));
  }
  write("main.c", headers + R"(#include <stdio.h>
static void print(const char* text) { while (*text) printf("%02X", (unsigned char)*text++); puts(""); }
int main(void) {)" + body +
                      "}\n");
  for (const auto& [language, standard] : {std::pair("c", "-std=c99"), {"c++", "-std=c++17"}}) {
    const auto compiled = run({BOAT_COMPILER, "-x", language, standard, "-pedantic", "-Wall",
                               "-Wextra", "-Werror", "main.c", "-o", "main"});
    ASSERT_EQ(compiled.status, 0) << compiled.errors;
    EXPECT_EQ(run({folder / "main"}).output, expected);
  }
}

TEST_F(Export, JsonHoldsTheWholeModel) {
  auto model = tables::parse_model(kLoanRules);
  model.rules[1].record = {12, 0.75};
  const auto json = Json::parse(to_json(model));
  EXPECT_EQ(json["format_version"], 1);
  EXPECT_EQ(json["default"]["class"], "refused");
  EXPECT_EQ(json["rules"][0]["conditions"][2],
            Json::parse(R"({"column": "income", "test": ">", "value": 2500})"));
  EXPECT_EQ(json["rules"][1], Json::parse(R"({"class": "granted",
      "conditions": [{"column": "job", "test": "in", "values": ["nurse", "pilot"]}],
      "locked": false, "covers": 12, "precision": 0.75})"));
}

TEST_F(Export, CellsStayTextInASpreadsheet) {
  const std::map<std::string, std::string> expected{
      {"=1+1", "'=1+1"},    {"@x", "'@x"},
      {"-2+3", "'-2+3"},    {"+cmd|x", "'+cmd|x"},
      {"a;=1", "\"a;=1\""}, {"=\"a\"", R"("'=""a""")"},
      {"-1", "-1"},         {"+1", "+1"},
      {"<=50K", "<=50K"},   {"-", "-"}};
  for (const auto& [text, cell] : expected) EXPECT_EQ(tables::csv_cell(text), cell);
}

}  // namespace
}  // namespace boat::test
