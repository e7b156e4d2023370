#pragma once

#include <ATen/core/Tensor.h>

#include <boat/binary_parameter.h>
#include <boat/detail/window.h>

namespace boat::detail {

/// All of a linear layer or a convolution but its weights.
struct Layer {
  Window window = {};
  std::int64_t groups = 1;
  at::Tensor gain = {};  ///< [outputs × planes], or undefined for sums that are not scaled.
  at::Tensor bias = {};  ///< [outputs], or undefined.
  bool is_training = false;
  /// Each output has this many rows of weights, which follow each other, and adds their results.
  std::int64_t planes = 1;

  /// Returns the layer that gives each plane's scaled sums as an output of their own.
  [[nodiscard]] Layer planes_apart() const {
    return planes == 1 ? *this : Layer{window, groups, gain, {}, is_training};
  }
};

/// Returns the window of a layer whose weights have the shape [outputs, inputs, size...].
/// @param sliding The strides, the dilations, the paddings before and the paddings after, in turn.
Window make_window(at::IntArrayRef size, at::IntArrayRef sliding, PaddingMode mode, double value);

/// Returns whether this is an ordinary tensor on the CPU, whose memory a kernel may read: nothing
/// traces, wraps or distributes it.
bool is_plain(const at::Tensor& tensor);

/// Returns whether a plain tensor holds only the coding's two values. For others it is false.
bool holds_bits(const at::Tensor& weight, Coding coding);

/// Returns the layer's sums, before its gain and bias. `bias` is added by the product itself.
at::Tensor sums_of(const at::Tensor& input, const at::Tensor& weights, const Layer& layer,
                   const at::Tensor& bias = {});

/// Returns gain × sums / √terms + bias in the sums' type, and may overwrite the sums.
at::Tensor apply_affine(const at::Tensor& sums, const Layer& layer, std::int64_t terms);

/// Turns the result of Layer::planes_apart() into that of the layer.
at::Tensor add_planes(const at::Tensor& apart, const Layer& layer);

/// Returns the weights of the float layer that computes the same: [outputs, inputs / groups,
/// size...].
at::Tensor scaled_weights(const at::Tensor& weights, const at::Tensor& gain, std::int64_t planes);

/// Runs a layer with these weights.
at::Tensor run_layer(const at::Tensor& input, const at::Tensor& weights, const Layer& layer);

/// Runs a layer with the exact bits that a binary parameter's `weight` stands for. It avoids the
/// copy that reading them would make, which costs more than a small batch's product.
at::Tensor run_layer_on_bits(const at::Tensor& input, const at::Tensor& weight, Method method,
                             Coding coding, const Layer& layer);

}  // namespace boat::detail
