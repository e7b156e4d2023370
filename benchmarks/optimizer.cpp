#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "comparison.h"
#include "plain_boat.h"

namespace boat::bench {
namespace {

/// A weight's seven floats are read, and the four that change are written. Flips are too rare to
/// count.
constexpr double kBytesOfAStep = 44;

/// Bop, the temperatures' Adam and the clip, on `parameters` tensors of `count` weights.
Work prepare_step(std::int64_t parameters, std::int64_t count, const Setup& setup) {
  const auto model = std::make_shared<torch::nn::Module>();
  for (std::int64_t i = 0; i < parameters; ++i) {
    const BinaryParameter bits(at::rand({count}, setup.device) < 0.5);
    model->register_module(std::to_string(i), bits.ptr());
    bits->temperature.detach().uniform_(0, kMaxTemperature);
    // In a check, a third of the bits cross the threshold at once.
    for (auto& tensor : bits->parameters()) {
      tensor.mutable_grad() = at::empty_like(tensor).normal_(0, setup.checking ? 0.1 : 0.01);
    }
  }
  return [model, step = stepper(*model, setup.is_fused()), checking = setup.checking] {
    step();
    return checking ? model->parameters() : std::vector<at::Tensor>();
  };
}

/// Forward and backward.
Work prepare_noise(std::int64_t count, const Setup& setup) {
  const auto bits = at::empty({count}, setup.device).bernoulli_().requires_grad_();
  const auto temperature = at::empty_like(bits).uniform_(0, kMaxTemperature).requires_grad_();
  const auto gradient = at::randn_like(bits);
  const auto uniform = [=] {  // A check needs the numbers that our path draws.
    if (!setup.checking) return at::rand_like(bits);
    return noise(at::zeros_like(bits), at::ones_like(bits), noise_key(setup.device));
  };
  return [=] {
    const auto noisy = setup.is_fused() ? noise(bits, temperature, noise_key(setup.device))
                                        : reference::noise(bits, temperature, uniform());
    auto results = torch::autograd::grad({noisy}, {bits, temperature}, {gradient});
    results.push_back(noisy);
    return results;
  };
}

}  // namespace

std::vector<Comparison> optimizer_comparisons() {
  constexpr std::int64_t kLarge = 1 << 24;
  std::vector<Comparison> comparisons;
  for (const std::int64_t count : {std::int64_t{1 << 16}, kLarge / 10, kLarge}) {
    const auto shape = std::to_string(count);
    comparisons.push_back({.work = "step",
                           .shape = shape,
                           .prepare = std::bind_front(prepare_step, 1, count),
                           .bytes = count == kLarge ? kBytesOfAStep * kLarge : 0});
    comparisons.push_back({"noise", shape, std::bind_front(prepare_noise, count)});
  }
  comparisons.push_back({"step", "200x1024", std::bind_front(prepare_step, 200, 1024)});
  return comparisons;
}

}  // namespace boat::bench
