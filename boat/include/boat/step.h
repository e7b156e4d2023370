#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <limits>

#include <boat/budget.h>
#include <boat/coding.h>
#include <boat/options.h>

namespace boat {
/// @addtogroup kernels
/// @{

/// One step of the default flip rule.
///
/// The tensor is cut into blocks of block_size() weights, in the order of its memory. Each block
/// has a power \f$v\f$, the running mean of its gradient's mean square. Each bit has a firmness
/// \f$f\f$ from 0 to 255. With \f$w = \pm 1\f$ and a dither \f$u\f$ in [0, 1),
/// \f[ z = \frac{g}{\mathrm{inertia} \sqrt v}, \qquad
/// s = \sqrt{\frac{\mathrm{pace}}{1 + \mathrm{age} / 100}}, \qquad
/// f \leftarrow \min(255, \lfloor f - 3.2\,s\,w z + u \rfloor). \f]
/// Where \f$f < 0\f$ the bit flips, and \f$f\f$ becomes \f$4 z^2\f$, within [16, 255]. The dither
/// is a function of #step and the weight's index alone.
struct InertiaStep {
  at::Tensor bits = {};      ///< The binary weights, flipped in place.
  at::Tensor gradient = {};  ///< The gradient of the loss with respect to the bits.
  at::Tensor firmness = {};  ///< Bytes, in the shape of the bits, at first 13. Updated in place.
  at::Tensor power = {};     ///< A float32 for each block, at first 0. Updated in place.
  std::int64_t step = 1;     ///< The number of this step, from 1.
  double pace = 1;           ///< The learning rate as a share of its peak.
  double inertia = 1;        ///< Multiplies the evidence that a flip needs.
  std::int64_t age = 0;      ///< The steps so far that no schedule has slowed.
  Coding coding = Coding::ZeroOne;  ///< The two values that the bits hold.
};

/// Returns how many weights of a tensor share one InertiaStep::power: a slice along the first
/// dimension, such as one output's weights, or 256 if the slices are very short or very long.
std::int64_t block_size(at::IntArrayRef shape);

/// Brings bits back to their Budget after a flip rule's step, in time linear in their number.
///
/// Where a group has d ones too many, its d least firm ones are cleared, the earliest first among
/// equals, and get a firmness of 16. The firmest of those is the price of a place: the group's
/// other ones lose that much firmness, and its zeros gain it. So the ones are those bits that the
/// gradients favour most, even if they favour all. Too many zeros are treated likewise.
struct BudgetStep {
  at::Tensor bits = {};             ///< The binary weights, flipped in place.
  at::Tensor firmness = {};         ///< Bytes, in the shape of the bits. Updated in place.
  Budget budget = {};               ///< The ones to keep.
  at::Tensor frozen = {};           ///< Undefined, or Boolean: bits that count, but never flip.
  Coding coding = Coding::ZeroOne;  ///< The two values that the bits hold.
};

/// One step of Bop. The tensors have one shape.
struct BopStep {
  at::Tensor bits = {};             ///< The binary weights, flipped in place.
  at::Tensor gradient = {};         ///< The gradient of the loss with respect to the bits.
  at::Tensor momentum = {};         ///< The gradient's moving average, updated in place.
  double rate = 0;                  ///< The weight of a new gradient in the average.
  double threshold = 0;             ///< How far the average must oppose a bit to flip it.
  Coding coding = Coding::ZeroOne;  ///< The two values that the bits hold.
};

/// One step of Adam, then a clip. The tensors have one shape.
struct AdamStep {
  at::Tensor values = {};    ///< The parameter; it and both averages change in place.
  at::Tensor gradient = {};  ///< The gradient of the loss with respect to the values.
  at::Tensor mean = {};      ///< The gradient's moving average.
  at::Tensor square = {};    ///< The squared gradient's moving average.
  std::int64_t step = 1;     ///< The number of this step, from 1.
  double learning_rate = 0;  ///< The step size, at least 0.
  AdamOptions options = {};  ///< Adam's constants.
  double weight_decay = 0;   ///< Decoupled, as in AdamW.
  double lowest = -std::numeric_limits<double>::infinity();  ///< The clip's lower end.
  double highest = std::numeric_limits<double>::infinity();  ///< The clip's upper end.
  bool count_flips = false;                                  ///< Count changes of sign as flips.
};

/// Steps bits in place, and returns three counts on their device: the flips, the non-finite
/// gradients and the non-binary weights. The op is `boat::bop_step`.
///
/// Any floating-point type and any strides will do; float32 tensors that share one layout need no
/// copy. A weight whose gradient is not finite or exceeds 1e18, and a bit that is neither of its
/// two values, is left as it is, with its state.
/// @throws c10::ValueError For a wrong shape, type or device, or an option out of range.
at::Tensor fused_step(const BopStep& bop);

/// Takes a step of the default rule, and counts the flips, non-finite gradients and non-binary
/// weights. Bits and gradients of one 16-bit type need no copy either. The op is
/// `boat::inertia_step`.
at::Tensor fused_step(const InertiaStep& inertia);

/// Restores a budget, and counts the flips; the other two counts are zero.
at::Tensor fused_step(const BudgetStep& budget);

/// Takes a step of Adam, and counts the flips, non-finite gradients and non-binary weights. The op
/// is `boat::adam_step`.
at::Tensor fused_step(const AdamStep& adam);

/// Steps bits and their temperatures in one pass. The op is `boat::boat_step`.
at::Tensor fused_step(const BopStep& bop, const AdamStep& adam);

/// @}
}  // namespace boat
