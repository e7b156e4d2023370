#include <boat/zoo/tables/fit.h>
#include <boat/zoo/tables/requirements.h>
#include <boat/zoo/train/json.h>
#include "any_model.h"

namespace boat::test {
namespace {

using tables::Model;

/// Returns whether the model gives some row a class that one of `banned` forbids there.
bool breaks_on(const Model& model, const std::vector<tables::Rule>& banned,
               const tables::Table& table) {
  const auto answers = model.predict(table);
  return std::ranges::any_of(banned, [&](const tables::Rule& ban) {
    auto alone = model;
    alone.rules = {ban};
    const auto fired = alone.predict(table);
    for (std::size_t row = 0; row < answers.size(); ++row) {
      if (fired[row].rule && answers[row].label == ban.label) return true;
    }
    return false;
  });
}

class TableProofs : public WithFiles {
 protected:
  [[nodiscard]] Outcome boat(Words arguments) const {
    arguments.insert(arguments.begin(), this_program().replace_filename("boat"));
    return run(arguments);
  }

  /// Returns the row that breaks a requirement, as CSV without the header, or "proved".
  static std::string verdict(const std::string& rules, const std::string& requirement) {
    const auto header = replaced(kLoanRules, "\nif ", "\n# ");
    const auto model = tables::parse_model(
        replaced(header, "number age", "number age\ndate day\ntime hour") + rules);
    const auto found = check(model, {requirement});
    if (!found) return "proved";
    const auto csv = found->to_csv(model);
    return csv.substr(csv.find('\n') + 1);
  }
};

TEST_F(TableProofs, HoldOnAllRowsTriedAndTheirCounterexamplesOnTheFileWritten) {
  int proofs = 0;
  int counterexamples = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    AnyModel any(seed);
    auto model = any.model();
    if (model.rules.empty()) continue;
    const std::vector banned{model.rules.back()};
    model.rules.pop_back();
    std::optional<tables::Counterexample> found;
    const auto error =
        error_of([&] { found = check(model, {"never " + to_text(model, banned[0])}); });
    if (error != "no error") {
      ASSERT_THAT(error, testing::HasSubstr("requires nothing")) << seed;
    }
    if (!found) {
      ASSERT_FALSE(breaks_on(model, banned, any.table(model, 2000))) << seed;
      ++proofs;
      continue;
    }
    if (found->row.columns.empty()) continue;
    const std::vector<tables::Field> fields(found->row.columns.begin(), found->row.columns.end());
    tables::for_each_batch(
        write("row.csv", found->to_csv(model)), {fields}, [&](const tables::Batch& batch) {
          EXPECT_TRUE(breaks_on(model, banned, batch.table)) << seed << '\n'
                                                             << found->to_csv(model);
          ++counterexamples;
          return true;
        });
  }
  EXPECT_GT(proofs, 50);
  EXPECT_GT(counterexamples, 50);
}

TEST_F(TableProofs, KnowOrderCategoriesAndMissingValues) {
  const std::string minors = "never if age < 18 then granted";
  EXPECT_EQ(verdict("if age > 30 then granted", minors), "proved");
  EXPECT_EQ(verdict("if age >= 18 then granted", minors), "proved");
  EXPECT_EQ(verdict("if age > 17 then granted", minors), "17.5,granted\n");
  EXPECT_EQ(verdict("if job = cook then granted", "never if job = pilot then granted"), "proved");
  const std::string all = "always if true then granted";
  EXPECT_EQ(verdict("if age < 5 then granted\nif age >= 5 then granted", all), ",refused\n");
  EXPECT_EQ(verdict("if job in {clerk, cook, nurse, pilot, welder} then granted\nif job is missing "
                    "then granted",
                    all),
            "unseen,refused\n");
  EXPECT_EQ(verdict("if day > 2024-01-01 00:00:00 then granted",
                    "never if day < 2024-01-01 00:00:01 then granted"),
            "proved");
  EXPECT_EQ(verdict("if hour > 23:59:58 then granted", "never if hour != 23:59:59 then granted"),
            "proved");
}

TEST_F(TableProofs, KnowInfiniteCellsAndRefuseWidenedFloats) {
  EXPECT_EQ(
      verdict("if age <= 1.7976931348623157e308 then granted", "always if age > 0 then granted"),
      "inf,refused\n");
  EXPECT_THAT(
      verdict("if age >= -1.7976931348623157e308 then granted", "always if age < 0 then granted"),
      testing::EndsWith("-inf,refused\n"));
  EXPECT_ERROR(
      "which rules take for 0.1.",
      verdict("if age <= 0.1 then granted", "never if age >= 0.10000000149011612 then granted"));
}

TEST_F(TableProofs, RefuseATypingMistake) {
  const auto with = [](const std::string& requirements) { return verdict("", requirements); };
  EXPECT_ERROR("line 2: 'agee' is not among the columns of the model. The nearest is 'age'.",
               with("# Minors\nnever if agee < 18 then granted"));
  EXPECT_ERROR("'grantd' is not among the classes", with("never if age < 18 then grantd"));
  EXPECT_ERROR("'cok' is not among the categories", with("never if job = cok then granted"));
  EXPECT_ERROR("line 1: no value of 'age' passes",
               with("never if age < 18 and age > 65 then granted"));
  EXPECT_ERROR("expected 'never if' or 'always if'", with("if age < 18 then refused"));
  EXPECT_ERROR("it has no requirement", with("# never if age < 18 then granted\n"));
  EXPECT_ERROR("format version 2", with("boat requirements 2\nnever if true then granted"));
  EXPECT_EQ(with("\xEF\xBB\xBFNever if age < 18 then Granted\r\n"), "proved");
}

TEST_F(TableProofs, ReadAFileOfVersion1) {
  const auto stored = tables::load_requirements(BOAT_FIXTURES "/version4/loans.require");
  EXPECT_EQ(check(tables::parse_model(kLoanRules), stored).value().requirement,
            "never if age < 18 then granted");
  EXPECT_FALSE(check(fit(loans(600), "loan", {.require = stored}), stored));
}

TEST_F(TableProofs, AFitChangesOnlyTheAnswersThatItMust) {
  const auto table = loans(1000);
  for (const auto* line : {"never if age < 25 then granted", "never if income > 5000 then refused",
                           "never if job != nurse and income <= 1000 then granted"}) {
    const tables::Requirements requirements{line};
    const auto [model, unrestricted] = fit_both(table, "loan", {.require = requirements});
    EXPECT_TRUE(check(unrestricted, requirements)) << line;
    EXPECT_FALSE(check(tables::parse_model(to_text(model)), requirements)) << line;
    auto ban = tables::parse_model(replaced(kLoanRules, "\nif ", "\n# ") + (line + 6));
    auto expected = predictions(unrestricted, table);
    const auto applies = ban.predict(table);
    for (std::size_t row = 0; row < expected.size(); ++row) {
      if (applies[row].rule) expected[row] = ban.target.categories[1 - applies[row].label];
    }
    EXPECT_EQ(predictions(model, table), expected) << line;
    EXPECT_LE(fit(table, "loan", {.max_conditions = 4, .require = requirements}).conditions(), 4);
  }
}

TEST_F(TableProofs, AFitRefusesWhatCannotBeMet) {
  const auto under = [](const char* lines, std::optional<Model> start = {}) {
    return fit(loans(100), "loan",
               {.start = std::move(start), .require = tables::Requirements{lines}});
  };
  EXPECT_ERROR("no class obeys: never if age < 18 then granted; never if job = cook then refused",
               under("never if age < 18 then granted\nnever if job = cook then refused"));
  EXPECT_ERROR("locked rule 1 breaks it",
               under("never if age < 18 then granted",
                     tables::parse_model(replaced(kLoanRules, "if job", "lock if job"))));
}

TEST_F(TableProofs, TheCommandsProveRefuteAndSayTheCost) {
  write("loans.csv", csv_of(loans(600)));
  write("my.rules", kLoanRules);
  write("young.txt", "never if age < 25 then granted\n");
  const auto broken = boat({"check", "my.rules", "young.txt", "-o", "row.csv"});
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.output,
              testing::HasSubstr("by rule 2: if job in {nurse, pilot} then granted"));
  EXPECT_THAT(boat({"predict", "my.rules", "row.csv"}).output, testing::HasSubstr("\ngranted,2,"));
  const auto unknown = boat({"check", "my.rules", "young.txt", "--seconds", "0", "--json"});
  EXPECT_EQ(unknown.status, 3);
  EXPECT_EQ(zoo::Json::parse(unknown.output).at("result"), "unknown");
  EXPECT_EQ(boat({"check", "my.rules", "young.txt", "-o", "young.txt"}).status, 1);

  const auto fitted = zoo::Json::parse(boat({"fit", "loans.csv", "--target", "loan", "--require",
                                             "young.txt", "-o", "new.rules", "--json"})
                                           .output);
  EXPECT_EQ(fitted.at("training_accuracy_without_requirement"), 1);
  EXPECT_LT(fitted.at("training_accuracy"), 1);
  EXPECT_EQ(boat({"check", "new.rules", "young.txt"}).status, 0);
  EXPECT_THAT(
      boat({"cv", "loans.csv", "--target", "loan", "--require", "young.txt", "--folds", "2"})
          .output,
      testing::HasSubstr("without the requirements"));
}

}  // namespace
}  // namespace boat::test
