#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/noise.h>
#include <boat/reference.h>
#include "comparison.h"

namespace boat::bench {
namespace {

/// Bop, the temperatures' Adam and the clip.
Work prepare_step(std::int64_t count, Path path, at::Device device) {
  const auto zeros = [&] { return at::zeros({count}, device); };
  const BopStep bop{.bits = zeros().bernoulli_(),
                    .gradient = zeros().normal_(0, 1e-2),
                    .momentum = zeros(),
                    .rate = 1e-5,
                    .threshold = 1e-6};
  AdamStep adam{.values = zeros().uniform_(0, kMaxTemperature),
                .gradient = zeros().normal_(0, 1e-2),
                .mean = zeros(),
                .square = zeros(),
                .step = 0,
                .learning_rate = 1e-3,
                .lowest = 0,
                .highest = kMaxTemperature};
  return [=]() mutable {
    ++adam.step;
    if (path == Path::Fused) {
      fused_step(bop, adam);
    } else {
      reference::step(bop);
      reference::step(adam);
    }
    return std::vector{bop.bits, bop.momentum, adam.values};
  };
}

/// Forward and backward.
Work prepare_noise(std::int64_t count, Path path, at::Device device) {
  const auto bits = at::empty({count}, device).bernoulli_().requires_grad_();
  const auto temperature = at::empty_like(bits).uniform_(0, kMaxTemperature).requires_grad_();
  const auto gradient = at::randn_like(bits);
  return [=] {
    const auto noisy = path == Path::Fused
                           ? noise(bits, temperature, noise_key(device))
                           : reference::noise(bits, temperature, at::rand_like(bits));
    auto results = torch::autograd::grad({noisy}, {bits, temperature}, {gradient});
    results.push_back(noisy);
    return results;
  };
}

}  // namespace

std::vector<Comparison> optimizer_comparisons() {
  std::vector<Comparison> comparisons;
  for (const std::int64_t count : {1 << 16, 1 << 24}) {
    const auto shape = std::to_string(count);
    comparisons.push_back({"step", shape, std::bind_front(prepare_step, count)});
    comparisons.push_back({"noise", shape, std::bind_front(prepare_noise, count), /*random=*/true});
  }
  return comparisons;
}

}  // namespace boat::bench
