// Planes of bits, and their fit to float layers.

#include <boat/binarize.h>

#include <torch/csrc/autograd/autograd.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/embedding.h>

#include <filesystem>

#include <boat/optimizer.h>
#include <boat/pack.h>
#include <boat/packed.h>
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

namespace nn = torch::nn;

BOAT_TEST_ON(Binarize, backends());

/// The fit's definition: each plane is the signs of what is left, times each output's mean size.
at::Tensor fitted(const at::Tensor& weight, int planes) {
  auto rest = weight.detach().flatten(1);
  for (int plane = 0; plane < planes; ++plane) {
    rest = rest - at::where(rest >= 0, 1, -1) * rest.abs().mean(1, true);
  }
  return weight.detach() - rest.view_as(weight);
}

template <typename Float>
void expect_the_fitted_layer(Float layer, const at::Tensor& input) {
  layer->to(input.device());
  const auto weight = layer->weight.detach().clone();
  for (const int planes : {1, 2, 3}) {
    layer->weight.set_data(weight);
    auto binary = binarize(layer, planes);
    layer->weight.set_data(fitted(weight, planes));
    const auto expected = layer(input);
    const double tolerance = input.is_cuda() ? 3e-3 : 1e-5;  // A GPU convolves in TF32.
    EXPECT_TRUE(close(binary(input), expected, tolerance)) << planes;
    binary->eval();
    EXPECT_TRUE(close(binary(input), expected, tolerance)) << planes;
    pack(*binary);
    EXPECT_TRUE(close(binary(input), expected, tolerance)) << planes;
  }
}

TEST_P(Binarize, ALayerComputesWithTheFittedWeightsInTrainingInEvaluationAndPacked) {
  expect_the_fitted_layer(nn::Linear(70, 33), normal({2, 5, 70}));
  expect_the_fitted_layer(nn::Linear(nn::LinearOptions(600, 500).bias(false)), normal({600}));
  expect_the_fitted_layer(nn::Conv1d(nn::Conv1dOptions(6, 6, 4)
                                         .groups(6)
                                         .padding(torch::kSame)
                                         .padding_mode(torch::kCircular)),
                          normal({2, 6, 9}));
  expect_the_fitted_layer(
      nn::Conv2d(nn::Conv2dOptions(20, 22, 3).groups(2).stride(2).padding(1).padding_mode(
          torch::kReflect)),
      normal({2, 20, 7, 7}).to(at::MemoryFormat::ChannelsLast));
  expect_the_fitted_layer(
      nn::Conv3d(nn::Conv3dOptions(3, 5, 2).dilation(2).padding(1).padding_mode(torch::kReplicate)),
      normal({1, 3, 4, 4, 4}));
}

TEST_P(Binarize, MergedPlanesGetTheGradientsOfSeparateOnes) {
  BinaryConv2d layer(4, 6, 3, {.groups = 2, .planes = 2});
  layer->to(device());
  to_channels_last(*layer);
  const auto input = normal({2, 4, 5, 5});
  const auto gradients = [&](bool is_training) {
    layer->train(is_training);
    return torch::autograd::grad({layer(input).square().sum()}, layer->parameters());
  };
  const auto merged = gradients(true);
  const auto apart = gradients(false);
  for (std::size_t i = 0; i < merged.size(); ++i) EXPECT_TRUE(close(merged[i], apart[i], 3e-3));
}

TEST_P(Binarize, EachBitStartsAsFirmAsItsWeightWasLarge) {
  for (const auto type : {at::kFloat, at::kBFloat16}) {
    nn::Linear layer(4, 1);
    layer->weight.set_data(row({0.125, -0.5, 0.875, -2.5}).view({1, 4}).to(type));
    auto binary = binarize(layer);
    const auto weight = binary->kernel->weight;
    EXPECT_EQ(weight.scalar_type(), type);
    Optimizer optimizer(*binary->kernel);
    weight.mutable_grad() = at::zeros_like(weight);
    optimizer.step();
    EXPECT_TRUE(same(weight, row({1, -1, 1, -1}).view({1, 4}).to(type)));
    EXPECT_TRUE(same(optimizer.state_dict().at("state.weight.firmness")[0],
                     row({34, 130, 226, 254}).to(at::kByte)));
  }
}

