#include "any_model.h"

namespace boat::test {
namespace {

using tables::categories;
using tables::kMissing;
using tables::numbers;
using tables::parse_model;
using testing::AllOf;
using testing::HasSubstr;

std::string error_in(const std::string& line) {
  return error_of([&] { parse_model(kLoanRules + line, "my.rules"); });
}

/// Returns on which of four rows a condition holds. The last has missing values.
std::string holds(const std::string& condition) {
  const auto head = std::string(kLoanRules).substr(0, std::string(kLoanRules).find("if 30"));
  const tables::Table table{
      {numbers("age", {29, 30, 31, kMissing}), categories("job", {"cook", "nurse", "spy", "NA"})}};
  const auto model = parse_model(head + "if " + condition + " then granted");
  std::string marks;
  for (const auto& decision : model.predict(table)) marks += decision.rule ? 'x' : '.';
  return marks;
}

TEST(RuleFile, EachTestMeansWhatTheManualSays) {
  const std::map<std::string, std::string> expected{{"age > 30", "..x."},
                                                    {"age >= 30", ".xx."},
                                                    {"age < 30", "x..."},
                                                    {"age <= 3e1", "xx.."},
                                                    {"age = 30", ".x.."},
                                                    {"age != 30", "x.x."},
                                                    {"29 < age <= 30", ".x.."},
                                                    {"age in {29, 31}", "x.x."},
                                                    {"age is missing", "...x"},
                                                    {"job is not missing", "xxx."},
                                                    {"job = cook", "x..."},
                                                    {"job != cook", ".xx."},
                                                    {"job in {cook, nurse}", "xx.."},
                                                    {"job not in {cook, nurse}", "..x."},
                                                    {"true", "xxxx"},
                                                    {"age>=30 AND job<>nurse", "..x."},
                                                    {"age ≤ 29", "x..."},
                                                    {"job == \"cook\"", "x..."}};
  for (const auto& [condition, marks] : expected) EXPECT_EQ(holds(condition), marks) << condition;
}

TEST(RuleFile, AMistakeGetsItsLineAndTheNearestName) {
  EXPECT_THAT(error_in("if incme > 5 then granted"),
              AllOf(HasSubstr("my.rules, line 11"), HasSubstr("'income'")));
  EXPECT_THAT(error_in("\nif job = nures then granted"),
              AllOf(HasSubstr("my.rules, line 12"), HasSubstr("'nurse'")));
  EXPECT_THAT(error_in("if true then Granted"), HasSubstr("'granted'"));
  EXPECT_THAT(error_in("if job > 5 then granted"), HasSubstr("no order"));
  EXPECT_THAT(error_in("if age > 1,5 then granted"), HasSubstr("my.rules, line 11"));
  EXPECT_THAT(error_in("if age in {1,000} then granted"), HasSubstr("thousands"));
  EXPECT_THAT(error_in("if age > nan then granted"), HasSubstr("a number"));
  EXPECT_THAT(error_in("if age > 5 or age < 2 then granted"), HasSubstr("write two rules"));
  EXPECT_THAT(error_in("category job: caf\xE9"), HasSubstr("UTF-8"));
  EXPECT_ERROR("version 2", parse_model(replaced(kLoanRules, "rules 1", "rules 2")));
  EXPECT_ERROR("when none fires", parse_model(replaced(kLoanRules, "when none", "# when none")));
}

TEST(RuleFile, ReadsAsEditorsSaveIt) {
  const auto clean = parse_model(kLoanRules);
  EXPECT_EQ(parse_model("\xEF\xBB\xBF" + replaced(kLoanRules, "\n", " \r\n\r\n\t")), clean);
  EXPECT_EQ(parse_model(replaced(kLoanRules, "\n", "\r")), clean);
}

TEST(RuleFile, AnEditedRuleTakesEffectAndLosesItsRecord) {
  auto model = parse_model(kLoanRules);
  for (auto& rule : model.rules) rule.record = {40, 0.975};
  const auto edited = parse_model(replaced(to_text(model), "{nurse, pilot}", "{cook, pilot}"));
  EXPECT_EQ(edited.rules[0].record, model.rules[0].record);
  EXPECT_FALSE(edited.rules[1].record);
  const tables::Table table{
      {numbers("age", {20, 20}), numbers("income", {0, 0}), categories("job", {"cook", "nurse"})}};
  EXPECT_EQ(predictions(edited, table), (Words{"granted", "refused"}));
}

TEST(RuleFile, ThePreferenceDecidesAndNotTheOrderOfTheRules) {
  const auto text = std::string(kLoanRules) + "if age > 0 then refused\n";
  const tables::Table table{
      {numbers("age", {20}), numbers("income", {0}), categories("job", {"pilot"})}};
  EXPECT_EQ(predictions(parse_model(text), table), Words{"granted"});
  EXPECT_EQ(
      predictions(parse_model(replaced(text, "prefer granted, refused", "prefer refused, granted")),
                  table),
      Words{"refused"});
}

TEST(RuleFile, RecordsCountTheRowsThatARuleDecidesOn) {
  const tables::Table table{
      {numbers("age", {40, 40, 20, 20, 20}), numbers("income", {3000, 3000, 0, 0, 0}),
       categories("job", {"pilot", "cook", "pilot", "cook", "cook"}),
       categories("loan", {"granted", "refused", "granted", "refused", "?"})}};
  EXPECT_EQ(parse_model(kLoanRules).measure(table),
            (std::vector<tables::Record>{{2, 0.5}, {2, 1}, {1, 1}}));
}

TEST(RuleFile, AnyModelReadsBackEqual) {
  AnyModel any(1);
  for (int trial = 0; trial < 500; ++trial) {
    const auto model = any.model();
    ASSERT_EQ(parse_model(to_text(model)), model) << to_text(model);
  }
}

TEST(RuleFile, DamagedTextIsRefusedOrReadsAsAModelThatWorks) {
  AnyModel any(2);
  const Words parts{"\"", "\\", "{",    "}",     ",",       "<",    "=",
                    "#",  "\n", " if ", " not ", " 1e999 ", "\xFF", std::string(1, '\0'),
                    ""};
  int accepted = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    auto text = to_text(any.model());
    for (auto edits = any.below(3); edits >= 0; --edits) {
      const auto part = any.below(4) == 0 ? text.substr(any.below(text.size()), 30)
                                          : parts[any.below(parts.size())];
      text.replace(any.below(text.size()), any.below(4), part);
    }
    std::optional<tables::Model> model;
    try {
      model = parse_model(text, "fuzz");
    } catch (const c10::ValueError& error) {
      ASSERT_THAT(error.what_without_backtrace(), testing::StartsWith("fuzz")) << text;
      continue;
    }
    ++accepted;
    ASSERT_EQ(parse_model(to_text(*model)), *model) << text;
  }
  EXPECT_GT(accepted, 100);
}

TEST(RuleFile, TheFirstVersionStillOpens) {
  const auto model = tables::load(BOAT_FIXTURES "/version3/loans.rules");
  const auto table = loans(500, 7);
  EXPECT_EQ(predictions(model, table), cells(table["loan"]));
  EXPECT_TRUE(model.rules.at(0).record);
}

TEST(Explain, NamesTheRuleThatFiredOrTheNearestAndWhatFailed) {
  const auto model =
      parse_model(replaced(kLoanRules, "job in {nurse, pilot}", "job = pilot and age > 60"));
  const tables::Table table{{numbers("age", {40, 40}), numbers("income", {3000, kMissing}),
                             categories("job", {"cook", "cook"})}};
  EXPECT_EQ(explain(model, table, 0).decision.rule, 0);
  const auto refusal = explain(model, table, 1);
  EXPECT_FALSE(refusal.decision.rule);
  EXPECT_EQ(refusal.nearest, 0);
  ASSERT_EQ(refusal.failed.size(), 1);
  EXPECT_EQ(to_text(model, refusal.failed[0]), "income > 2500");
}

}  // namespace
}  // namespace boat::test
