#pragma once

#include <ATen/core/Tensor.h>

#include <boat/coding.h>

namespace boat {
/// @addtogroup kernels
/// @{

/// Above this temperature, noise could carry a bit closer to its opposite than to itself.
inline constexpr double kMaxTemperature = 0.5;

/// Draws a key for noise() from LibTorch's generator for `device`: one 64-bit integer.
at::Tensor noise_key(at::Device device);

/// Returns \f$w + (\bar w - w)\,\sigma\epsilon\f$, where \f$\bar w\f$ is the bit's opposite and
/// \f$\epsilon \sim U(0, 1)\f$ (Neural DNF, eq. 4.1), in the type of `bits`. The op is
/// `boat::noise`.
///
/// Each \f$\epsilon\f$ depends only on the key and the weight's row-major index: not on the
/// device, the threads or the strides. The backward pass draws it again instead of storing it.
/// The bits get the result's gradient unchanged, and the temperatures get it times
/// \f$(\bar w - w)\,\epsilon\f$.
///
/// @param bits Floating-point, of any shape.
/// @param temperature Of the same shape.
/// @param key From noise_key(), on the same device.
/// @param coding The two values that the bits hold.
/// @throws c10::ValueError For a wrong shape, type or device.
at::Tensor noise(const at::Tensor& bits, const at::Tensor& temperature, const at::Tensor& key,
                 Coding coding = Coding::ZeroOne);

/// @}
}  // namespace boat
