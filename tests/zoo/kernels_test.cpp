#include <torch/csrc/autograd/autograd.h>

#include <cmath>

#include <boat/zoo/data/augment.h>
#include <boat/zoo/models/pool.h>
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(EncoderKernels, backends_and_instruction_sets());

TEST_P(EncoderKernels, PoolingMatchesLibTorchsWithTiesAndOddValues) {
  const ThreadCount threads(3);
  for (const auto& shape : std::vector<std::vector<std::int64_t>>{
           {1, 2, 2, 1}, {3, 4, 6, 5}, {40, 24, 16, 70}, {2, 5, 4, 8}}) {
    const auto values = (2 * normal(shape)).round();
    values.view(-1).slice(0, 0, {}, 31).fill_(-INFINITY);
    const auto maps = values.to(at::kBFloat16).permute({0, 3, 1, 2}).requires_grad_();
    const auto expected = at::max_pool2d(maps, 2, 2, 0, 1, /*ceil_mode=*/true);
    const auto actual = zoo::max_pool(maps, /*keep_edges=*/true);
    const auto gradient = at::randn(expected.sizes(), expected.options());
    EXPECT_TRUE(same(actual, expected));
    EXPECT_TRUE(same(torch::autograd::grad({actual}, {maps}, {gradient})[0],
                     torch::autograd::grad({expected}, {maps}, {gradient})[0]));
  }
  const auto with_nan = row({1, NAN, INFINITY, 2}).to(at::kBFloat16).view({1, 1, 2, 2});
  EXPECT_TRUE(zoo::max_pool(with_nan).isnan().item<bool>());
  EXPECT_TRUE(zoo::max_pool(-with_nan).isnan().item<bool>());
}

TEST_P(EncoderKernels, ABatchInOnePassMatchesThePlainCalls) {
  const ThreadCount threads(3);
  const auto indices = at::randint(7, {50}, at::device(device()).dtype(at::kLong));
  for (const auto& shape : std::vector<std::vector<std::int64_t>>{
           {7, 1, 28, 28}, {7, 3, 20, 37}, {7, 4, 5, 3}, {7, 1, 1, 1}}) {
    const auto images = at::randint(256, shape, at::device(device()).dtype(at::kByte));
    for (const zoo::Augmentation how : {zoo::Augmentation{}, {3, 0.3, true}, {40, 0.1, false, 1}}) {
      at::manual_seed(2);
      const auto inked = images.index_select(0, indices) / 255 - how.background;
      const auto expected =
          zoo::random_affine(inked, how.shift, how.warp, how.mirror) + how.background;
      for (const auto& stored : {images, images.mT().contiguous().mT(), images / 255}) {
        at::manual_seed(2);
        EXPECT_TRUE(close(zoo::augmented_batch(stored, indices, how), expected, 0, 3e-5));
      }
    }
  }
  EXPECT_ERROR("there is no image 2",
               zoo::augmented_batch(at::zeros({2, 1, 3, 3}, at::kByte), at::tensor({2}), {}));
}

}  // namespace
}  // namespace boat::test
