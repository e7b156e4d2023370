#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/noise.h>
#include <boat/reference.h>
#include "comparison.h"

namespace boat::bench {
namespace {

/// The cheapest plain way to learn what the fused step reports: the flips, and whether any
/// gradient is not finite.
at::Tensor plain_checked_step(const BopStep& bop, const AdamStep& adam) {
  TORCH_CHECK((bop.gradient.sum() + adam.gradient.sum()).isfinite().item<bool>());
  const auto before = bop.bits.to(at::kBool);
  reference::step(bop);
  reference::step(adam);
  return bop.bits.to(at::kBool).ne_(before).count_nonzero();
}

/// Bop, the temperatures' Adam and the clip. If `bare`, the plain path neither counts flips nor
/// checks gradients, though the fused one always does.
Work prepare_step(std::int64_t count, bool bare, Path path, at::Device device) {
  const auto zeros = [&] { return at::zeros({count}, device); };
  const BopStep bop{.bits = zeros().bernoulli_(),
                    .gradient = zeros().normal_(0, 1e-2),
                    .momentum = zeros().normal_(0, 1e-6),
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
    std::vector results{bop.bits, bop.momentum, adam.values};
    if (path == Path::Fused) {
      const auto tally = fused_step(bop, adam);
      if (!bare) results.push_back(tally[0]);
    } else if (bare) {
      reference::step(bop);
      reference::step(adam);
    } else {
      results.push_back(plain_checked_step(bop, adam));
    }
    return results;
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
    comparisons.push_back({"step", shape, std::bind_front(prepare_step, count, /*bare=*/false)});
    comparisons.push_back(
        {"bare_step", shape, std::bind_front(prepare_step, count, /*bare=*/true)});
    comparisons.push_back({"noise", shape, std::bind_front(prepare_noise, count), /*random=*/true});
  }
  return comparisons;
}

}  // namespace boat::bench
