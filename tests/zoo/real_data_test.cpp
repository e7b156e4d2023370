#include <cstdlib>

#include <boat/zoo/data/idx.h>
#include <boat/zoo/tasks/run.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

class RealData : public testing::Test {
 protected:
  void SetUp() override {
    const char* root = std::getenv("BOAT_DATA");
    if (root == nullptr || *root == '\0') GTEST_SKIP() << "BOAT_DATA is not set";
    mnist = std::filesystem::path(root) / "mnist";
  }

  std::filesystem::path mnist;
};

TEST_F(RealData, MnistReadsAsPublished) {
  const auto data = zoo::read_idx_folder(mnist);
  EXPECT_THAT(data.train.inputs.sizes(), testing::ElementsAre(60'000, 1, 28, 28));
  EXPECT_EQ(data.test.size(), 10'000);
  EXPECT_TRUE(same(data.train.labels.slice(0, 0, 5), at::tensor({5, 0, 4, 1, 9}, at::kLong)));
  EXPECT_NEAR(data.train.inputs.sum().item<double>() / (60'000.0 * 784 * 255), 0.1307, 1e-4);
}

TEST_F(RealData, OneEpochOfMnistPasses95Percent) {
  const ScratchFolder folder;
  const auto result = zoo::run(
      {.benchmark = "mnist", .settings = {{"epochs", 1}}, .data = mnist, .out = folder.path()});
  EXPECT_GT(result.model.value().metrics.at("accuracy_without_fallback"), 0.95);
}

}  // namespace
}  // namespace boat::test
