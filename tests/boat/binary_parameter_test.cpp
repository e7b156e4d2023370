#include <boat/binary_parameter.h>

#include <cmath>

#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(Parameter, backends());

constexpr std::array kMethods{Method::Boat, Method::Ste, Method::Real};

TEST_P(Parameter, ReadsFreshNoiseInTrainingAndExactBitsInEvaluation) {
  const auto bits = coin_flips({1000});
  BinaryParameter parameter(bits, 0.25);
  const auto noisy = parameter();
  const auto inwards = (noisy - bits) * (1 - 2 * bits);
  EXPECT_GE(inwards.min().item<double>(), 0);
  EXPECT_NEAR(inwards.max().item<double>(), 0.25, 0.005);
  EXPECT_FALSE(same(parameter(), noisy));
  parameter->eval();
  EXPECT_TRUE(same(parameter(), bits));
}

TEST_P(Parameter, KeepsItsBitsUnderEveryMethod) {
  const auto bits = coin_flips({500});
  for (const double temperature : {0.0, 0.5}) {
    BinaryParameter parameter(bits, temperature);
    parameter->eval();
    for (const auto method : {Method::Ste, Method::Real, Method::Boat, Method::Real, Method::Ste}) {
      set_method(*parameter, method);
      EXPECT_TRUE(same(parameter(), bits));
      EXPECT_TRUE(parameter->weight.isfinite().all().item<bool>());
    }
  }
}

TEST_P(Parameter, PassesGradientsAsEachMethodDefines) {
  for (const auto method : kMethods) {
    BinaryParameter parameter(coin_flips({20}));
    set_method(*parameter, method);
    const auto gradient = normal({20});
    const auto read = parameter();
    read.backward(gradient);
    const auto slope = method == Method::Real ? read * (1 - read) : at::ones_like(read);
    EXPECT_TRUE(close(parameter->weight.grad(), gradient * slope, 1e-6));
    EXPECT_EQ(parameter->temperature.grad().defined(), method != Method::Real);
  }
}

TEST_P(Parameter, CopiesTheBitsThatItIsGiven) {
  const auto bits = row({0, 1});
  BinaryParameter parameter(bits);
  parameter->set_bits(row({1, 1}));
  EXPECT_TRUE(same(bits, row({0, 1})));
  EXPECT_FALSE(bits.requires_grad());
  EXPECT_TRUE(same(parameter->weight, row({1, 1})));
}

TEST_P(Parameter, ClonesIntoSeparateRegisteredTensors) {
  BinaryParameter original(row({0, 1}), 0.125);
  set_method(*original, Method::Ste);
  const auto copy = std::dynamic_pointer_cast<BinaryParameterImpl>(original->clone());
  EXPECT_TRUE(same(state_dict(*copy), state_dict(*original)));
  EXPECT_EQ(copy->method(), Method::Ste);
  EXPECT_TRUE(copy->parameters().front().is_same(copy->weight));
  copy->set_bits(row({1, 0}));
  EXPECT_TRUE(same(original->bits(), row({0, 1}) > 0));
}

TEST_P(Parameter, KeepsTemperaturesInFloat32) {
  torch::nn::Module model;
  auto parameter = model.register_module("bits", BinaryParameter(row({0, 1})));
  model.to(at::kBFloat16);
  EXPECT_EQ(parameter->forward().dtype(), at::kBFloat16);
  EXPECT_TRUE(same(parameter->temperature, row({0.2, 0.2})));
}

TEST_P(Parameter, RefusesBadArguments) {
  EXPECT_ERROR("bits must be 0 or 1, got 0.5", BinaryParameter(row({0, 0.5})));
  EXPECT_ERROR("bits must be 0 or 1, got -1", BinaryParameter(row({1, -1})));
  EXPECT_ERROR("bits must be 0 or 1, got nan", BinaryParameter(row({NAN})));
  EXPECT_ERROR("temperature must be in [0, 0.5], got 0.6", BinaryParameter(row({0}), 0.6));
  EXPECT_ERROR("temperature must be in [0, 0.5], got nan", BinaryParameter(row({0}), NAN));
  EXPECT_ERROR("must have shape [2], got [1]", BinaryParameter(row({0, 1}))->set_bits(row({1})));
  torch::nn::Module empty;
  EXPECT_ERROR("has no boat::BinaryParameter", set_method(empty, Method::Ste));
}

}  // namespace
}  // namespace boat::test
