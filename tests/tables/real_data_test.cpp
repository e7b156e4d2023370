#include <cstdlib>
#include <fstream>

#include <boat/zoo/tables/scoring.h>
#include "samples.h"

namespace boat::test {
namespace {

class RealTables : public testing::Test {
 protected:
  void SetUp() override {
    const char* root = std::getenv("BOAT_DATA");
    folder_ = std::filesystem::path(root == nullptr ? "" : root) / "tabular";
    if (!exists(folder_)) GTEST_SKIP() << "BOAT_DATA is not set, or lacks tabular/";
  }

  [[nodiscard]] std::vector<tables::FoldScore> scores(
      const std::string& name, const std::string& target,
      const tables::FitOptions& options = {}) const {
    std::ifstream numbers(folder_ / (name + ".folds"));
    const std::vector<std::int64_t> folds(std::istream_iterator<std::int64_t>(numbers), {});
    return cross_validate(tables::read_table(folder_ / (name + ".csv"), {.target = target}).table,
                          target, folds, options);
  }

 private:
  std::filesystem::path folder_;
};

TEST_F(RealTables, TicTacToeGivesItsEightRules) {
  for (const auto& score : scores("tic_tac_toe", "Class")) {
    EXPECT_EQ(std::tuple(score.accuracy, score.rules, score.conditions), std::tuple(1, 8, 24));
  }
}

TEST_F(RealTables, MushroomIsExactAndShort) {
  for (const auto& score : scores("mushroom", "class")) {
    EXPECT_EQ(score.accuracy, 1);
    EXPECT_LE(score.conditions, 12);
  }
}

TEST_F(RealTables, AdultIsAccurateInThirtyConditions) {
  double mean = 0;
  for (const auto& score : scores("adult_train", "income", {.max_conditions = 30})) {
    EXPECT_LE(score.conditions, 30);
    mean += score.accuracy / 5;
  }
  EXPECT_GE(mean, 0.857);
}

}  // namespace
}  // namespace boat::test
