#include <boat/zoo/data/features.h>
#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/tasks/prediction.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/safetensors.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

class Features : public testing::Test {
 protected:
  /// Three clusters, sorted by class. They are far from the origin, as a backbone's often are.
  static zoo::Safetensors clusters() {
    const auto labels = at::arange(90).floor_divide(30);
    const auto draw = [&] { return 50 + 8 * at::one_hot(labels, 6) + at::randn({90, 6}); };
    return {{{"features", draw()},
             {"labels", labels},
             {"test_features", draw()},
             {"test_labels", labels}},
            {{"classes", R"(["ant", "bee", "cat"])"}}};
  }

  [[nodiscard]] zoo::Dataset read(const zoo::Safetensors& contents) const {
    zoo::write_safetensors(file, contents);
    return zoo::read_labelled_features(file);
  }

  [[nodiscard]] zoo::Dataset read_with(const std::string& name, const at::Tensor& tensor) const {
    auto contents = clusters();
    contents.tensors[name] = tensor;
    if (!tensor.defined()) contents.tensors.erase(name);
    return read(contents);
  }

  ScratchFolder folder;
  std::filesystem::path file = folder / "data.safetensors";
};

TEST_F(Features, RulesAreLearnedScoredAndUsed) {
  auto contents = clusters();
  zoo::write_safetensors(file, contents);
  zoo::Request request{.benchmark = "features",
                       .settings = {{"epochs", 300}},
                       .data = file,
                       .out = folder / "model"};
  zoo::run(request);
  const auto model = zoo::load_model(request.out);
  EXPECT_EQ(zoo::evaluate(model, file).at("test_accuracy"), 1);
  const auto predictions = zoo::predict_files(model, {file});
  ASSERT_EQ(predictions.size(), 90);
  EXPECT_EQ(predictions[0].json.at("class"), "ant");
  EXPECT_THAT(predictions[89].text, testing::HasSubstr("data.safetensors[89]: cat\n"));
  EXPECT_EQ(model.predict(contents.tensors.at("features").to(at::kDouble)).back(), 2);

  contents.tensors["features"] += 1;  // As another backbone would give, with the same labels.
  zoo::write_safetensors(file, contents);
  request.resume = true;
  EXPECT_ERROR("was trained on other data", zoo::run(request));
  zoo::write_safetensors(file, {{{"features", at::ones({2, 5})}}});
  EXPECT_ERROR("has 5 features in a row, but the model takes [6]",
               zoo::predict_files(model, {file}));
}

TEST_F(Features, AnyTypeReadsAndEachStretchHasEveryClass) {
  for (const auto type : {at::kHalf, at::kBFloat16, at::kDouble, at::kByte}) {
    auto contents = clusters();
    for (auto& [name, tensor] : contents.tensors) tensor = tensor.to(type);
    const auto data = read(contents);
    EXPECT_TRUE(same(data.test.inputs, contents.tensors.at("test_features").to(at::kFloat)));
    EXPECT_TRUE(same(data.train.labels.slice(0, 75).bincount(), at::full({3}, 5, at::kLong)));
    EXPECT_TRUE(same(data.train.inputs.argmax(1), data.train.labels));
  }
}

TEST_F(Features, WithoutNamesOrATestSetTheLabelsNameTheClasses) {
  const auto data =
      read({{{"features", at::eye(10)}, {"labels", at::tensor({7, -1}).repeat(5).unsqueeze(1)}}});
  EXPECT_THAT(data.classes, testing::ElementsAre("-1", "7"));
  EXPECT_EQ(data.test.size(), 2);
  EXPECT_TRUE(same(data.test.rows, data.test.inputs.argmax(1)));
  EXPECT_TRUE(same(data.train.labels, 1 - data.train.inputs.argmax(1) % 2));
}

TEST_F(Features, AFaultyFileIsRefusedWithItsCause) {
  EXPECT_ERROR("data.safetensors: it has no tensor 'labels'. It has 'features'",
               read_with("labels", {}));
  EXPECT_ERROR("it has no tensor 'test_labels'", read_with("test_labels", {}));
  EXPECT_ERROR("[rows, size]", read_with("features", at::ones({90, 5, 6})));
  EXPECT_ERROR("'test_features' has 5", read_with("test_features", at::ones({90, 5})));
  EXPECT_ERROR("row 4 of 'features' holds NaN",
               read_with("features", at::ones({90, 6}).index_fill(0, at::tensor(4L), NAN)));
  EXPECT_ERROR("one label for each of the 90 rows", read_with("labels", at::ones({90, 3})));
  EXPECT_ERROR("must be whole numbers", read_with("labels", at::full({90}, 0.5)));
  EXPECT_ERROR("'labels' has 3, but the metadata names 3", read_with("labels", at::arange(90) % 4));
  EXPECT_ERROR("'test_labels' has 2, which 'labels' lacks",
               read_with("labels", at::arange(90) % 2));
  auto contents = clusters();
  contents.metadata["classes"] = "ant, bee, cat";
  EXPECT_ERROR("must be a JSON list of names", read(contents));
  contents.metadata["classes"] = R"(["ant", "bee", "ant"])";
  EXPECT_ERROR("has \"ant\" twice", read(contents));
}

}  // namespace
}  // namespace boat::test
