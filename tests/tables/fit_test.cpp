#include <boat/zoo/tables/scoring.h>
#include "samples.h"

namespace boat::test {
namespace {

using tables::categories;
using tables::fit;
using tables::numbers;
using tables::Table;
using testing::HasSubstr;

Words rule_lines(const tables::Model& model) {
  Words lines;
  for (const auto& rule : model.rules) lines.push_back(to_text(model, rule));
  return lines;
}

/// Returns a table of `x`, and of `y` as the function makes it.
template <typename Label>
Table labelled(const std::vector<double>& values, const Label& label) {
  Words labels;
  std::ranges::transform(values, std::back_inserter(labels), label);
  return {{numbers("x", values), categories("y", labels)}};
}

std::vector<double> counting(std::size_t count, std::size_t period) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<double>(i % period);
  return values;
}

TEST(Fit, RecoversRulesWithoutARedundantCondition) {
  const auto model = fit(loans(1500), "loan");
  EXPECT_THAT(rule_lines(model),
              testing::UnorderedElementsAre("if 30 < age <= 50 and income > 2500 then granted",
                                            "if job in {nurse, pilot} then granted"));
  const auto fresh = loans(1000, 2);
  EXPECT_EQ(predictions(model, fresh), cells(fresh["loan"]));
  EXPECT_EQ(tables::parse_model(to_text(model)), model);
}

TEST(Fit, EachStageLearnsAlone) {
  const auto table = loans(1500);
  for (const auto stages : {tables::Stages::Boat, tables::Stages::Search}) {
    const auto model = fit(table, "loan", {.stages = stages});
    tables::Confusion confusion(model);
    confusion.add(table);
    EXPECT_GT(confusion.accuracy(), 0.9);  // The majority has 0.52.
  }
}

TEST(Fit, FindsThresholdsThatNoQuantileIsNear) {
  auto gains = counting(4000, 1);  // As in adult's capital-gain: nearly all are zero.
  for (std::size_t i = 0; i < 200; ++i) gains[20 * i] = 50.0 * static_cast<double>(i);
  const auto table =
      labelled(gains, [](double x) { return x > 5095 && x < 7073 ? "rich" : "poor"; });
  EXPECT_EQ(predictions(fit(table, "y"), table), cells(table["y"]));
}

TEST(Fit, KeepsManyClassesApartAndReturnsTheirLabels) {
  const Words names{"007", "1.50", "Ünï", "a b", "<=50K"};
  const auto table =
      labelled(counting(500, 50), [&](double x) { return names[static_cast<int>(x) / 10]; });
  const auto model = fit(table, "y");
  EXPECT_EQ(predictions(model, table), cells(table["y"]));
  EXPECT_EQ(model.conditions(), 4);
}

TEST(Fit, LearnsFromAValueBeingMissing) {
  Words answers;
  Words labels;
  for (int row = 0; row < 90; ++row) {
    answers.push_back(Words{"yes", "no", "?"}[row % 3]);
    labels.emplace_back(row % 3 == 2 ? "absent" : "present");
  }
  EXPECT_THAT(rule_lines(fit({{categories("smokes", answers), categories("y", labels)}}, "y")),
              testing::ElementsAre("if smokes is missing then absent"));
}

TEST(Fit, NoLaterStepPassesTheLimit) {
  const auto table = loans(600);
  for (const std::int64_t limit : {0, 1, 2, 4}) {
    const auto model = fit(table, "loan", {.max_conditions = limit});
    EXPECT_LE(model.conditions(), limit);
    EXPECT_EQ(model.rules.empty(), limit == 0);
  }
}

TEST(Fit, WeightsLetARareClassWinWhereItIsAMinority) {
  int row = 0;
  const auto table = labelled(counting(1000, 10),
                              [&](double x) { return row++ < 300 && x == 9 ? "rare" : "usual"; });
  EXPECT_THAT(fit(table, "y").rules, testing::IsEmpty());
  for (const auto& options :
       {tables::FitOptions{.class_weights = {{"rare", 10}}}, {.balanced = true}}) {
    EXPECT_EQ(predictions(fit(table, "y", options), {{numbers("x", {8, 9})}}),
              (Words{"usual", "rare"}));
  }
  EXPECT_ERROR("'rare'", fit(table, "y", {.class_weights = {{"rar", 10}}}));
}

TEST(Fit, StartsFromAUsersRulesAndKeepsTheLockedOnes) {
  const auto start = tables::parse_model(
      replaced(replaced(kLoanRules, "if 30 < age <= 50", "if 35 < age <= 50"),
               "if job in {nurse, pilot}", "lock if age >= 66.5 and job = cook"));
  const auto model = fit(loans(1500), "loan", {.start = start});
  EXPECT_THAT(to_text(model), HasSubstr("\nlock if age >= 66.5 and job = cook then granted"));
  EXPECT_THAT(to_text(model), HasSubstr("\nif 30 < age <= 50 and income > 2500 then granted"));
  EXPECT_ERROR("more than the limit",
               fit(loans(100), "loan", {.max_conditions = 1, .start = start}));
}

TEST(Fit, NoNewRuleOverridesALockedOne) {
  const auto start = tables::parse_model(kLoanRules + std::string("lock if age > 60 then refused"));
  const Table pilots{
      {numbers("age", {60, 61}), numbers("income", {0, 0}), categories("job", {"pilot", "pilot"})}};
  EXPECT_EQ(predictions(fit(loans(1500), "loan", {.start = start}), pilots),
            (Words{"granted", "refused"}));
}

TEST(Fit, FindsTheRarestOfManyCategoriesThatMatter) {
  Words stores;
  Words labels;
  for (int store = 0; store < 3000; ++store) {
    stores.insert(stores.end(), store < 5 ? 11 : 12, c10::str('s', store));
    labels.resize(stores.size(), store < 5 ? "bad" : "good");
  }
  const Table table{{categories("store", stores), categories("y", labels)}};
  EXPECT_THAT(rule_lines(fit(table, "y")),
              testing::ElementsAre("if store in {s0, s1, s2, s3, s4} then bad"));
}

TEST(Fit, GivesDatesAndTimesRoundThresholdsAndBooleansTheirTruth) {
  const auto rules = [](tables::Type type, const std::vector<double>& values, double first_late) {
    auto table = labelled(values, [&](double x) { return x >= first_late ? "late" : "early"; });
    table.columns[0].type = type;
    return rule_lines(fit(table, "y", {.class_weights = {{"early", 2}}}));
  };
  auto hours = counting(2000, 2000);
  for (auto& value : hours) value = 3600 * 5 * value + 17;
  EXPECT_EQ(rules(tables::Type::Date, hours, 334 * 86400), Words{"if x >= 1970-12-01 then late"});
  EXPECT_EQ(rules(tables::Type::Time, counting(100, 100), 60), Words{"if x >= 00:01:00 then late"});
  EXPECT_EQ(rules(tables::Type::Boolean, counting(100, 2), 1), Words{"if x = true then late"});
}

TEST(Fit, DependsOnlyOnTheSeedAndLeavesTheGeneratorAlone) {
  auto table = loans(400);
  for (std::size_t row = 0; row < 400; row += 5) table.columns.back().values[row] = 0;
  const auto generator = at::globalContext().defaultGenerator(at::kCPU);
  const auto state = generator.get_state();
  const auto first = fit(table, "loan");
  EXPECT_TRUE(same(generator.get_state(), state));
  at::manual_seed(99);
  EXPECT_EQ(fit(table, "loan"), first);
}

TEST(Fit, BreaksTiesByNameAndNotByTheOrderOfRows) {
  const auto answer = [](const Words& labels) {
    const Table table{{numbers("x", {1, 1}), categories("y", labels)}};
    return predictions(fit(table, "y"), table);
  };
  EXPECT_EQ(answer({"a", "b"}), answer({"b", "a"}));
}

TEST(Fit, GivesADefaultWhereThereIsNothingToLearn) {
  const std::vector<Table> all{{{numbers("x", {1, 2, 3}), categories("y", {"a", "a", "a"})}},
                               {{numbers("x", {1}), categories("y", {"a"})}},
                               {{numbers("x", {7, 7, 7}), categories("z", {"?", "?", "?"}),
                                 categories("y", {"a", "b", "a"})}},
                               {{categories("y", {"a", "NA", "", "?"})}}};
  for (const auto& table : all) {
    const auto model = tables::parse_model(to_text(fit(table, "y")));
    EXPECT_THAT(predictions(model, table), testing::Each("a"));
  }
}

TEST(Fit, RefusesTablesThatItCannotLearnFrom) {
  EXPECT_ERROR("'loan'", fit(loans(5), "lone"));
  EXPECT_ERROR("must hold categories", fit(loans(5), "age"));
  EXPECT_ERROR("no row has a label", fit({{numbers("x", {1}), categories("y", {"?"})}}, "y"));
  EXPECT_ERROR("more than 256 classes",
               fit(labelled(counting(300, 300), tables::number_text), "y"));
  EXPECT_ERROR("a name of its own",
               fit({{numbers("x", {1}), numbers("x", {2}), categories("y", {"a"})}}, "y"));
}

TEST(CrossValidation, LearnsNothingFromTheHeldOutFold) {
  // Each fold's labels are the opposite of the other's.
  int row = 0;
  const auto table =
      labelled(counting(200, 2), [&](double x) { return (row++ < 100) == (x > 0) ? "a" : "b"; });
  std::vector<std::int64_t> folds(200);
  std::fill(folds.begin() + 100, folds.end(), 1);
  EXPECT_THAT(cross_validate(table, "y", folds),
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(testing::Field(&tables::FoldScore::accuracy, 0))));
}

TEST(CrossValidation, SpreadsEachClassOverTheFolds) {
  const auto table =
      labelled(counting(100, 100), [](double x) { return x < 10 ? "rare" : "usual"; });
  const auto folds = stratified_folds(table["y"], 5, 1);
  for (int fold = 0; fold < 5; ++fold) {
    EXPECT_EQ(std::count(folds.begin(), folds.begin() + 10, fold), 2);
    EXPECT_EQ(std::ranges::count(folds, fold), 20);
  }
}

}  // namespace
}  // namespace boat::test
