#pragma once

#include <ATen/core/Tensor.h>

namespace boat {

/// Above this temperature, noise could carry a bit closer to its opposite than to itself.
inline constexpr double kMaxTemperature = 0.5;

/// Draws a key for noise() from LibTorch's generator for `device`: one 64-bit integer.
at::Tensor noise_key(at::Device device);

/// Returns \f$w + (1 - 2w)\,\sigma\epsilon\f$ with \f$\epsilon \sim U(0, 1)\f$ (Neural DNF,
/// eq. 4.1), in the type of `bits`. The op is `boat::noise`.
///
/// Each \f$\epsilon\f$ depends only on the key and the weight's row-major index: not on the
/// device, the threads or the strides. The backward pass draws it again instead of storing it.
/// The bits get the result's gradient unchanged, and the temperatures get it times
/// \f$(1 - 2w)\,\epsilon\f$.
///
/// @param bits Zeros and ones, floating-point, of any shape.
/// @param temperature Of the same shape.
/// @param key From noise_key(), on the same device.
at::Tensor noise(const at::Tensor& bits, const at::Tensor& temperature, const at::Tensor& key);

}  // namespace boat
