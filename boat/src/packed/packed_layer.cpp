#include <boat/detail/packed_layer.h>

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

namespace boat::detail {
namespace {

constexpr std::int64_t kWeightsInBlock = 1 << 24;

}  // namespace

PackedLayer::PackedLayer(PackedWeights weights, Layer layer)
    : layer_(std::move(layer)),
      step_{std::move(weights), layer_.planes_apart()},
      whole_({step_}),
      sums_({steps::Binary{step_.weights, {step_.layer.window, step_.layer.groups}}}) {}

at::Tensor PackedLayer::forward(const at::Tensor& input) const {
  const auto dimensions = step_.layer.window.dimensions();
  const bool lacks_batch = dimensions > 0 && input.dim() == dimensions + 1;
  const auto batch = lacks_batch ? input.unsqueeze(0) : input;
  auto output = whole_.forward(batch, {}, has_channels_last(batch));
  if (!output) output = on_16_bits(batch);
  if (!output) output = on_unpacked_blocks(batch);
  return add_planes(lacks_batch ? output->squeeze(0) : *output, layer_);
}

std::optional<ChainStep> PackedLayer::step() const {
  if (layer_.planes > 1) return std::nullopt;
  return step_;
}

std::string PackedLayer::describe() const {
  auto kernel = whole_.describe().at(0);
  if (layer_.planes == 1) return kernel;
  return c10::str(kernel, "; not fused, as it then adds its ", layer_.planes, " planes");
}

std::optional<at::Tensor> PackedLayer::on_16_bits(const at::Tensor& input) const {
  const bool is_cast =
      at::autocast::is_autocast_enabled(at::kCPU) && input.scalar_type() == at::kFloat;
  const auto type = is_cast ? at::autocast::get_autocast_dtype(at::kCPU) : input.scalar_type();
  if (!input.is_cpu() || (type != at::kBFloat16 && type != at::kHalf)) return std::nullopt;
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const auto sums = sums_.forward(input.to(type).to(at::kFloat), {}, has_channels_last(input));
  if (!sums) return std::nullopt;
  return apply_affine(sums->to(type), step_.layer, step_.weights.terms());
}

at::Tensor PackedLayer::on_unpacked_blocks(const at::Tensor& input) const {
  const auto& [weights, layer] = step_;
  TORCH_CHECK(input.is_floating_point(),
              "boat: a binary layer's input must be floating-point, got ", input.scalar_type());
  const auto outputs = weights.shape.front();
  const auto block = layer.groups > 1 ? outputs : kWeightsInBlock / weights.terms() + 1;
  std::vector<at::Tensor> sums;
  for (std::int64_t first = 0; first < outputs; first += block) {
    const auto some = weights.unpack(first, std::min(outputs, first + block), input.scalar_type());
    sums.push_back(sums_of(input, some, layer));
  }
  const auto all = sums.size() == 1 ? sums.front() : at::cat(sums, -1 - layer.window.dimensions());
  return apply_affine(all, layer, weights.terms());
}

}  // namespace boat::detail
