#include <csignal>
#include <thread>

#include <boat/zoo/train/json.h>
#include "samples.h"

namespace boat::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using zoo::Json;

class TableCommand : public WithFiles {
 protected:
  void SetUp() override {
    write("loans.csv", csv_of(loans(600)));
    write("my.rules", kLoanRules);
  }

  [[nodiscard]] Outcome boat(Words arguments) const {
    arguments.insert(arguments.begin(), this_program().replace_filename("boat"));
    return run(arguments);
  }
};

TEST_F(TableCommand, FitPrintsTheTypesAndWritesRulesThatEvalScores) {
  write("loans.csv", csv_of(loans(600)) + "40,1,cook,?\n");
  const auto fitted = boat({"fit", "loans.csv", "--target", "loan", "-o", "new.rules"});
  EXPECT_THAT(fitted.output,
              AllOf(testing::ContainsRegex("income +number, [0-9]+ missing"),
                    testing::ContainsRegex("job +category, 5 values"),
                    testing::ContainsRegex("then granted +# covers [0-9]+, precision 1.000")));
  EXPECT_THAT(fitted.errors, HasSubstr("without a label are left out: 1 of 601"));
  const auto json = Json::parse(boat({"eval", "new.rules", "loans.csv", "--json"}).output);
  EXPECT_EQ(json["accuracy"], 1);
  EXPECT_EQ(json["conditions"], 5);
}

