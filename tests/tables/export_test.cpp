#include <fmt/format.h>

#include <boat/zoo/tables/export.h>
#include <boat/zoo/train/json.h>
#include "any_model.h"

namespace boat::test {
namespace {

using zoo::Json;

using Export = WithFiles;

/// Returns C statements that print each row's prediction.
std::string c_rows(const tables::Model& model, const tables::Table& table,
                   const std::string& name) {
  std::string rows;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    std::string members;
    for (const auto field : model.used_fields()) {
      const auto& column = table[model.fields[field].name];
      const bool is_missing = std::isnan(column.values[row]);
      if (column.type == tables::Type::Boolean) {
        members += is_missing ? "-1," : fmt::format("{},", column.values[row]);
        continue;
      }
      if (column.type != tables::Type::Category) {
        const double fraction = column.type == tables::Type::Number ? 0 : 0.5;
        members += is_missing ? "NAN," : fmt::format("{:a},", column.values[row] + fraction);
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
  Words expected;
  for (int trial = 0; trial < 60; ++trial) {
    const auto model = any.model();
    const auto table = any.table(model, 100);
    headers += to_c(model, fmt::format("model {}", trial));
    body += c_rows(model, table, fmt::format("model_{}", trial));
    std::ranges::copy(predictions(model, table), std::back_inserter(expected));
  }
  write("main.c", headers + R"(#include <stdio.h>
static void print(const char* text) { while (*text) printf("%02X", (unsigned char)*text++); puts(""); }
int main(void) {)" + body +
                      "return model_0_date(2000, 2, 29) != 951782400 || model_0_date(1969, 12, 31) "
                      "!= -86400; }\n");
  for (const auto& [language, standard] : {std::pair("c", "-std=c99"), {"c++", "-std=c++17"}}) {
    const auto compiled = run({BOAT_COMPILER, "-x", language, standard, "-pedantic", "-Wall",
                               "-Wextra", "-Werror", "main.c", "-o", "main"});
    ASSERT_EQ(compiled.status, 0) << compiled.errors;
    const auto outcome = run({folder / "main"});
    EXPECT_EQ(from_hex_lines(outcome.output), expected);
    EXPECT_EQ(outcome.status, 0);
  }
}

TEST_F(Export, JsonHoldsTheWholeModel) {
  auto model = tables::parse_model(kLoanRules);
  model.rules[1].record = {12, 0.75};
  const auto json = Json::parse(to_json(model));
  EXPECT_EQ(json["format_version"], 2);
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
