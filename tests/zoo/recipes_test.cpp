#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/train/safetensors.h>
#include "idx_files.h"
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"
#include "watch_steps.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;
using zoo::Json;

/// Trains on stand-ins for each benchmark's files, whose classes are easy to tell apart.
class Recipes : public testing::Test {
 protected:
  [[nodiscard]] zoo::Request request_for(const std::string& name, const Json& changes) const {
    zoo::Request request{.benchmark = name, .out = folder / "model"};
    if (zoo::find_benchmark(name).reads_files) {
      request.data = folder / name;
      request.settings = {{"width", 4}, {"batch_size", 16}};
      if (!fs::exists(request.data)) write_data(name, request.data);
    }
    if (name == "sums-to-odd") request.settings["pairs"] = 96;
    if (name == "cub") {
      if (!fs::exists(folder / "backbone")) write_backbone(folder / "backbone");
      request.settings.update({{"backbone", folder / "backbone"}, {"size", 32}});
    }
    request.settings.update(changes);
    return request;
  }

  /// Also checks that the saved model scores what the run reported.
  static zoo::TrainedModel train(const zoo::Request& request) {
    fs::remove_all(request.out);
    auto model = zoo::run(request).model.value();
    const auto again = zoo::evaluate(zoo::load_model(request.out), request.data);
    EXPECT_EQ(again.at("test_accuracy"), model.metrics.at("test_accuracy"));
    return model;
  }

  ScratchFolder folder;

 private:
  static void write_data(const std::string& name, const fs::path& data) {
    if (name == "cifar10") {
      write_archive(data / "cifar-10-binary.tar.gz", cifar_files());
    } else if (name == "svhn") {
      write_svhn(data / "train_32x32.mat");
    } else if (name == "cub") {
      write_archive(data / "CUB_200_2011.tgz", cub_files());
    } else if (name == "images") {
      write_files(data, image_files("", 12));
    } else {
      write_idx_folder(data);
    }
  }
};

class EachBenchmark : public Recipes, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Zoo, EachBenchmark,
                         testing::Values("synthetic", "xor2d", "sums-to-odd", "mnist", "kmnist",
                                         "svhn", "cifar10", "cub", "images"));

TEST_P(EachBenchmark, LearnsUnderTheDefaultRecipe) {
  const bool one_step_an_epoch =
      GetParam() == "svhn" || GetParam() == "images" || GetParam() == "cub";
  auto request = request_for(GetParam(), {{"epochs", one_step_an_epoch ? 400 : 100}});
  // On so few pairs, one seed in eight misses the XOR unless it has spare concepts and rules.
  if (GetParam() == "sums-to-odd") {
    request.settings.update({{"concepts", 8}, {"rules", 32}, {"sharpen_by", 0.6}});
  }
  EXPECT_GE(train(request).metrics.at("accuracy_without_fallback"), 0.95);
}

TEST_P(EachBenchmark, RunsUnderThePaperRecipeWithEachMethod) {
  for (const std::string method : {"boat", "ste", "real"}) {
    auto request = request_for(GetParam(), {{"epochs", 1}});
    request.recipe = "paper";
    request.method = method;
    const auto model = train(request);
    EXPECT_EQ(zoo::method_name(model.network->dnf->literals->method()), method);
    EXPECT_EQ(model.training.at("settings").at("revive_every"), 0);
    EXPECT_EQ(model.metrics.contains("accuracy_before_thresholding"), method == "real");
  }
}

TEST_P(EachBenchmark, NoStepWaits) {
  for (const auto* recipe : {"default", "paper"}) {
    auto request = request_for(GetParam(), Json::object());
    request.recipe = recipe;
    request.out = folder / recipe;
    expect_no_waits(request);
  }
}

TEST_F(Recipes, EachBaselineLearnsAndLoadsAgain) {
  for (const auto& changes : std::vector<Json>{{{"head", "linear"}},
                                               {{"head", "linear"}, {"binarize", false}},
                                               {{"head", "senn"}},
                                               {{"head", "blackbox"}}}) {
    auto request = request_for("mnist", changes);
    request.settings["epochs"] = 30;
    EXPECT_EQ(train(request).metrics.at("test_accuracy"), 1.0) << changes;
    EXPECT_FALSE(fs::exists(request.out / "rules.txt"));
  }
}

TEST(LinearHead, StartsEachClassAtACodeOfItsOwn) {
  for (const std::int64_t classes : {10, 32, 40}) {
    const zoo::Baseline model(torch::nn::AnyModule(zoo::linear_encoder({{2}, 5})),
                              zoo::BaselineOptions{.concepts = 5, .classes = classes});
    const auto codes = model->head->parameters().front().gt(0).slice(0, 0, 32);
    EXPECT_TRUE(same(model.ptr()->classify(codes, {}).slice(1, 0, 32).argmax(1),
                     at::arange(codes.size(0))));
  }
}

