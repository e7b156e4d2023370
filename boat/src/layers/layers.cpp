#include <boat/layers.h>

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include <boat/detail/packed_layer.h>
#include "layers/claims.h"

namespace boat {
namespace {

constexpr const char* kLinear = "boat::BinaryLinear";
constexpr const char* kConv = "boat::BinaryConv";

void check_at_least(const char* layer, const char* name, at::IntArrayRef values,
                    std::int64_t least) {
  TORCH_CHECK_VALUE(std::ranges::min(values) >= least, layer, ": ", name, " must be at least ",
                    least, ", got ", std::ranges::min(values));
}

}  // namespace

void BinaryLayer::register_parts(torch::nn::Module& module, at::IntArrayRef shape,
                                 const BinaryLinearOptions& options) {
  TORCH_CHECK_VALUE(!packed_, module.name(),
                    ": a packed layer cannot be cloned or reset. Clone the "
                    "model before boat::pack.");
  check_at_least(module.name().c_str(), "planes", options.planes, 1);
  TORCH_CHECK_VALUE(options.planes == 1 || options.affine, module.name(),
                    ": several planes need gains, so the layer must be affine");
  planes_ = options.planes;
  auto rows = shape.vec();
  rows.front() *= planes_;
  kernel = module.register_module(
      "kernel", BinaryParameter(at::rand(rows) < 0.5, options.temperature, options.coding));
  if (options.affine) {
    gain = module.register_parameter("gain", at::full(rows.front(), 1 / std::sqrt(planes_)));
  }
  if (options.bias.value_or(options.affine)) {
    bias = module.register_parameter("bias", at::zeros(shape.front()));
  }
}

at::Tensor BinaryLayer::run(const at::Tensor& input, bool is_training) const {
  if (packed_) return packed_->forward(input);
  const detail::Layer layer{window_, groups_, gain, bias, is_training, planes_};
  const auto& bits = *kernel;
  // In training, forward() adds noise, takes sigmoids, and notices another optimizer's steps.
  const bool needs_forward =
      bits.is_training() &&
      (bits.is_noisy() || bits.method() != Method::Boat ||
       !(detail::is_claimed(bits.weight) || detail::holds_bits(bits.weight, bits.coding())));
  if (needs_forward) return detail::run_layer(input, bits.forward(), layer);
  return detail::run_layer_on_bits(input, bits.weight, bits.method(), bits.coding(), layer);
}

BinaryLinearImpl::BinaryLinearImpl(std::int64_t inputs, std::int64_t outputs,
                                   const BinaryLinearOptions& options)
    : inputs_(inputs), outputs_(outputs), options_(options) {
  check_at_least(kLinear, "inputs and outputs", {inputs, outputs}, 1);
  BinaryLinearImpl::reset();
}

void BinaryLinearImpl::reset() { register_parts(*this, {outputs_, inputs_}, options_); }

// NOLINTNEXTLINE(readability-make-member-function-const): a Sequential cannot hold it otherwise.
at::Tensor BinaryLinearImpl::forward(const at::Tensor& input) {
  TORCH_CHECK_VALUE(input.dim() > 0 && input.size(-1) == inputs_, kLinear,
                    ": the input must be [..., ", inputs_, "], got ", input.sizes());
  return run(input, this->is_training());
}

template <std::size_t D>
BinaryConvImpl<D>::BinaryConvImpl(std::int64_t inputs, std::int64_t outputs,
                                  torch::ExpandingArray<D> size,
                                  const BinaryConvOptions<D>& options)
    : inputs_(inputs), outputs_(outputs), options_(options) {
  check_at_least(kConv, "inputs, outputs and groups", {inputs, outputs, options.groups}, 1);
  check_at_least(kConv, "size", size, 1);
  check_at_least(kConv, "stride", options.stride, 1);
  check_at_least(kConv, "dilation", options.dilation, 1);
  check_at_least(kConv, "padding", options.padding, 0);
  TORCH_CHECK_VALUE(inputs % options.groups == 0 && outputs % options.groups == 0, kConv,
                    ": groups must divide the ", inputs, " inputs and the ", outputs,
                    " outputs, got ", options.groups);
  TORCH_CHECK_VALUE(options.padding_value == 0 || options.padding_mode == PaddingMode::Constant,
                    kConv, ": a padding_value needs PaddingMode::Constant");
  const auto list = [](at::IntArrayRef values) { return values.vec(); };
  groups_ = options.groups;
  window_ = {list(size),
             list(options.stride),
             list(options.dilation),
             list(options.padding),
             list(options.padding),
             options.padding_mode,
             options.padding_value};
  for (std::size_t axis = 0; options.same_padding && axis < D; ++axis) {
    TORCH_CHECK_VALUE(window_.stride[axis] == 1 && window_.before[axis] == 0, kConv,
                      ": same_padding needs a stride of 1, and no other padding");
    const auto total = window_.dilation[axis] * (window_.size[axis] - 1);
    window_.before[axis] = total / 2;
    window_.after[axis] = total - total / 2;
  }
  BinaryConvImpl::reset();
}

template <std::size_t D>
void BinaryConvImpl<D>::reset() {
  std::vector shape{outputs_, inputs_ / options_.groups};
  for (const auto side : window_.size) shape.push_back(side);
  register_parts(
      *this, shape,
      {options_.affine, options_.coding, options_.temperature, options_.bias, options_.planes});
}

template <std::size_t D>
at::Tensor BinaryConvImpl<D>::forward(const at::Tensor& input) {
  TORCH_CHECK_VALUE(input.dim() == D + 2 && input.size(1) == inputs_, kConv,
                    ": the input must be [batch, ", inputs_, "] and ", D, " more dimensions, got ",
                    input.sizes());
  return run(input, this->is_training());
}

// NOLINTBEGIN(misc-multiple-inheritance)
template class BinaryConvImpl<1>;
template class BinaryConvImpl<2>;
template class BinaryConvImpl<3>;
// NOLINTEND(misc-multiple-inheritance)

void to_channels_last(torch::nn::Module& model) {
  for (const auto& tensors : {model.parameters(), model.buffers()}) {
    for (const auto& tensor : tensors) {
      if (tensor.dim() == 4) tensor.set_data(tensor.detach().to(at::MemoryFormat::ChannelsLast));
      if (tensor.dim() == 5) tensor.set_data(tensor.detach().to(at::MemoryFormat::ChannelsLast3d));
    }
  }
}

}  // namespace boat
