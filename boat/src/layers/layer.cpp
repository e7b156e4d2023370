#include <boat/detail/layer.h>

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/TracerMode.h>
#include <torch/library.h>

#include <atomic>
#include <cmath>

#include <boat/detail/packed_layer.h>
#include <boat/detail/parallel.h>
#include "kernels/packed/activations.h"

namespace boat::detail {
namespace {

// A linear layer with at least so many weights, on fewer than so many rows, takes about as long as
// reading its weights. Packing them is that one reading, and the packed product is nearly free.
constexpr std::int64_t kWeightsWorthPacking = 1 << 18;
constexpr std::int64_t kRowsWorthPacking = 128;

bool needs_gradient(const auto&... tensors) {
  return at::GradMode::is_enabled() && ((tensors.defined() && tensors.requires_grad()) || ...);
}

at::Tensor pad(const at::Tensor& input, const Window& window) {
  Shape ends;  // The last dimension's come first.
  for (auto axis = window.dimensions() - 1; axis >= 0; --axis) {
    ends.insert(ends.end(), {window.before[axis], window.after[axis]});
  }
  if (window.mode == PaddingMode::Constant) return at::constant_pad_nd(input, ends, window.value);
  constexpr const char* kModes[] = {"constant", "reflect", "replicate", "circular"};
  return at::pad(input, ends, kModes[static_cast<int>(window.mode)]);
}

/// Views [outputs] so that it broadcasts over so many further dimensions.
at::Tensor along_channels(const at::Tensor& values, std::int64_t dimensions) {
  if (dimensions == 0) return values;
  Shape shape(dimensions + 1, 1);
  shape.front() = -1;
  return values.view(shape);
}

Shape concrete_sizes(const at::Tensor& tensor) {
  Shape sizes;
  for (const auto& size : tensor.sym_sizes()) sizes.push_back(size.guard_int(__FILE__, __LINE__));
  return sizes;
}

/// The op boat::binary_layer. With a `method`, the weights are a binary parameter's own tensor.
at::Tensor binary_layer(const at::Tensor& input, const at::Tensor& weights,
                        const std::optional<at::Tensor>& gain,
                        const std::optional<at::Tensor>& bias, at::IntArrayRef sliding,
                        std::int64_t groups, std::int64_t mode, double value, bool is_training,
                        std::optional<std::int64_t> method, std::int64_t coding,
                        std::int64_t planes) {
  const auto shape = concrete_sizes(weights);
  const Layer layer{
      make_window(at::IntArrayRef(shape).slice(2), sliding, static_cast<PaddingMode>(mode), value),
      groups,
      gain.value_or(at::Tensor()),
      bias.value_or(at::Tensor()),
      is_training,
      planes};
  if (!method) return run_layer(input, weights, layer);
  return run_layer_on_bits(input, weights, static_cast<Method>(*method),
                           static_cast<Coding>(coding), layer);
}

at::Tensor add_planes_op(const at::Tensor& apart, const std::optional<at::Tensor>& bias,
                         std::int64_t dimensions, std::int64_t planes) {
  return add_planes(apart, {.window = {.size = Shape(dimensions)},
                            .bias = bias.value_or(at::Tensor()),
                            .planes = planes});
}

}  // namespace

Window make_window(at::IntArrayRef size, at::IntArrayRef sliding, PaddingMode mode, double value) {
  const auto count = size.size();
  TORCH_CHECK_VALUE(sliding.size() == 4 * count && mode <= PaddingMode::Circular,
                    "boat: a layer's stride, dilation and padding do not fit its ", count,
                    " dimensions");
  const auto part = [&](std::size_t index) { return sliding.slice(index * count, count).vec(); };
  return {size.vec(), part(0), part(1), part(2), part(3), mode, value};
}

bool is_plain(const at::Tensor& tensor) {
  return tensor.is_cpu() && !at::isTensorSubclassLike(tensor) && !tensor.is_nested() &&
         tensor.layout() == at::kStrided && !tensor.is_neg() && !tensor._fw_grad(0).defined() &&
         !at::tracer::impl::is_dispatch_enabled() &&
         !c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerFrontMode);
}

bool holds_bits(const at::Tensor& weight, Coding coding) {
  if (!is_plain(weight) || !weight.is_non_overlapping_and_dense()) return false;
  const auto check = [&]<typename T>(T one) {
    const T low = low_value(coding);
    std::atomic<bool> holds = true;
    parallel_for(weight.numel() / 1024 + 1, 128, [&](std::int64_t begin, std::int64_t end) {
      const auto count = std::min(1024 * end, weight.numel()) - 1024 * begin;
      const auto* first = weight.const_data_ptr<T>() + 1024 * begin;
      if (!kernels::packed::holds_only(first, count, sizeof(T), &one, &low)) holds = false;
    });
    return holds.load();
  };
  const auto type = weight.scalar_type();
  if (type == at::kBFloat16) return check(at::BFloat16(1));
  if (type == at::kHalf) return check(at::Half(1));
  return type == at::kFloat && check(1.0F);
}