TEST(Firmness, BecomesTheLatentsOfSteAndIsDroppedByBop) {
  BinaryParameter mask(at::tensor({1, 0, 1}), kNoNoise);
  mask->set_firmness(at::tensor({0, 65, 999}));
  EXPECT_TRUE(same(mask(), at::tensor({1.0F, 0.0F, 1.0F})));
  const auto copy = std::dynamic_pointer_cast<BinaryParameterImpl>(mask->clone());
  set_method(*copy, Method::Ste);
  EXPECT_TRUE(same(copy->weight * 256, at::tensor({2.0F, -66.0F, 254.0F})));

  Optimizer optimizer(*mask, {.bop = {.rate = 0.1}});
  mask->weight.mutable_grad() = at::zeros(3);
  optimizer.step();
  EXPECT_TRUE(same(mask->weight, at::tensor({1.0F, 0.0F, 1.0F})));
  EXPECT_ERROR("firmness must be at least 0", mask->set_firmness(at::full(3, NAN)));
}

struct HoldsALayer : nn::Module {
  nn::Linear member = register_module("member", nn::Linear(8, 8));
  nn::Sequential inner = register_module("inner", nn::Sequential(nn::Linear(8, 8)));
  at::Tensor forward(const at::Tensor& x) { return inner->forward(member(x)); }
};

nn::Sequential mixed_sequence() {
  const nn::Linear twice(8, 8);
  nn::Sequential model(nn::Embedding(10, 8), twice, nn::ReLU(), twice, HoldsALayer(),
                       nn::Linear(8, 3));
  return model;
}

TEST(BinarizeSequential, SaysWhatItConvertedAndLeftAndSavesEveryPlane) {
  auto model = mixed_sequence();
  const auto report = binarize(model, 2, {"5"});
  EXPECT_THAT(
      c10::str(report),
      testing::MatchesRegex("Made binary, with 2 planes:\n"
                            "  1          weights moved by [0-9]+%\n"
                            "  4.inner.0  weights moved by [0-9]+%\n"
                            "Left as they were:\n"
                            "  0          torch::nn::EmbeddingImpl has no binary form\n"
                            "  4.member   it is a module's member, whose type cannot change\n"
                            "  5          it is in skip\n"
                            "Size: .*"));
  EXPECT_EQ(report.bytes_before - report.bytes_after, 2 * (64 * 4 - 16 - 16 * 4));
  EXPECT_EQ(model->ptr(1), model->ptr(3));

  const auto tokens = at::arange(10);
  const auto expected = model->forward(tokens);
  const auto file = std::filesystem::path(testing::TempDir()) / "planes.boat";
  save_packed(*model, file);
  auto loaded = mixed_sequence();
  binarize(loaded, 2, {"5"});
  pack(*loaded);
  load_packed(*loaded, file);
  EXPECT_TRUE(close(loaded->forward(tokens), expected, 1e-5));
}

// The file holds weights of (3, -1) and (-1, -3), which two planes fit exactly, and biases of 0.5.
TEST(BinarizeSequential, AReleasedFileWithPlanesOpens) {
  BinaryLinear layer(2, 2, {.planes = 2});
  load_packed(*layer, BOAT_FIXTURES "/version4/planes.boat");
  EXPECT_TRUE(close(layer(at::tensor({1.0F, 10.0F})), at::tensor({-6.5F, -30.5F}), 1e-6));
}

struct WithShortcut : nn::SequentialImpl {
  nn::Linear shortcut = register_module("shortcut", nn::Linear(4, 2));
};

TEST(BinarizeSequential, AChildThatItDoesNotCallIsLeft) {
  const auto derived = std::make_shared<WithShortcut>();
  derived->push_back(nn::Linear(4, 3));
  const auto report = binarize(nn::Sequential(std::shared_ptr<nn::SequentialImpl>(derived)));
  EXPECT_EQ(report.left.at(0).name, "shortcut");
  EXPECT_NE(derived->ptr(0)->as<BinaryLinearImpl>(), nullptr);
  EXPECT_EQ(derived->forward(at::ones({1, 4})).size(1), 3);
}

TEST(BinarizeSequential, AnErrorLeavesTheModelAsItWas) {
  auto model = mixed_sequence();
  EXPECT_ERROR("'4.iner' in skip matches no module. The nearest is '4.inner'.",
               binarize(model, 1, {"4.iner"}));
  EXPECT_ERROR("planes must be from 1 to 8, got 0", binarize(model, 0));
  model->ptr<nn::LinearImpl>(5)->weight.detach()[0][0] = NAN;
  EXPECT_ERROR("the weights of '5' must be finite", binarize(model));
  EXPECT_TRUE(binary_parameters(*model).empty());
  EXPECT_ERROR("must be affine", BinaryLinear(2, 2, {.affine = false, .planes = 2}));
}

}  // namespace
}  // namespace boat::test
