#include <boat/zoo/tasks/run.h>

#include <boat/zoo/data/idx.h>
#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/train/safetensors.h>
#include "idx_files.h"
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;

zoo::RunHooks stop_after(std::int64_t steps) {
  return {.after_step = [steps](zoo::Trainer& trainer, const at::Tensor& /*loss*/) {
    return trainer.steps_done() < steps;
  }};
}

class Training : public testing::Test {
 protected:
  Training() { write_idx_folder(folder / "data"); }

  /// 18 steps on tiny images.
  [[nodiscard]] zoo::Request images(const std::string& out) const {
    return {.benchmark = "mnist",
            .settings = {{"epochs", 3}, {"batch_size", 16}, {"width", 4}},
            .data = folder / "data",
            .out = folder / out};
  }

  [[nodiscard]] zoo::Request resuming(const std::string& out) const {
    return {.benchmark = "mnist", .out = folder / out, .resume = true};
  }

  [[nodiscard]] zoo::Json metrics_of(zoo::Request request) const {
    request.out = folder / "model";
    fs::remove_all(request.out);
    return zoo::run(request).model.value().metrics;
  }

  ScratchFolder folder;
};

TEST(Trainer, VisitsEveryExampleOnceAnEpochInANewOrder) {
  struct Recorder : zoo::Task {
    torch::nn::Module& model() override { return *bits; }
    [[nodiscard]] std::int64_t size() const override { return 50; }
    at::Tensor loss(const at::Tensor& indices, double /*progress*/) override {
      batches.push_back(indices);
      return bits().sum();
    }
    BinaryParameter bits{at::zeros({1})};
    std::vector<at::Tensor> batches;
  } task;
  zoo::Trainer trainer(task, {.epochs = 2, .batch_size = 16}, /*seed=*/1);
  while (!trainer.finished()) trainer.step();
  ASSERT_EQ(task.batches.size(), 6);
  const auto epochs = at::cat(task.batches).view({2, 50});
  EXPECT_TRUE(same(std::get<0>(epochs.sort(1)), at::arange(50).expand({2, 50})));
  EXPECT_FALSE(same(epochs[0], epochs[1]));
}

