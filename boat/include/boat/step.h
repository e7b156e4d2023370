#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <limits>

#include <boat/options.h>

/// @file
/// The fused updates beneath the optimizers, as the ops `boat::bop_step`, `boat::adam_step` and
/// `boat::boat_step`.
///
/// They work in place, on any floating-point type and any strides; float32 tensors that share one
/// layout need no copy. A weight whose gradient is not finite or exceeds 1e18, and a bit that is
/// neither 0 nor 1, is left as it is, with its state. Each returns three 64-bit integers on the
/// tensors' device: the flips, the non-finite gradients and the non-binary weights.

namespace boat {

/// One step of Bop. The tensors have one shape.
struct BopStep {
  at::Tensor bits = {};
  at::Tensor gradient = {};
  at::Tensor momentum = {};
  double rate = 0;
  double threshold = 0;
};

/// One step of Adam, then a clip. The tensors have one shape.
struct AdamStep {
  at::Tensor values = {};
  at::Tensor gradient = {};
  at::Tensor mean = {};
  at::Tensor square = {};
  std::int64_t step = 1;  ///< Counted from 1.
  double learning_rate = 0;
  AdamOptions options = {};
  double weight_decay = 0;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  bool count_flips = false;  ///< Count changes of sign as flips.
};

at::Tensor fused_step(const BopStep& bop);
at::Tensor fused_step(const AdamStep& adam);

/// Steps bits and their temperatures in one pass.
at::Tensor fused_step(const BopStep& bop, const AdamStep& adam);

}  // namespace boat