at::Tensor sums_of(const at::Tensor& input, const at::Tensor& weights, const Layer& layer,
                   const at::Tensor& bias) {
  const auto& window = layer.window;
  if (window.dimensions() == 0) return at::linear(input, weights, bias);
  const bool pads_itself =
      window.mode == PaddingMode::Constant && window.value == 0 && window.before == window.after;
  const auto maps = pads_itself ? input : pad(input, window);
  const auto zeros = pads_itself ? window.before : Shape(window.dimensions());
  if (window.dimensions() == 1) {
    return at::conv1d(maps, weights, bias, window.stride, zeros, window.dilation, layer.groups);
  }
  if (window.dimensions() == 2) {
    return at::conv2d(maps, weights, bias, window.stride, zeros, window.dilation, layer.groups);
  }
  return at::conv3d(maps, weights, bias, window.stride, zeros, window.dilation, layer.groups);
}

at::Tensor apply_affine(const at::Tensor& sums, const Layer& layer, std::int64_t terms) {
  if (!layer.gain.defined() && !layer.bias.defined()) return sums;
  const auto prepare = [&](const at::Tensor& values) {
    return along_channels(values.to(sums.scalar_type()), layer.window.dimensions());
  };
  const auto bias = prepare(layer.bias.defined() ? layer.bias : at::zeros_like(layer.gain));
  if (!layer.gain.defined()) return sums + bias;
  const auto gain = prepare(layer.gain);
  const auto scale = 1 / std::sqrt(terms);
  if (needs_gradient(sums, gain, bias) || !is_plain(sums) || !is_plain(gain) || !is_plain(bias)) {
    return bias.addcmul(sums, gain, scale);
  }
  auto output = sums;
  return at::addcmul_out(output, bias, sums, gain, scale);
}

at::Tensor add_planes(const at::Tensor& apart, const Layer& layer) {
  if (layer.planes == 1) return apart;
  const auto dimensions = layer.window.dimensions();
  const auto channels = apart.dim() - 1 - dimensions;
  const auto plane = [&](std::int64_t first) {
    return apart.slice(channels, first, {}, layer.planes);
  };
  auto sum = plane(0);
  for (std::int64_t next = 1; next < layer.planes; ++next) sum = sum + plane(next);
  if (!layer.bias.defined()) return sum;
  return sum + along_channels(layer.bias.to(sum.scalar_type()), dimensions);
}

at::Tensor scaled_weights(const at::Tensor& weights, const at::Tensor& gain, std::int64_t planes) {
  const auto shape = concrete_sizes(weights);
  const auto scales = gain / std::sqrt(c10::multiply_integers(shape.begin() + 1, shape.end()));
  if (planes == 1) return weights * along_channels(scales, weights.dim() - 1);
  // Channels that are last in memory stay so, and the sum then runs along whole rows.
  const auto channels = weights.suggest_memory_format() == at::MemoryFormat::Contiguous ? 1 : -1;
  const auto rows = weights.movedim(1, channels);
  const auto scaled = rows * along_channels(scales.to(rows.scalar_type()), rows.dim() - 1);
  return scaled.unflatten(0, {-1, planes})
      .sum(1, /*keepdim=*/false, rows.scalar_type())
      .movedim(channels, 1);
}

at::Tensor run_layer(const at::Tensor& input, const at::Tensor& weights, const Layer& layer) {
  const auto shape = concrete_sizes(weights);
  const auto terms = c10::multiply_integers(shape.begin() + 1, shape.end());
  // Training scales the weights where they are fewer than the outputs, or where that merges planes
  // into one product. Evaluation always scales the sums, so that sums of signs are exact.
  if (layer.is_training && layer.gain.defined() &&
      (layer.planes > 1 ||
       (!at::isTensorSubclassLike(input) && input.numel() > terms * shape[1] * layer.groups))) {
    return sums_of(input, scaled_weights(weights, layer.gain, layer.planes), layer, layer.bias);
  }
  const auto sums = sums_of(input, weights, layer);
  if (layer.planes == 1) return apply_affine(sums, layer, terms);
  return add_planes(apply_affine(sums, layer.planes_apart(), terms), layer);
}

at::Tensor run_layer_on_bits(const at::Tensor& input, const at::Tensor& weight, Method method,
                             Coding coding, const Layer& layer) {
  if (!layer.is_training && weight.dim() == 2 && is_plain(weight) && is_plain(input) &&
      !needs_gradient(input, weight, layer.gain, layer.bias) &&
      weight.scalar_type() == at::kFloat && input.scalar_type() == at::kFloat &&
      weight.numel() >= kWeightsWorthPacking &&
      input.numel() < kRowsWorthPacking * weight.size(1)) {
    return PackedLayer(PackedWeights::of(weight, method, coding, 1), layer).forward(input);
  }
  // An alias, since autocast would keep its cast of a leaf beyond the next step.
  const auto weights = method == Method::Boat && holds_bits(weight, coding)
                           ? weight.alias()
                           : read_bits(weight, {}, method, coding, /*is_training=*/false);
  return run_layer(input, weights, layer);
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "binary_layer(Tensor input, Tensor weights, Tensor? gain, Tensor? bias, int[] sliding, int "
      "groups, int padding_mode, float padding_value, bool training, int? method, int coding, "
      "int planes=1) -> Tensor",
      binary_layer);
  library.def("add_planes(Tensor apart, Tensor? bias, int dimensions, int planes) -> Tensor",
              add_planes_op);
  library.def("scaled_weights(Tensor weights, Tensor gain, int planes) -> Tensor", scaled_weights);
}

}  // namespace boat::detail
