#include <cstdlib>

#include <boat/modules/dimacs.h>
#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/archive.h>
#include <boat/zoo/data/cifar.h>
#include <boat/zoo/data/idx.h>
#include <boat/zoo/data/image_folder.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/data/sudoku.h>
#include <boat/zoo/data/svhn.h>
#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/train/ready_models.h>
#include "support/dense_cnf.h"
#include "support/process.h"
#include "support/warnings.h"

namespace boat::test {
namespace {

class RealData : public testing::Test {
 protected:
  void SetUp() override {
    const char* root = std::getenv("BOAT_DATA");
    if (root == nullptr || *root == '\0') GTEST_SKIP() << "BOAT_DATA is not set";
    data_sets = root;
    mnist = data_sets / "mnist";
  }

  std::filesystem::path data_sets;
  std::filesystem::path mnist;
};

/// Only MNIST has to be there.
#define SKIP_WITHOUT(name) \
  if (!std::filesystem::exists(data_sets / (name))) GTEST_SKIP() << "there is no " << (name)

TEST_F(RealData, MnistReadsAsPublished) {
  const auto data = zoo::read_idx_folder(mnist);
  EXPECT_THAT(data.train.inputs.sizes(), testing::ElementsAre(60'000, 1, 28, 28));
  EXPECT_EQ(data.test.size(), 10'000);
  EXPECT_TRUE(same(data.train.labels.slice(0, 0, 5), at::tensor({5, 0, 4, 1, 9}, at::kLong)));
  EXPECT_NEAR(data.train.inputs.sum().item<double>() / (60'000.0 * 784 * 255), 0.1307, 1e-4);
}

TEST_F(RealData, MnistHasTheChecksumsThatDownloadsExpect) {
  SKIP_WITHOUT("mnist/train-images-idx3-ubyte.gz");
  for (const auto& file : zoo::official::mnist().files) {
    EXPECT_EQ(zoo::sha256_of(mnist / file.name), file.sha256);
    EXPECT_EQ(std::filesystem::file_size(mnist / file.name), file.bytes);
  }
}

TEST_F(RealData, TheConstraintLossMatchesDenseAutogradOnSatlib) {
  SKIP_WITHOUT("satlib");
  const Warnings warnings;
  int files = 0;
  const auto check = [&](const std::filesystem::path& name, std::string_view text) {
    SCOPED_TRACE(name);
    const auto cnf = modules::parse_dimacs(text);
    EXPECT_TRUE(modules::parse_dimacs(modules::to_dimacs(cnf)) == cnf);
    const std::array shape{2L, cnf.atoms()};
    expect_as_dense(cnf, at::rand(shape), {.facts = random_facts(shape, 0.3)});
    ++files;
  };
  zoo::for_each_file(
      zoo::find_source(data_sets / "satlib", "uf20-91"),
      [](const auto& name) { return name.extension() == ".cnf"; }, check);
  EXPECT_GT(files, 1000);
  EXPECT_THAT(warnings.messages, testing::Not(testing::Contains(testing::HasSubstr("header"))));
}

TEST_F(RealData, SudokusFormulaHasItsAuthorsClauses) {
  SKIP_WITHOUT("cl-ste");
  const auto clauses_of = [](const modules::Cnf& cnf) {
    std::vector<std::vector<modules::CnfLiteral>> clauses;
    clauses.reserve(cnf.clauses());
    for (int i = 0; i < cnf.clauses(); ++i) clauses.push_back(cnf.clause(i).vec());
    std::ranges::sort(clauses);
    return clauses;
  };
  modules::Cnf theirs;
  zoo::for_each_file(
      zoo::find_source(data_sets / "cl-ste", "cnf"),
      [](const auto& name) { return name.filename() == "sudoku.cnf"; },
      [&](const auto& /*name*/, std::string_view text) { theirs = modules::parse_dimacs(text); });
  EXPECT_TRUE(clauses_of(theirs) == clauses_of(zoo::sudoku_formula()));
}

TEST_F(RealData, ConstraintFilesReadAsPublished) {
  SKIP_WITHOUT("cl-ste");
  const auto published = data_sets / "cl-ste";
  EXPECT_EQ(zoo::read_puzzles(published).size(), 18'000);
  const auto train = [&](const char* name, const std::filesystem::path& data, zoo::Json settings) {
    const ScratchFolder folder;
    settings["epochs"] = 1;
    return zoo::run(
               {.benchmark = name, .settings = settings, .data = data, .out = folder / "model"})
        .model.value()
        .metrics;
  };
  EXPECT_EQ(train("shortest-path", published, {}).at("held_out_examples"), 322);
  // A list is refused unless each of its answers follows from the images as we read them.
  const zoo::Json listed{{"lists", published}, {"width", 8}, {"batch_size", 16}};
  EXPECT_GT(train("apply2x2", published, listed).at("operator_accuracy"), 0.95);
  EXPECT_GT(train("add2x2", mnist, listed).at("digit_accuracy"), 0.9);
}

TEST_F(RealData, Cifar10ReadsAsPublished) {
  SKIP_WITHOUT("cifar10");
  const auto data = zoo::read_cifar10(data_sets / "cifar10");
  EXPECT_EQ(data.train.size(), 50'000);
  EXPECT_EQ(data.classes[data.train.label_span().front()], "frog");
  EXPECT_TRUE(close(data.train.inputs.sum({0, 2, 3}) / (50'000.0 * 1024 * 255),
                    at::tensor({0.4914, 0.4822, 0.4465}), 1e-3));
}

TEST_F(RealData, SvhnsMatFileAgreesWithTheSameImagesAsPng) {
  SKIP_WITHOUT("svhn/svhn_train_first1083_png.tar.gz");
  const auto by_digit = [](const zoo::Dataset& data) {
    const auto images = at::cat({data.train.inputs, data.test.inputs}).to(at::kLong);
    return at::zeros({10, 3, 32, 32}, at::kLong)
        .index_add(0, at::cat({data.train.labels, data.test.labels}), images);
  };
  const auto png = zoo::read_image_folder(data_sets / "svhn/svhn_train_first1083_png.tar.gz", 32);
  EXPECT_TRUE(same(by_digit(zoo::read_svhn(data_sets / "svhn")), by_digit(png)));
}

TEST_F(RealData, FilesThatMatlabWroteReadAlike) {
  SKIP_WITHOUT("format_samples");
  const auto expected = at::arange(1, 25, at::kDouble).view({4, 3, 2}).permute({2, 1, 0});
  for (const auto* kind : {"7.4_GLNX86", "6.5.1_GLNX86", "6.1_SOL2"}) {
    const auto file = data_sets / c10::str("format_samples/test3dmatrix_", kind, ".mat");
    EXPECT_TRUE(same(zoo::read_mat(file, "test3dmatrix"), expected));
  }
  EXPECT_ERROR("it is truncated",
               zoo::read_mat(data_sets / "format_samples/svhn_train_32x32_TRUNCATED.mat", "X"));
}

TEST_F(RealData, RulesTellAll200BirdsApartByTheirTrueConcepts) {
  SKIP_WITHOUT("cub");
  const ScratchFolder folder;
  const auto result = zoo::run({.benchmark = "cub",
                                .settings = {{"true_concepts", true}},
                                .data = data_sets / "cub",
                                .out = folder.path()});
  EXPECT_EQ(result.model.value().rules.classes().size(), 200);
  EXPECT_GE(result.model.value().metrics.at("accuracy_without_fallback"), 0.99);
}

TEST_F(RealData, TheReadyModelsScoreWhatTheyClaim) {
  SKIP_WITHOUT("cifar10");
  const std::map<std::string, double> least{
      {"binary-cifar10", 0.833}, {"cifar10", 0.88}, {"mnist", 0.994}, {"sums-to-odd", 0.99}};
  const auto cifar10 = zoo::read_cifar10(data_sets / "cifar10");
  ASSERT_EQ(zoo::ready_models().size(), least.size());
  for (const auto& ready : zoo::ready_models()) {
    const auto model = zoo::load_model(ready.name);
    const auto metrics = ready.name.ends_with("cifar10")
                             ? zoo::measure(model, cifar10, model.read(cifar10.test.inputs))
                             : zoo::evaluate(model, mnist);
    // Another CPU rounds differently, which can change a few of the 10,000 answers.
    EXPECT_NEAR(metrics.at("test_accuracy"), ready.test_accuracy, 0.002) << ready.name;
    EXPECT_GE(ready.test_accuracy, least.at(ready.name)) << ready.name;
  }
}

TEST_F(RealData, ThePaperRecipesLearnEarly) {
  for (const auto& [name, epochs, least] :
       {std::tuple{"mnist", 1, 0.95}, {"sums-to-odd", 10, 0.92}}) {
    const ScratchFolder folder;
    const auto result = zoo::run({.benchmark = name,
                                  .recipe = "paper",
                                  .settings = {{"epochs", epochs}},
                                  .data = mnist,
                                  .out = folder.path()});
    EXPECT_GT(result.model.value().metrics.at("test_accuracy"), least) << name;
  }
}

TEST_F(RealData, OneEpochOfMnistPasses95Percent) {
  const ScratchFolder folder;
  const auto result = zoo::run(
      {.benchmark = "mnist", .settings = {{"epochs", 1}}, .data = mnist, .out = folder.path()});
  EXPECT_GT(result.model.value().metrics.at("accuracy_without_fallback"), 0.95);
}

}  // namespace
}  // namespace boat::test
