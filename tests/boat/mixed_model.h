#pragma once

#include <ATen/ATen.h>

#include <boat/boat.h>

namespace boat::test {

/// A binary convolution with a continuous scale and shift.
struct MixedModel : torch::nn::Module {
  explicit MixedModel(at::Device device, std::int64_t channels = 4)
      : kernel(register_module("kernel", BinaryParameter(at::randint(2, {channels, 3, 3, 3})))),
        scale(register_parameter("scale", at::randn({channels}))),
        shift(register_parameter("shift", at::zeros({1}))) {
    Module::to(device);
  }

  /// Computes gradients on a random batch.
  void backward() {
    zero_grad();
    const auto images = at::randn({5, 3, 3, 3}, scale.options());
    const auto sums = (images.unsqueeze(1) * kernel()).sum({2, 3, 4});
    (sums * scale + shift - images.select(1, 0).sum({1, 2}).unsqueeze(1))
        .square()
        .mean()
        .backward();
  }

  void train_with(Optimizer& optimizer, int steps) {
    for (int step = 0; step < steps; ++step) {
      backward();
      optimizer.step();
    }
    optimizer.synchronize();
  }

  BinaryParameter kernel;
  at::Tensor scale;
  at::Tensor shift;
};

}  // namespace boat::test
