#pragma once

#include <ATen/core/Tensor.h>

#include <boat/coding.h>

/// Until its first step, a bit's weight may say how firm it is to start, by lying that far from the
/// boundary between the two bits: firmness / 256 of the way to its own. It reads as the bit all the
/// same, and the firmness goes wherever the weight goes: into files, copies and other processes.
///
/// Only the firmnesses 2, 6, ..., 254 are written. They are exact in bfloat16, and an initialiser
/// or an average of models hardly ever leaves nothing but those.
namespace boat::detail {

/// The firmness that would put a weight at its bit.
inline constexpr double kFullFirmness = 256;

/// Returns float32 weights for Boolean `bits` that carry the nearest firmness that they can.
at::Tensor with_firmness(const at::Tensor& bits, const at::Tensor& firmness, Coding coding);

/// Returns the firmness that each weight carries, in float32, and 0 for those that carry none.
at::Tensor carried_firmness(const at::Tensor& weight, Coding coding);

}  // namespace boat::detail