TEST_F(Recipes, ASumOverTheBatchCountsThePenaltyOnce) {
  const auto first_loss = [&](bool sums, double regularization) {
    auto request = request_for(
        "synthetic",
        {{"sum_over_batch", sums}, {"batch_size", 100}, {"regularization", regularization}});
    fs::remove_all(request.out);
    double value = 0;
    zoo::run(request, {.after_step = [&](auto& /*trainer*/, const at::Tensor& loss) {
               value = loss.item<double>();
               return false;
             }});
    return value;
  };
  const double errors = first_loss(false, 0);
  const double penalty = first_loss(false, 0.5) - errors;
  EXPECT_GT(penalty, 1);
  EXPECT_NEAR(first_loss(true, 0.5), 100 * errors + penalty, 1e-3);
}

TEST_F(Recipes, AnExclusiveOrTakesMoreThanALinearHead) {
  const auto accuracy = [&](const std::string& name, const std::string& head) {
    Json changes{{"head", head}, {"epochs", 60}};
    // With one bit for each image, an MLP can settle on OR.
    if (name == "sums-to-odd" && head == "mlp") {
      changes.update({{"concepts", 32}, {"binarize", false}});
    }
    return train(request_for(name, changes)).metrics.at("test_accuracy");
  };
  EXPECT_LT(accuracy("sums-to-odd", "linear"), 0.95);
  EXPECT_GE(accuracy("sums-to-odd", "mlp"), 0.95);
  EXPECT_GE(accuracy("sums-to-odd", "blackbox"), 0.95);
  EXPECT_LT(accuracy("synthetic", "linear"), 0.95);
  EXPECT_GE(accuracy("synthetic", "mlp"), 0.99);
}

TEST_F(Recipes, AReusedEncoderGivesTheSameConcepts) {
  for (const auto* name : {"mnist", "cub"}) {
    const auto first = train(request_for(name, {{"epochs", 2}}));
    auto request =
        request_for(name, {{"epochs", 2}, {"head", "linear"}, {"encoder_from", folder / "model"}});
    request.out = folder / "second";
    EXPECT_TRUE(
        same(state_dict(*train(request).encoder().ptr()), state_dict(*first.encoder().ptr())));
    request.out = folder / "third";
    request.validate = true;
    EXPECT_ERROR("has seen the validation data", zoo::run(request));
  }
}

TEST_F(Recipes, AReadyModelsEncoderServesImagesOfAnotherSizeAndColour) {
  for (const auto* name : {"cifar10", "mnist"}) {
    auto request = request_for("images", {{"epochs", 2}, {"encoder_from", name}});
    request.settings.erase("width");
    EXPECT_TRUE(same(state_dict(*train(request).encoder().ptr()),
                     state_dict(*zoo::load_model(name).encoder().ptr())));
  }
}

TEST_F(Recipes, AnOlderRunGoesOnAsItWasStartedThoughItsRecipeHasChanged) {
  const auto resume_without = [&](const char* name, const char* encoder, const char* setting,
                                  int version) {
    auto request = request_for(name, {{"epochs", 1}, {"encoder", encoder}});
    request.recipe = "paper";
    train(request);
    auto checkpoint = zoo::read_safetensors(request.out / zoo::kCheckpointFile);
    auto json = Json::parse(checkpoint.metadata.at("boat_checkpoint"));
    json["plan"]["settings"].erase(setting);
    json["format_version"] = version;
    checkpoint.metadata["boat_checkpoint"] = json.dump();
    zoo::write_safetensors(request.out / zoo::kCheckpointFile, checkpoint);
    const auto result = zoo::run({.benchmark = name, .out = request.out, .resume = true});
    return result.model.value().training.at("settings").at(setting);
  };
  EXPECT_EQ(resume_without("cub", "resnet18", "sum_over_batch", 2), false);
  EXPECT_EQ(resume_without("mnist", "lenet", "encoder", 1), "lenet");
}

TEST_F(Recipes, ARunOnABackboneResumesExactly) {
  auto request = request_for("cub", {{"epochs", 70}});
  const auto whole = train(request);
  request.out = folder / "parts";
  zoo::run(request, {.after_step = [](auto& trainer, const auto& /*loss*/) {
             return trainer.steps_done() < 100;
           }});
  const auto result = zoo::run({.benchmark = "cub", .out = request.out, .resume = true});
  EXPECT_TRUE(same(state_dict(result.model.value().module()), state_dict(whole.module())));
  EXPECT_LT(result.history.front().at("step"), 100);
}

TEST_F(Recipes, ABackboneOfAnotherShapeIsRefusedByName) {
  const auto request = request_for("cub", Json::object());
  zoo::write_safetensors(folder / "backbone/model.safetensors",
                         {{{"conv1.weight", at::ones({2})}}});
  EXPECT_ERROR("backbone/model.safetensors: ", zoo::run(request));
}

}  // namespace
}  // namespace boat::test
