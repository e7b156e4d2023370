#include <boat/zoo/tables/cells.h>

#include <boat/zoo/tables/scoring.h>
#include "samples.h"

namespace boat::test {
namespace {

using tables::Notation;
using tables::Type;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

tables::ColumnReading infer(const Words& texts, const tables::CellOptions& options = {},
                            const std::string& name = "x") {
  return infer_column(name, std::vector<std::string_view>(texts.begin(), texts.end()), options);
}

/// Returns a column's type, and then its values as text.
Words inferred(const Words& texts, const tables::CellOptions& options = {}) {
  const auto column = infer(texts, options).column;
  auto words = cells(column);
  words.emplace(words.begin(), type_name(column.type));
  return words;
}

/// Returns 300 distinct numerals between a prefix and a suffix, and then `more`.
Words many(const std::string& prefix, const std::string& suffix, const Words& more = {}) {
  Words texts;
  for (int i = 0; i < 300; ++i) texts.push_back(c10::str(prefix, 100 + i, suffix));
  texts.insert(texts.end(), more.begin(), more.end());
  return texts;
}

TEST(Cells, BooleansAreOneTypeHoweverSpelt) {
  for (const auto& texts : {Words{"True", "False", ""},
                            {"yes", "NO", "None"},
                            {"t", "F", "?"},
                            {"Y", "n", "NA"},
                            {"TRUE", "0.0", ""}})
    EXPECT_EQ(inferred(texts), (Words{"boolean", "true", "false", ""}));
  EXPECT_THAT(infer({"Yes", "No"}).notes, IsEmpty());
  EXPECT_THAT(infer({"Yes", "YES", "No"}).notes, ElementsAre(HasSubstr("'Yes' and 'YES'")));
  for (const auto& texts : {Words{"f", "n"}, {"F"}, {"yes", "no", "maybe"}})
    EXPECT_EQ(inferred(texts)[0], "category");
  EXPECT_EQ(inferred({"0", "1"})[0], "number");  // It may be a count.
}

TEST(Cells, AmountsAreNumbers) {
  EXPECT_EQ(inferred({"$3,737", "-$5", "$-6", "($1,200)", "$950", "None"}),
            (Words{"number", "3737", "-5", "-6", "-1200", "950", ""}));
  EXPECT_EQ(inferred({"1.234,50 €", "1\u202F234,5\u00A0€", "\u22127 €", "1.234 €"}),
            (Words{"number", "1234.5", "1234.5", "-7", "1234"}));
  EXPECT_EQ(inferred({"69%", "2.5 %"}), (Words{"number", "69", "2.5"}));
  EXPECT_EQ(inferred({"₹1,23,456"}), (Words{"number", "123456"}));
  EXPECT_EQ(infer({"1.234,5"}).column.notation, Notation::DecimalCommaAndPoints);
  EXPECT_ERROR("--decimal-mark", infer({"1,659 €"}));
  EXPECT_ERROR("both $ and €", infer({"$5", "€5"}));
  EXPECT_ERROR("both $ and €", infer(many("$", "", {"€5"})));
  EXPECT_THAT(infer({"50%", "0.5"}).notes, ElementsAre(HasSubstr("'0.5' has no sign")));
  for (const auto& texts : {many("", "kg"), many("USD ", ""), many("Jan 2", "")})
    EXPECT_THAT(infer(texts).notes, ElementsAre(HasSubstr("without an order")));
}

TEST(Cells, CodesThatANumberWouldMergeAreCategories) {
  for (const auto& texts : {Words{"007", "7"},
                            {"007", "7", "1.5"},
                            {"1.1", "1.10", "1.2", "1.20"},
                            {"12345678901234567891", "5"},
                            many("", "", {"0100"})}) {
    const auto [column, unreadable, notes] = infer(texts);
    EXPECT_EQ(cells(column), texts);
    EXPECT_THAT(notes, ElementsAre(HasSubstr("its values are categories")));
  }
  EXPECT_EQ(infer({"3.9", "3.10"}, {}, "app_version").column.type, Type::Category);
  for (const auto& texts : {Words{"250.0", "250.00"}, {"+1", "1"}})
    EXPECT_THAT(infer(texts).notes, ElementsAre(HasSubstr("are one number")));
}

TEST(Cells, AMeasurementStaysANumber) {
  for (const auto& texts : {Words{"2.5", "2.50", "3"},
                            {"1.1", "1.10", "1.05"},
                            {"1", "1.0", "2"},
                            {"01", "12"},
                            many("", ".1", {"100.10"})})
    EXPECT_EQ(inferred(texts)[0], "number") << texts[0];
}

TEST(Cells, AStrayWordNeverSilentlyMakesText) {
  EXPECT_ERROR("row 301, column 'x': 'TBD' is not a number", infer(many("$", "", {"TBD"})));
  EXPECT_ERROR("'soon' is not a date", infer(many("2", "-01-05", {"soon"})));
  for (const auto& texts :
       {Words{"1", "2", "3", "oops"}, {"1", "2", "n.a.", "n.a.", "n.a."}, {"2024-01-05", "soon"}})
    EXPECT_THAT(infer(texts).notes, ElementsAre(HasSubstr("all values are categories")));
  EXPECT_EQ(inferred({"None", "Attached"}), (Words{"category", "None", "Attached"}));
}

TEST(Cells, DatesAndTimesAreSeconds) {
  EXPECT_THAT(
      infer({"1970-01-02", "1969-12-31T23:59:59.9", "2001-09-09 03:46:40+02:00"}).column.values,
      ElementsAre(86400, -1, 1e9));
  for (const auto* text : {"2023-08-31", "2023/8/31", "31-Aug-23", "31 August 2023", "Aug 31, 2023",
                           "31.08.2023", "8/31/23", "2023-08-31 12:00 AM"})
    EXPECT_EQ(inferred({text, "NaT"}), (Words{"date", "2023-08-31", ""})) << text;
  EXPECT_EQ(inferred({"2023-08"}), (Words{"date", "2023-08-01"}));
  EXPECT_EQ(inferred({"9:05", "2:30:15 pm"}), (Words{"time", "09:05:00", "14:30:15"}));
  for (const auto* text :
       {"1.2.10", "2024.1.3", "2023-02-29", "12-34-56", "May", "2011-12", "1000-01"})
    EXPECT_EQ(inferred({text})[0], "category") << text;
}

TEST(Cells, TheOrderOfDayAndMonthIsNeverGuessed) {
  EXPECT_EQ(inferred({"01/02/2024", "13/02/2024"})[1], "2024-02-01");
  EXPECT_EQ(inferred({"01/02/2024", "02/13/2024"})[1], "2024-01-02");
  EXPECT_ERROR("row 2, column 'x': '01/02/2024' does not show which is the day",
               infer({"03/03/2024", "01/02/2024"}));
  EXPECT_ERROR("--date-order", infer({"23-01-31"}));
  EXPECT_ERROR("'02/13/2024' does not have the day first", infer({"13/02/2024", "02/13/2024"}));
  EXPECT_EQ(inferred({"01/02/03"}, {.date_order = Notation::YearFirst})[1], "2001-02-03");
}

TEST(Cells, ScoringFallsBackOnTheOrderOfTrainingAndKeepsToIt) {
  tables::ColumnReader reader({.name = "x", .type = Type::Date, .notation = Notation::MonthFirst},
                              {});
  const auto read = [&](std::string_view cell) { return reader.read({&cell, 1}).column.text(0); };
  EXPECT_EQ(read("01/02/2024"), "2024-01-02");
  EXPECT_ERROR("row 2, column 'x': '13/02/2024' does not have the month first", read("13/02/2024"));
}

TEST(Cells, ARowScoredAloneIsReadAsInTraining) {
  const auto alone = [](const Words& training, std::string_view cell,
                        const tables::CellOptions& options = {}) {
    return tables::ColumnReader(infer(training).column, options).read({&cell, 1}).column.values[0];
  };
  EXPECT_EQ(alone({"1.234.567 €"}, "539.573 €", {.expects_points = true}), 539'573);
  EXPECT_EQ(alone({"1.234.567"}, "2.500"), 2500);
  EXPECT_EQ(alone({"1,5"}, "2,500", {.likely_mark = '.'}), 2.5);
  EXPECT_EQ(alone({"1,234,567"}, "5,000"), 5000);
  EXPECT_ERROR("--decimal-mark", alone({"1.234.567"}, "2.125", {.expects_points = true}));
}

TEST(Cells, SpellingsOfOneCategoryAreMergedWithANote) {
  const auto [column, unreadable, notes] =
      infer({"Zürich", "ZÜRICH", "Zu\u0308rich", "Zürich", "Oslo", "oslo", "Ｏｓｌｏ"});
  EXPECT_THAT(column.categories, ElementsAre("Oslo", "Zürich"));
  EXPECT_THAT(column.spellings, ElementsAre("Zu\u0308rich", "ZÜRICH", "Ｏｓｌｏ"));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("--exact 'x'")));
  EXPECT_THAT(tables::categories("y", {"1.0", "1", "0.0"}).categories, ElementsAre("0", "1"));
  EXPECT_THAT(tables::categories("y", {"True", "FALSE"}).categories, ElementsAre("false", "true"));
  EXPECT_THAT(tables::categories("y", {"İzmir", "izmir", "izmir"}).categories,
              ElementsAre("izmir"));
}

TEST(Cells, ShortCodesThatDifferOnlyInCaseStayApartWithANote) {
  const auto [column, unreadable, notes] = infer({"AA", "Aa", "aa", "b"});
  EXPECT_THAT(column.categories, ElementsAre("AA", "Aa", "aa", "b"));
  EXPECT_THAT(values_of(column, {{tables::categories("x", {"Aa", "B"})}}),
              ElementsAre(1, tables::kUnseen));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("stay apart")));
}

TEST(Cells, ScoringMatchesAnySpellingAndSaysSo) {
  const auto model = tables::parse_model(kLoanRules);
  const tables::Table table{{tables::numbers("age", {20}), tables::numbers("income", {0}),
                             tables::categories("job", {"PILOT"}),
                             tables::categories("loan", {"Granted"})}};
  tables::Confusion confusion(model);
  confusion.add(table);
  EXPECT_EQ(confusion.accuracy(), 1);
  tables::Mismatches counts;
  counts.add(model.fields[2], table);
  EXPECT_THAT(counts.notes(model.fields[2]), ElementsAre(HasSubstr("'PILOT' for 'pilot'")));
}

}  // namespace
}  // namespace boat::test
