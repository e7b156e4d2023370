#include <boat/zoo/data/augment.h>

#include <ATen/ATen.h>
#include <ATen/native/GridSamplerUtils.h>

#include <span>

#include "kernels/warp.h"

namespace boat::zoo {
namespace {

constexpr const char* kName = "boat::zoo::augmented_batch";

/// Returns maps from a result's pixel to its source, [count, 2, 3]. Coordinates run from -1 to 1,
/// so a pixel is 2 / side.
at::Tensor draw_maps(std::int64_t count, const at::Tensor& images, const at::TensorOptions& options,
                     const Augmentation& how) {
  auto maps = at::empty({count, 2, 3}, options).uniform_(-1, 1);
  maps.narrow(2, 0, 2).mul_(how.warp).add_(at::eye(2, options));
  maps.select(2, 2).select(1, 0).mul_(2 * how.shift / static_cast<double>(images.size(3)));
  maps.select(2, 2).select(1, 1).mul_(2 * how.shift / static_cast<double>(images.size(2)));
  if (how.mirror) maps.select(1, 0).mul_(at::empty({count, 1}, options).bernoulli_() * 2 - 1);
  return maps;
}

at::Tensor batch_in_one_pass(const at::Tensor& images, const at::Tensor& indices,
                             const Augmentation& how) {
  const std::span chosen(indices.const_data_ptr<std::int64_t>(), indices.numel());
  for (const auto index : chosen) {
    TORCH_CHECK_INDEX(index >= 0 && index < images.size(0), kName, ": there is no image ", index);
  }
  const auto count = std::ssize(chosen);
  const auto maps = draw_maps(count, images, at::kFloat, how);
  const auto shape = images.sizes().slice(1);
  auto batch =
      at::empty({count, shape[0], shape[1], shape[2]}, at::kFloat, at::MemoryFormat::ChannelsLast);
  kernels::warp({.images = images.const_data_ptr<std::uint8_t>(),
                 .indices = chosen.data(),
                 .maps = maps.const_data_ptr<float>(),
                 .batch = batch.data_ptr<float>(),
                 .count = count,
                 .channels = shape[0],
                 .height = shape[1],
                 .width = shape[2],
                 .background = static_cast<float>(how.background)});
  return batch;
}

}  // namespace

at::Tensor random_affine(const at::Tensor& images, double shift, double warp, bool mirror) {
  constexpr auto kBilinear =
      static_cast<std::int64_t>(at::native::detail::GridSamplerInterpolation::Bilinear);
  constexpr auto kZeros = static_cast<std::int64_t>(at::native::detail::GridSamplerPadding::Zeros);
  const auto maps = draw_maps(images.size(0), images, images.options(), {shift, warp, mirror});
  const auto grid = at::affine_grid_generator(maps, images.sizes(), /*align_corners=*/false);
  return at::grid_sampler_2d(images, grid, kBilinear, kZeros, /*align_corners=*/false);
}

at::Tensor augmented_batch(const at::Tensor& images, const at::Tensor& indices,
                           const Augmentation& how) {
  TORCH_CHECK_VALUE(
      images.dim() == 4 && indices.dim() == 1, kName,
      ": expected images, [count, channels, height, width], and a list of indices, got ",
      images.sizes(), " and ", indices.sizes());
  const bool bytes = images.scalar_type() == at::kByte;
  const auto places = indices.to(images.device(), at::kLong);
  const bool is_quick = bytes && images.is_cpu() && images.numel() > 0;
  if (is_quick && images.is_contiguous())
    return batch_in_one_pass(images, places.contiguous(), how);
  const auto batch = images.index_select(0, places);
  if (is_quick) return batch_in_one_pass(batch.contiguous(), at::arange(batch.size(0)), how);
  const auto inked = (bytes ? batch / 255 : batch) - how.background;
  return random_affine(inked, how.shift, how.warp, how.mirror) + how.background;
}

}  // namespace boat::zoo
