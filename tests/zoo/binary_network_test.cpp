#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/train/safetensors.h>
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"
#include "watch_steps.h"

namespace boat::test {
namespace {

class BinaryNetwork : public testing::Test {
 protected:
  BinaryNetwork() { write_archive(request.data / "cifar-10-binary.tar.gz", cifar_files()); }

  ScratchFolder folder;
  zoo::Request request{.benchmark = "binary-cifar10",
                       .settings = {{"width", 8}, {"depth", 1}, {"batch_size", 20}, {"epochs", 30}},
                       .data = folder / "data",
                       .out = folder / "model"};
};

TEST_F(BinaryNetwork, LearnsUnderBothMethodsAndIsStoredAsBits) {
  for (const std::string method : {"boat", "ste"}) {
    request.method = method;
    request.out = folder / method;
    const auto trained = zoo::run(request).model.value();
    EXPECT_EQ(trained.metrics.at("test_accuracy"), 1);
    const auto bits = binary_parameters(trained.module());
    ASSERT_EQ(bits.size(), 3);
    for (const auto& [name, each] : bits) EXPECT_EQ(zoo::method_name(each->method()), method);

    const auto stored = zoo::read_safetensors(request.out / zoo::kWeightsFile).tensors;
    EXPECT_EQ(stored.at("bits.encoder.layers.3.branch.2.kernel.weight").nbytes(), 8 * 8 * 9 / 8);
    const auto images = at::rand({5, 3, 32, 32});
    EXPECT_TRUE(same(zoo::load_model(request.out).logits(images), trained.logits(images)));
  }
}

TEST_F(BinaryNetwork, PredictsOnPackedKernelsThatFollowFurtherTraining) {
  const auto model = zoo::load_model(BOAT_FIXTURES "/version4/binary");
  const auto images = at::rand({4, 3, 32, 32});
  auto encoder = model.encoder();
  const auto before = model.logits(images);
  EXPECT_TRUE(close(before, encoder.forward(images), 0.02));
  EXPECT_TRUE(binary_parameters(*model.packed->of(encoder).ptr()).empty());
  EXPECT_EQ(model.packed->of(encoder).ptr(), model.packed->of(encoder).ptr());

  Optimizer optimizer(model.module(), {.learning_rate = 0.1});
  encoder.forward(images).sum().backward();
  optimizer.step();
  EXPECT_FALSE(close(model.logits(images), before, 0.1));
  EXPECT_TRUE(close(model.logits(images), encoder.forward(images), 0.02));
  model.module().parameters().back().data().add_(100);  // As LibTorch's SGD writes.
  EXPECT_TRUE(close(model.logits(images), encoder.forward(images), 0.02));
  EXPECT_EQ(zoo::evaluate(zoo::load_model(BOAT_FIXTURES "/version4/binary"), request.data)
                .at("test_accuracy"),
            1);
}

TEST_F(BinaryNetwork, ResumesExactlyUnderTheDefaultRule) {
  request.settings["measure_every"] = 7;
  const auto whole = zoo::run(request).model.value();
  request.out = folder / "parts";
  request.settings["measure_every"] = 40;  // Measuring packs a copy, which must change nothing.
  zoo::run(request, {.after_step = [](auto& trainer, const auto& /*loss*/) {
             return trainer.steps_done() < 50;
           }});
  const auto resumed =
      zoo::run({.benchmark = request.benchmark, .out = request.out, .resume = true});
  EXPECT_TRUE(same(state_dict(resumed.model.value().module()), state_dict(whole.module())));
  EXPECT_TRUE(
      zoo::read_safetensors(request.out / zoo::kCheckpointFile)
          .tensors.contains("optimizer.state.encoder.layers.3.branch.2.kernel.weight.firmness"));
}

TEST_F(BinaryNetwork, NoStepWaits) { expect_no_waits(request); }

}  // namespace
}  // namespace boat::test
