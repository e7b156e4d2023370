#include "any_model.h"

namespace boat::test {
namespace {

using namespace std::string_literals;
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
  EXPECT_THAT(error_in("if true then grnted"), HasSubstr("'granted'"));
  EXPECT_THAT(error_in("if job > 5 then granted"), HasSubstr("no order"));
  EXPECT_THAT(error_in("if age > 1,5 then granted"), HasSubstr("my.rules, line 11"));
  EXPECT_THAT(error_in("if age in {1,000} then granted"), HasSubstr("thousands"));
  EXPECT_THAT(error_in("if age > nan then granted"), HasSubstr("a number"));
  EXPECT_THAT(error_in("if age > 5 or age < 2 then granted"), HasSubstr("write two rules"));
  EXPECT_THAT(error_in("category job: caf\xE9"), HasSubstr("UTF-8"));
  EXPECT_THAT(error_in("category job: Cook"), HasSubstr("another spelling of 'cook'"));
  EXPECT_THAT(error_in("date day\nif day > 01/02/2024 then granted"),
              HasSubstr("as in 2024-12-31"));
  EXPECT_THAT(error_in("boolean owns\nif owns = maybe then granted"), HasSubstr("true or false"));
  EXPECT_ERROR("version 3", parse_model(replaced(kLoanRules, "rules 2", "rules 3")));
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

/// Returns which records of three rules of three classes, and of the default, survive an edit.
std::string records_after(std::string text, const std::string& part, const std::string& by) {
  const auto edited = parse_model(replaced(std::move(text), part, by));
  std::string marks;
  for (const auto& decision : edited.decisions()) marks += edited.record_of(decision) ? 'x' : '.';
  return marks;
}

TEST(RuleFile, AnEditDropsEachRecordThatDependsOnIt) {
  auto model = parse_model(
      "boat table rules 2\ntarget: y\nclasses: a, b, c\nnumber x\nwhen several fire: prefer a, b, "
      "c\n"
      "when none fires: class c\nif x > 9 then a\nif x < 1 then a\nif x > 5 then b\n");
  for (auto& rule : model.rules) rule.record = {40, 0.975, {{2, 1}}};
  model.default_record = {9, 1};
  const auto text = to_text(model);
  EXPECT_EQ(parse_model(text), model);
  EXPECT_EQ(records_after(text, "if x > 9", "lock if x>9.0"), "xxxx");
  EXPECT_EQ(records_after(text, "x > 9", "x > 8"), ".x..");
  EXPECT_EQ(records_after(text, "x > 5", "x > 4"), "xx..");
  EXPECT_EQ(records_after(text, "if x < 1", "# if x < 1"), "x..");
  EXPECT_EQ(records_after(text, "prefer a, b", "prefer b, a"), "....");

  const auto old = detail::read_file(BOAT_FIXTURES "/version3/loans.rules");
  EXPECT_EQ(records_after(old, "loan", "loan"), "xxx");
  EXPECT_EQ(records_after(old, "2500", "2000"), "x..");
}

TEST(RuleFile, ProbabilitiesComeFromTheCountsAndAgreeWithTheDecision) {
  using testing::DoubleNear;
  tables::Model model{.target = {"y", tables::Type::Category, {"a", "b", "c"}}, .rules = {{1}}};
  const auto under = [&](std::optional<tables::Record> record,
                         const std::vector<double>& weights = {}) {
    model.rules[0].record = std::move(record);
    return model.probabilities({1, 0}, weights);
  };
  EXPECT_THAT(under({{9, 0.667, {{2, 3}}}}),
              testing::Pointwise(DoubleNear(1e-9), {1 / 30.0, 19 / 30.0, 10 / 30.0}));
  EXPECT_THAT(under({{9, 0.333, {{2, 6}}}}, {1, 4, 1}),
              testing::Pointwise(DoubleNear(1e-9), {1 / 30.0, 19 / 30.0, 10 / 30.0}));
  for (const auto& shares : {under({{9, 0.111, {{2, 8}}}}), under({})})
    EXPECT_GT(shares[1], std::max(shares[0], shares[2]));
}

TEST(RuleFile, DatesAndBooleansMayBeTypedInSeveralWays) {
  const auto rule = [](const std::string& condition) {
    const auto model = parse_model(
        kLoanRules + ("date day\ntime start\nboolean owns\nif " + condition + " then granted"));
    return to_text(model, model.rules.back());
  };
  EXPECT_EQ(rule("2024-01-05T09:30 <= day < \"2024-02-01\""),
            "if 2024-01-05 09:30:00 <= day < 2024-02-01 then granted");
  EXPECT_EQ(rule("9:30 < start and owns = Yes and job = PILOT"),
            "if start > 09:30:00 and owns = true and job = pilot then granted");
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

TEST_F(WithFiles, RulesOfTheFirstVersionKeepTheirAnswersAlsoWhenSavedAgain) {
  const auto old = parse_model(
      "boat table rules 1\ntarget: y\nclasses: Good, other\ncategory owns: No, Yes\ncategory "
      "rooms: 1, None\n"
      "category day: 2024-01-05\nnumber x\nwhen several fire: prefer Good, other\nwhen none fires: "
      "class other\n"
      "if owns = Yes then Good\nif rooms = None then Good\nif day = 2024-01-05 then Good\nif x > 0.1 then Good\n"s);
  const auto file = write("t.csv",
                          "owns,rooms,day,x\nYes,1,,0\nYES,1,,0\nNo,None,,0\nNo,1,2024-01-05,0\n"
                          "No,1,2024-01-05 00:00,0\nNo,1,,0.10000000149011612\n");
  const Words expected{"Good", "other", "Good", "Good", "other", "Good"};
  for (const auto& model : {old, parse_model(to_text(old))}) {
    EXPECT_EQ(predictions(model, tables::read_table(file).table), expected);
    tables::for_each_batch(file, {model.fields}, [&](const tables::Batch& batch) {
      EXPECT_EQ(predictions(model, batch.table), expected);
      return true;
    });
  }
}

TEST(RuleFile, TheSecondVersionStillOpens) {
  const auto file = BOAT_FIXTURES "/version4/members.rules"s;
  EXPECT_EQ(to_text(tables::load(file)), detail::read_file(file));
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