TEST_F(Training, RecoversANarrowAndAWideFormula) {
  const zoo::Json wide{{"variables", 100}, {"terms", 10}, {"length", 5}, {"rows", 10'000}};
  for (const auto& settings : {zoo::Json::object(), wide}) {
    const auto metrics = metrics_of({.benchmark = "synthetic", .settings = settings});
    EXPECT_EQ(metrics.at("test_accuracy"), 1.0);
    EXPECT_EQ(metrics.at("formula_recovered"), true);
  }
}

TEST_F(Training, LearnsXor2d) {
  EXPECT_GE(metrics_of({.benchmark = "xor2d"}).at("test_accuracy"), 0.99);
}

TEST_F(Training, TheBaselinesLearnToo) {
  for (const auto* method : {"ste", "real"}) {
    EXPECT_GE(metrics_of({.benchmark = "synthetic", .method = method}).at("test_accuracy"), 0.95);
  }
}

TEST_F(Training, ReportsTheAccuracyOfTheSavedModel) {
  auto request = images("model");
  request.settings["epochs"] = 60;
  const double reported = metrics_of(request).at("test_accuracy");
  const auto test = zoo::read_idx_folder(folder / "data").test;
  const auto predicted = at::tensor(zoo::load_model(folder / "model").predict(test.inputs / 255));
  EXPECT_EQ(reported, predicted.eq(test.labels).sum().item<double>() / 30);
  EXPECT_GT(reported, 0.9);
}

TEST_F(Training, ThePaperRecipeLetsTheFirstClassWin) {
  auto request = images("model");
  request.recipe = "paper";
  EXPECT_EQ(zoo::run(request).model.value().rules.policy(), (modules::Policy{{0, 1, 2}, 0}));
}

TEST_F(Training, ValidationReportsNoTestScore) {
  auto request = images("model");
  request.validate = true;
  const auto metrics = metrics_of(request);
  EXPECT_TRUE(metrics.contains("validation_accuracy"));
  EXPECT_FALSE(metrics.contains("test_accuracy"));
}

TEST_F(Training, ResumesExactlyFromWithinAndBetweenEpochs) {
  zoo::run(images("whole"));
  EXPECT_FALSE(zoo::run(images("parts"), stop_after(4)).model);
  EXPECT_ERROR("the run has not finished", zoo::load_model(folder / "parts"));
  EXPECT_FALSE(zoo::run(resuming("parts"), stop_after(12)).model);
  EXPECT_TRUE(zoo::run(resuming("parts")).model);
  EXPECT_TRUE(same(zoo::read_safetensors(folder / "parts/checkpoint.safetensors").tensors,
                   zoo::read_safetensors(folder / "whole/checkpoint.safetensors").tensors));
  EXPECT_EQ(zoo::read_file(folder / "parts/rules.txt"), zoo::read_file(folder / "whole/rules.txt"));
}

TEST_F(Training, ResumesOnlyTheSameRunButForMoreEpochs) {
  zoo::run(images("model"));
  EXPECT_ERROR("already exists", zoo::run(images("model")));
  EXPECT_ERROR("nothing to resume", zoo::run(resuming("absent")));
  auto request = resuming("model");
  request.seed = 2;
  EXPECT_ERROR("started with seed 1, so it cannot resume with 2", zoo::run(request));
  request.seed = 1;
  request.settings = {{"rate", 0.5}};
  EXPECT_ERROR("started with rate 1e-05", zoo::run(request));
  request.settings = {{"epochs", 2}};
  EXPECT_ERROR("it is at step 18, but 2 epochs have only 12", zoo::run(request));
  request.settings = {{"epochs", 4}};
  EXPECT_EQ(zoo::run(request).model.value().training.at("settings").at("epochs"), 4);
  write_idx_folder(folder / "data");
  EXPECT_ERROR("was trained on other data", zoo::run(request));
}

TEST_F(Training, AModelOfVersion1StillPredicts) {
  const auto test = zoo::read_idx_folder(folder / "data").test;
  auto model = zoo::load_model(BOAT_FIXTURES "/version1/bands");
  EXPECT_TRUE(same(at::tensor(model.predict(test.inputs / 255)), test.labels));
}

TEST_F(Training, ACheckpointOfVersion1StillResumes) {
  fs::copy(BOAT_FIXTURES "/version1/xor2d", folder / "model");
  // It was saved after 100 epochs. One more is far too few to learn afresh.
  const zoo::Request request{
      .benchmark = "xor2d", .settings = {{"epochs", 101}}, .out = folder / "model", .resume = true};
  std::int64_t steps_taken = 0;
  std::int64_t steps_per_epoch = 0;
  const auto result =
      zoo::run(request, {.after_step = [&](zoo::Trainer& trainer, const at::Tensor&) {
                 ++steps_taken;
                 steps_per_epoch = trainer.steps_per_epoch();
                 return true;
               }});
  EXPECT_EQ(steps_taken, steps_per_epoch);
  EXPECT_GE(result.model.value().metrics.at("test_accuracy"), 0.99);
}

TEST_F(Training, AModelWithAnUnregisteredEncoderIsRefusedByName) {
  EXPECT_ERROR("there is no registered encoder 'tanh'",
               zoo::load_model(BOAT_FIXTURES "/version4/disc"));
}

TEST(Registries, RefuseANameThatIsTaken) {
  EXPECT_ERROR("'mnist'", zoo::register_benchmark(zoo::find_benchmark("mnist")));
  EXPECT_ERROR("'lenet'", zoo::register_encoder(zoo::find_encoder("lenet")));
}

TEST_F(Training, ABadRequestLeavesNoFolder) {
  const auto run_with = [&](const char* name, const zoo::Json& value) {
    auto request = images("model");
    request.settings[name] = value;
    return zoo::run(request);
  };
  EXPECT_ERROR("has no setting 'variables'", run_with("variables", 5));
  EXPECT_ERROR("epochs must be a whole number, got 1.5", run_with("epochs", 1.5));
  for (const auto* encoder : {"symmetric", "mlp"}) {
    EXPECT_ERROR("takes another kind of input", run_with("encoder", encoder));
  }
  EXPECT_ERROR("holds a constraint task's model",
               run_with("encoder_from", BOAT_FIXTURES "/version4/sudoku"));
  EXPECT_ERROR("epochs must be from 1", run_with("epochs", 0));
  EXPECT_ERROR("1 concepts cannot tell 3 classes apart", run_with("concepts", 1));
  EXPECT_ERROR("at most 1e+08 bits", run_with("rules", 1'000'000'000));
  EXPECT_ERROR("rate must be in [0, 1]", run_with("rate", 2));
  EXPECT_FALSE(fs::exists(folder / "model"));
}

}  // namespace
}  // namespace boat::test
