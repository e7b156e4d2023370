#include <fmt/format.h>
#include <fmt/ranges.h>

#include "any_model.h"
#include "databases.h"

namespace boat::test {
namespace {

using tables::Dialect;
using tables::parse_model;
using tables::Type;
using testing::HasSubstr;

constexpr const char* kTable = R"("my ""data""")";

std::string sql_name(const std::string& name) { return '"' + replaced(name, "\"", "\"\"") + '"'; }

class Sql : public WithFiles, public testing::WithParamInterface<Dialect> {
 protected:
  void SetUp() override {
    if (!Database::is_expected(GetParam())) GTEST_SKIP() << "this database is not installed";
    database_.emplace(GetParam());
  }

  /// Runs `setup`, which makes #kTable with a column `id`, and prints the query's answers.
  [[nodiscard]] Outcome query(const std::string& setup, const tables::Model& model,
                              Dialect dialect) const {
    auto select = to_sql(model, "my \"data\"", dialect);
    select.erase(select.rfind(';'));
    return database_->run(
        fmt::format("{}\nSELECT {} FROM ({}) AS answers ORDER BY CAST(id AS INTEGER);", setup,
                    database_->hex_of("prediction"), select),
        folder.path());
  }

  [[nodiscard]] Words answers(const std::string& setup, const tables::Model& model,
                              Dialect dialect = Dialect::Portable) const {
    const auto outcome = query(setup, model, dialect);
    EXPECT_EQ(outcome.errors, "");
    return from_hex_lines(outcome.output);
  }

  /// Returns the commands that import some columns as text, after a column `id`.
  std::string as_text(const Words& names, const std::vector<Words>& columns) {
    Words header{"\"id\""};
    std::ranges::transform(names, std::back_inserter(header), sql_name);
    auto text = fmt::format("{}\n", fmt::join(header, ","));
    for (std::size_t row = 0; row < columns.front().size(); ++row) {
      text += std::to_string(row);
      for (const auto& column : columns) text += ',' + sql_name(column[row]);
      text += '\n';
    }
    write("rows.csv", text);
    return database_->import_as_text("rows.csv", kTable, header);
  }

  /// Returns the commands that make a table of `id`, and of `x` with this type and these values.
  static std::string typed(const std::string& type, const Words& values) {
    auto script = fmt::format("CREATE TABLE {} (id INTEGER, x {});\n", kTable, type);
    for (std::size_t row = 0; row < values.size(); ++row)
      script += fmt::format("INSERT INTO {} VALUES ({}, {});\n", kTable, row, values[row]);
    return script;
  }

  /// Checks that the database reads each cell that BOAT accepts as the same value.
  void expect_same_values(const tables::Field& field, const Words& texts) {
    tables::Model model{.target = {"y", Type::Category, {"other", "missing"}},
                        .fields = {field},
                        .rules = {{1, {{0, tables::Test::Missing}}}}};
    Words accepted;
    Words expected;
    for (const auto& text : texts) {
      const auto cell = tables::trimmed(text);
      double value = 0;
      const auto read = [&] {
        value = tables::ColumnReader(field, {}).read({&cell, 1}).column.values[0];
      };
      if (error_of(read) != "no error" || std::isinf(value)) continue;
      accepted.push_back(text);
      const auto& name =
          expected.emplace_back(std::isnan(value) ? "missing" : field.text_of(value));
      auto& classes = model.target.categories;
      if (std::ranges::count(classes, name) > 0) continue;
      model.rules.push_back({std::ssize(classes), {{0, tables::Test::In, {value}}}});
      classes.push_back(name);
    }
    const auto found = answers(as_text({field.name}, {accepted}), model);
    ASSERT_EQ(found.size(), accepted.size());
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_EQ(found[i], expected[i]) << accepted[i];
  }

 private:
  std::optional<Database> database_;
};

/// Returns rules on one column `x`, which answer `in` where the condition holds.
tables::Model one_rule(const std::string& declaration, const std::string& condition,
                       int version = 2) {
  return parse_model(
      fmt::format("boat table rules {}\ntarget: y\nclasses: in, out\n{}\n"
                  "when several fire: prefer in, out\nwhen none fires: class out\nif {} then in",
                  version, declaration, condition));
}

std::string typed_rows(const tables::Table& table, Dialect dialect) {
  constexpr std::array kTypes{"DOUBLE PRECISION", "TEXT", "BOOLEAN", "TIMESTAMP", "TIME"};
  auto script = fmt::format("CREATE TABLE {} (id INTEGER", kTable);
  for (const auto& column : table.columns)
    script +=
        fmt::format(", {} {}", sql_name(column.name), kTypes.at(static_cast<int>(column.type)));
  script += fmt::format(");\nINSERT INTO {} VALUES", kTable);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    script += fmt::format("{}\n({}", row == 0 ? "" : ",", row);
    for (const auto& column : table.columns) {
      if (std::isnan(column.values[row])) {
        script += ", NULL";
      } else if (column.type == Type::Number && dialect == Dialect::Sqlite) {
        script += fmt::format(", ieee754_from_blob(x'{:016x}')",
                              std::bit_cast<std::uint64_t>(column.values[row]));
      } else if (column.type == Type::Boolean) {
        script += ", " + column.text(row);
      } else {
        script += ", '" + replaced(column.text(row), "'", "''") + '\'';
      }
    }
    script += ')';
  }
  return script + ";\n";
}

TEST_P(Sql, GivesPredictsAnswersOnTypedTablesAndOnImportedText) {
  AnyModel any(3);
  for (int trial = 0; trial < 30; ++trial) {
    const auto model = any.model();
    const auto table = any.table(model, 100);
    const auto expected = predictions(model, table);
    const auto dialect = trial % 3 == 0 ? GetParam() : Dialect::Portable;
    ASSERT_EQ(answers(typed_rows(table, GetParam()), model, dialect), expected) << to_text(model);
    Words names;
    std::vector<Words> columns;
    for (const auto& column : table.columns) {
      names.push_back(column.name);
      std::ranges::replace(columns.emplace_back(cells(column)), "", " NA ");
    }
    ASSERT_EQ(answers(as_text(names, columns), model, dialect), expected) << to_text(model);
  }
}

/// Returns the texts, and many copies of them in which a byte or two have become one of `bytes`.
Words with_typos(Words texts, std::string_view bytes) {
  AnyModel any(5);
  for (auto count = texts.size(), i = 0UL; i < 10 * count; ++i) {
    auto text = texts[i % count];
    if (std::ranges::any_of(text, [](char byte) { return (byte & 0x80) != 0; })) continue;
    texts.push_back(text.replace(any.below(text.size()), any.below(3), any.below(2),
                                 bytes[any.below(bytes.size())]));
  }
  return texts;
}

TEST_P(Sql, ReadsNumbersAsPredictDoes) {
  const Words texts{"5",        " -2.50 ",    "+.5",        "5.",
                    "1e3",      "1.5E-3",     "$3,737",     "-$1,234.5",
                    "$-5",      "($12.00)",   "69%",        "12,5 €",
                    "1.234,56", "1,234,567",  "1.234.567",  "1 234,5",
                    "1'234.5",  "₹1,23,456",  "\u22127",    "0,125",
                    "1,2e3",    "TRUE",       "false",      "yes",
                    "None",     "lots",       "-",          ".",
                    "e5",       "1e",         "1e+",        "--5",
                    "5-",       "200-300",    "3 years",    "1.2.3",
                    "1,2,3",    "2024-01-05", "31.12.2023", "0x10",
                    "1_000",    "nan",        "$",          "0.30000000000000004"};
  expect_same_values({"x"}, with_typos(texts, "019-+.,e $%()'"));
  expect_same_values({.name = "x", .exact = true}, {"$5", "₹5", "1,5"});
  const Words by_commas{"1,234", "1234,5", "950", "-1,250", "1.234,5"};
  expect_same_values({.name = "x", .notation = tables::Notation::DecimalComma}, by_commas);
}

TEST_P(Sql, TellsPointsBetweenThousandsFromATypedFraction) {
  const auto model = one_rule("number x like \"1.234,5\"", "x > 1000");
  EXPECT_ERROR("--dialect", to_sql(model, "data"));
  EXPECT_EQ(answers(as_text({"x"}, {{"1.234", "1,234", "1.234,5", "950"}}), model, GetParam()),
            (Words{"in", "out", "in", "out"}));
  EXPECT_EQ(answers(typed("DOUBLE PRECISION", {"1.234", "1234"}), model, GetParam()),
            (Words{"out", "in"}));
}

TEST_P(Sql, ReadsBooleansAsPredictDoes) {
  expect_same_values({"x", Type::Boolean}, {"True", "FALSE", " yes", "No", "t", "F", "y", "N", "1",
                                            "0", "1.0", "0.00", "1.", "10", "2", "maybe", ""});
}

TEST_P(Sql, ReadsDatesAndTimesAsPredictDoes) {
  const Words dates{"2023-07-01",
                    "2023/7/1",
                    "2023-07",
                    "2024-02-29",
                    "2023-02-29",
                    "1900-02-29",
                    "0000-00-00",
                    "1969-12-31 23:59:59",
                    "2023-07-01T14:30",
                    "2023-07-01 14:30:15.250Z",
                    "2023-07-01 00:30:00+05:30",
                    "2023-07-01 23:00:00-0800",
                    "2023-07-01 10:00:00 UTC",
                    "31-Aug-23",
                    "1 September 1975",
                    "Aug 31, 2023",
                    "August 31, 2023, 12:05 AM",
                    "31/12/2024",
                    "12/31/2024 3:05 pm",
                    "05/05/69",
                    "13/13/2024",
                    "31.12.68",
                    "01/02/2024",
                    "24-12-31",
                    "20230701",
                    "soon",
                    "9999-12-31"};
  const Words times{"14:30", "9:05:59",  "12:00 am", "12:30PM", "00:00:00.000",
                    "24:00", "13:00 pm", "12:60",    "1430",    "14:30+02"};
  constexpr std::string_view kBytes = "019-/.: ,+Tap";
  expect_same_values({"x", Type::Date}, with_typos(dates, kBytes));
  expect_same_values({"x", Type::Time}, with_typos(times, kBytes));
  const auto in = [](tables::Notation order) {
    return tables::Field{.name = "x", .type = Type::Date, .notation = order};
  };
  expect_same_values(in(tables::Notation::DayFirst), {"01/02/2024", "31.12.68", "2024-01-02"});
  expect_same_values(in(tables::Notation::MonthFirst), {"01/02/2024", "12/31/24 9:00"});
  expect_same_values(in(tables::Notation::YearFirst), {"24-12-31", "01-02-03"});
}

TEST_P(Sql, StopsAtADateWhoseOrderIsUnknownOrNotThatOfTraining) {
  for (const auto& [declaration, cell] :
       {std::pair("date x", "01/02/2024"), {"date x like \"31/12/2024\"", "12/31/2024"}}) {
    const auto outcome =
        query(as_text({"x"}, {{cell}}), one_rule(declaration, "x < 2024-01-15"), Dialect::Portable);
    EXPECT_THAT(outcome.errors,
                HasSubstr(GetParam() == Dialect::Sqlite ? "overflow" : "day and month"));
  }
}

TEST_P(Sql, ComparesInstantsWhateverTheSessionsZone) {
  const auto* zone =
      GetParam() == Dialect::PostgreSql ? "SET TIME ZONE INTERVAL '5:30' HOUR TO MINUTE;\n" : "";
  EXPECT_EQ(
      answers(zone + typed("TIMESTAMPTZ", {"'2023-06-30 23:00:00+00'", "'2023-06-30 23:00:00-02'"}),
              one_rule("date x", "x < 2023-07-01")),
      (Words{"in", "out"}));
}

TEST_P(Sql, AFloatOnAThresholdIsOnIt) {
  // SQLite has no such type, and stores the widened value.
  const Words floats{"0.10000000149011612", "0.699999988079071", "0.5"};
  for (const auto dialect : {Dialect::Portable, GetParam()}) {
    for (const auto* type : {"REAL", "DOUBLE PRECISION"})
      EXPECT_EQ(answers(typed(type, floats), one_rule("number x", "0.1 < x < 0.7"), dialect),
                (Words{"out", "out", "in"}));
  }
  EXPECT_EQ(predictions(one_rule("number x", "0.1 < x < 0.7"),
                        {{tables::numbers("x", {0.1F, 0.7F, 0.5})}}),
            (Words{"out", "out", "in"}));
}

TEST_P(Sql, InfinitiesAreNumbersAndNanIsMissing) {
  const auto model = one_rule("number x", "x > 1e300");
  const Words expected{"in", "out", "out"};
  EXPECT_EQ(answers(as_text({"x"}, {{"inf", "-Infinity", "NaN"}}), model), expected);
  const auto values = GetParam() == Dialect::Sqlite ? Words{"9e999", "-9e999", "NULL"}
                                                    : Words{"'Infinity'", "'-Infinity'", "'NaN'"};
  EXPECT_EQ(answers(typed("DOUBLE PRECISION", values), model), expected);
}

TEST_P(Sql, CategoriesSurviveBeingTyped) {
  for (const int version : {1, 2}) {
    EXPECT_EQ(answers(typed("DOUBLE PRECISION", {"1", "10", "2.5", "2"}),
                      one_rule("category x: 1, 2, 2.5, 10", "x in {1, 2.5}", version)),
              (Words{"in", "out", "in", "out"}));
    if (GetParam() == Dialect::Sqlite) continue;  // It never makes a Boolean of text.
    EXPECT_EQ(answers(typed("BOOLEAN", {"true", "false"}),
                      one_rule("category x: No, Yes", "x = Yes", version)),
              (Words{"in", "out"}));
  }
  EXPECT_EQ(answers(typed("BOOLEAN", {"true", "false"}), one_rule("number x", "x > 0", 1)),
            (Words{"in", "out"}));
  EXPECT_EQ(answers(as_text({"x"}, {{"Yes", "true", "1.0"}}),
                    one_rule("category x: 1, Yes", "x in {1, Yes}", 1), GetParam()),
            (Words{"in", "out", "out"}));
}

TEST_P(Sql, MatchesAsciiInAnyCaseAndOtherLettersAsSeen) {
  const auto model = one_rule("category x: Oslo, Zürich\nspellings x: ZÜRICH, Zu\u0308rich",
                              "x in {Oslo, Zürich}");
  EXPECT_EQ(
      answers(as_text({"x"}, {{"OSLO", "zürich", "ZÜRICH", "Zu\u0308rich", "Zurich"}}), model),
      (Words{"in", "in", "in", "in", "out"}));
  EXPECT_EQ(answers(as_text({"x"}, {{"a", "A"}}), one_rule("exact category x: a, A", "x = a")),
            (Words{"in", "out"}));
}

constexpr std::array kDatabaseNames{"", "Sqlite", "DuckDb", "PostgreSql"};
INSTANTIATE_TEST_SUITE_P(In, Sql,
                         testing::Values(Dialect::Sqlite, Dialect::DuckDb, Dialect::PostgreSql),
                         [](const auto& test) {
                           return kDatabaseNames.at(static_cast<int>(test.param));
                         });

TEST(SqlNotes, SayWhatNoQueryCanMendOnlyWhereItApplies) {
  using testing::ElementsAre;
  EXPECT_THAT(sql_notes(parse_model(kLoanRules)), testing::IsEmpty());
  EXPECT_THAT(sql_notes(one_rule("category x: 1, 2.5, Yes", "x = 1")), testing::IsEmpty());
  for (const std::string code : {"007", "1.10", "12345678901234567890"})
    EXPECT_THAT(sql_notes(one_rule("category x: 7, " + code, "x = 7")),
                ElementsAre(HasSubstr("'x' as text")));
  const auto model = one_rule("category x: Oslo, Zürich", "x = Zürich");
  EXPECT_THAT(to_sql(model, "data"), HasSubstr("-- In the column 'x', letters beyond ASCII"));
}

TEST(SqlNotes, NamesThatADatabaseWouldConfuseAreRefusedOrAvoided) {
  const auto model = one_rule("number x\nnumber X\nnumber Prediction", "X > 1");
  EXPECT_ERROR("only in case", to_sql(model, "data"));
  EXPECT_THAT(to_sql(model, "data", Dialect::PostgreSql), HasSubstr("AS prediction_\n"));
  EXPECT_ERROR("'mysql' is not supported", tables::parse_dialect("mysql"));
}

}  // namespace
}  // namespace boat::test