TEST_F(TableCommand, AFitThatIsStoppedLeavesNoFile) {
  const auto files = [&] {
    return std::ranges::distance(std::filesystem::directory_iterator(folder.path()));
  };
  write("loans.csv", csv_of(loans(20'000)));
  const auto before = files();
  for (const int signal : {SIGINT, SIGTERM}) {
    Process fit({this_program().replace_filename("boat"), "fit", "loans.csv", "--target", "loan",
                 "--effort", "1000", "-o", "new.rules"},
                folder.path());
    for (int tries = 0; tries < 3000 && files() == before; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    fit.send(signal);
    EXPECT_EQ(fit.wait().status, -signal);
    EXPECT_EQ(files(), before);
  }
}

TEST_F(TableCommand, FitPointsOutWhatMayBeAMistake) {
  std::string rows = "day,y\n";
  for (int pair = 0; pair < 10; ++pair) rows += "2024-01-05 noon,Yes\n2024-01-06 dusk,yes.\n";
  write("odd.csv", rows + ",20\n");
  EXPECT_THAT(boat({"fit", "odd.csv", "--target", "y", "-o", "new.rules"}).errors,
              AllOf(HasSubstr("'Yes' and 'yes.' look alike"), HasSubstr("holds totals")));
  write("my.rules",
        kLoanRules + std::string("lock if true then refused\nlock if age > 60 then granted"));
  EXPECT_THAT(
      boat({"fit", "loans.csv", "--target", "loan", "--start", "my.rules", "-o", "new.rules"})
          .errors,
      HasSubstr("a preferred class wins over the locked rule 2"));
}

TEST_F(TableCommand, FitKeepsAFileThatAPersonHasEdited) {
  const auto fit = [&](const std::string& limit) {
    return boat({"fit", "loans.csv", "--target", "loan", "--max-conditions", limit, "-o",
                 "new.rules"})
        .errors;
  };
  fit("2");
  EXPECT_EQ(fit("5"), "");
  const auto fitted = detail::read_file(folder / "new.rules");
  const auto first =
      fitted.substr(fitted.find("\nif "), fitted.rfind("\nif ") - fitted.find("\nif "));
  int number = 0;
  for (const auto& edited : {fitted + "# Ask Ann.\n", replaced(fitted, "\nif job", "\nlock if job"),
                             replaced(fitted, first, ""), replaced(fitted, "welder", "welder, spy"),
                             replaced(fitted, "1.000", "0.900")}) {
    write("new.rules", edited);
    const auto kept = c10::str("new.earlier-", ++number, ".rules");
    EXPECT_THAT(fit("5"), HasSubstr(kept));
    EXPECT_EQ(detail::read_file(folder / kept), edited);
    EXPECT_EQ(detail::read_file(folder / "new.rules"), fitted);
  }
}

TEST_F(TableCommand, TheFlagsThatMessagesOfferReadTheFile) {
  std::string rows;
  for (int month = 1; month <= 12; ++month)
    rows += c10::str("01/", month, "/2024,", month > 6 ? "\xE9t\xE9\n" : "hiver\n");
  write("odd.csv", rows + rows);
  const Words flags{"--no-header", "--encoding", "latin1", "--date-order", "dmy"};
  const auto with_flags = [&](Words command) {
    command.insert(command.end(), flags.begin(), flags.end());
    return boat(command).output;
  };
  EXPECT_THAT(with_flags({"fit", "odd.csv", "--target", "column2", "-o", "new.rules"}),
              HasSubstr(" 2024-07-01 then"));
  EXPECT_THAT(with_flags({"eval", "new.rules", "odd.csv"}), HasSubstr("100.00% of 24 rows"));
  EXPECT_THAT(boat({"export", "new.rules", "--to", "sql"}).errors, HasSubstr("like 31/12/2024"));
}

TEST_F(TableCommand, TwoRunsCannotWriteOneFile) {
  write("out.partial", "left by a run that was killed");
  detail::PendingFile first(folder / "out");
  first.write("first");
  EXPECT_THAT(boat({"export", "my.rules", "--to", "c", "-o", "out"}).errors,
              HasSubstr("another run"));
  first.commit();
  EXPECT_EQ(detail::read_file(folder / "out"), "first");
}

TEST_F(TableCommand, EvalShowsTheMatrixAndTheBaseline) {
  write("few.csv",
        "age,income,job,loan\n20,1,pilot,granted\n20,1,cook,granted\n20,1,cook,granted\n20,1,cook,"
        "refused\n");
  EXPECT_THAT(boat({"eval", "my.rules", "few.csv"}).output,
              AllOf(HasSubstr("50.00% of 4 rows"), HasSubstr("75.00%, by always answering granted"),
                    HasSubstr("macro F1           0.500"),
                    testing::ContainsRegex("granted +1 +2\nrefused +0 +1\n")));
}

TEST_F(TableCommand, CvShowsAccuracyAgainstSizeOnGivenFolds) {
  std::string folds;
  for (int row = 0; row < 600; ++row) folds += row % 2 == 0 ? "0\r\n" : "1\r\n";
  write("two.folds", folds);
  const auto json = Json::parse(boat({"cv", "loans.csv", "--target", "loan", "--folds", "two.folds",
                                      "--sizes", "2", "--json"})
                                    .output);
  EXPECT_EQ(json["folds"].size(), 2);
  EXPECT_EQ(json["sizes"][0]["conditions"], 2);
  EXPECT_GT(json["accuracy"], json["sizes"][0]["accuracy"].get<double>() + 0.05);
  write("two.folds", "0\n1\n");
  EXPECT_THAT(boat({"cv", "loans.csv", "--target", "loan", "--folds", "two.folds"}).errors,
              HasSubstr("2 fold numbers for 600 rows"));
}

TEST_F(TableCommand, PredictMatchesColumnsByNameAndCountsWhatItCannotMatch) {
  write("new.csv",
        "job,who,income,age\n pilot,=Ann,1,20\nspy,Bo,3000,40\nspy,\"C, D\",?,40\n,Ed,lots,\n");
  const auto outcome = boat({"predict", "my.rules", "new.csv", "--keep", "who"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output,
            "who,prediction,rule,confidence\n'=Ann,granted,2,\nBo,granted,1,\n\"C, "
            "D\",refused,default,\nEd,refused,default,\n");
  EXPECT_THAT(outcome.errors,
              AllOf(HasSubstr("age: 1 missing"), HasSubstr("income: 2 missing, 1 of them text"),
                    HasSubstr("job: 2 of unseen categories, such as 'spy'")));
}

TEST_F(TableCommand, ExplainGivesAReasonForEitherAnswer) {
  write("new.csv", "age,income,job\n40,3000,cook\n55,3000,cook\n");
  EXPECT_THAT(boat({"explain", "my.rules", "new.csv", "--row", "1"}).output,
              HasSubstr("granted, by rule 1"));
  EXPECT_THAT(boat({"explain", "my.rules", "new.csv", "--row", "2"}).output,
              AllOf(HasSubstr("nearest is rule 1"), HasSubstr("fails: age <= 50 (age is 55)")));
  EXPECT_THAT(boat({"explain", "my.rules", "new.csv", "--row", "3"}).errors,
              HasSubstr("only 2 rows"));
}

TEST_F(TableCommand, AFailedRunLeavesTheOutputAsItWas) {
  std::string late = "age,income,job\n";  // The damage comes after some rows have been written.
  for (int row = 0; row < 700'000; ++row) late += "40,3000,cook\n";
  write("late.csv", late + "1,2,3,4\n");
  write("bad.rules", replaced(kLoanRules, "if job", "if jbo"));
  write("out", "precious");
  for (const auto& command : {Words{"predict", "my.rules", "late.csv", "-o", "out"},
                              {"fit", "loans.csv", "--target", "lone", "-o", "out"},
                              {"export", "bad.rules", "--to", "sql", "-o", "out"}}) {
    EXPECT_EQ(boat(command).status, 1);
    EXPECT_EQ(detail::read_file(folder / "out"), "precious");
    EXPECT_FALSE(std::filesystem::exists(folder / "out.partial"));
  }
  EXPECT_THAT(boat({"predict", "my.rules", "loans.csv", "-o", "./loans.csv"}).errors,
              HasSubstr("would replace"));
}

}  // namespace
}  // namespace boat::test
