#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/zoo/data/augment.h>
#include <boat/zoo/models/pool.h>
#include "comparison.h"

namespace boat::bench {
namespace {

constexpr std::int64_t kBatch = 128;

/// From stored bytes to a batch as `cifar10`'s first convolution takes it.
Work prepare_batch(const Setup& setup) {
  const auto on = at::device(setup.device);
  const auto images = at::randint(256, {10'000, 3, 32, 32}, on.dtype(at::kByte));
  return [=] {
    const auto indices = at::randint(images.size(0), {kBatch}, on.dtype(at::kLong));
    const auto batch =
        setup.is_fused() ? zoo::augmented_batch(images, indices, {3, 0.1, true})
                         : zoo::random_affine(images.index_select(0, indices) / 255, 3, 0.1, true);
    return std::vector{batch.contiguous(at::MemoryFormat::ChannelsLast)};
  };
}

/// Forward and backward, on what that convolution gives.
Work prepare_pool(const Setup& setup) {
  const auto draw = [&](std::int64_t side) {
    return at::randn({kBatch, side, side, 32}, setup.device)
        .to(at::kBFloat16)
        .permute({0, 3, 1, 2});
  };
  const auto maps = draw(32).requires_grad_();
  return [=, gradient = draw(16)] {
    const auto pooled = setup.is_fused() ? zoo::max_pool(maps) : at::max_pool2d(maps, 2);
    return std::vector{pooled, torch::autograd::grad({pooled}, {maps}, {gradient}).front()};
  };
}

}  // namespace

std::vector<Comparison> encoder_comparisons() {
  return {{"batch", "128x3x32x32", prepare_batch}, {"pool", "128x32x32x32", prepare_pool}};
}

}  // namespace boat::bench
