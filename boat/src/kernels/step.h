#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include <boat/detail/host_device.h>

namespace boat::kernels {

/// What a step met. It has the layout of a tensor of three 64-bit integers.
struct Tally {
  std::int64_t flips = 0;
  std::int64_t non_finite = 0;
  std::int64_t non_binary = 0;

  friend BOAT_HOST_DEVICE Tally operator+(const Tally& a, const Tally& b) {
    return {a.flips + b.flips, a.non_finite + b.non_finite, a.non_binary + b.non_binary};
  }
};

/// A larger gradient counts as non-finite: its square could overflow and freeze Adam for good.
inline constexpr float kLargestGradient = 1e18F;

BOAT_HOST_DEVICE inline bool is_usable(float gradient) {
  return fabsf(gradient) <= kLargestGradient;
}

/// An average's mass is what it makes of a gradient of ones: 1 - (1 - rate)^t after t steps.
/// Returns the factor by which further steps raise it.
BOAT_HOST_DEVICE inline float growth(float mass, float rate, std::int64_t steps) {
  if (mass == 0) return 1;
  return 1 - (1 / mass - 1) * expm1f(static_cast<float>(steps) * log1pf(-rate));
}

/// Bop with threshold on one bit (Neural DNF, algorithm 1, lines 9-11).
struct BopUpdate {
  float* bits = nullptr;
  const float* gradient = nullptr;
  float* momentum = nullptr;
  const double* threshold_on_device = nullptr;  ///< If not null, it replaces #threshold.
  float rate = 0;  ///< 1 - gamma, stored directly because gamma is nearly 1.
  float threshold = 0;
  float mass = 1;  ///< The bias correction that #threshold includes.
  float low = 0;   ///< Bits are this or 1.

  struct Element {
    float bit, gradient, momentum;
  };

  [[nodiscard]] BOAT_HOST_DEVICE Element read(std::int64_t i) const {
    return {bits[i], gradient[i], momentum[i]};
  }

  [[nodiscard]] BOAT_HOST_DEVICE Tally write(std::int64_t i, const Element& old) const {
    const bool binary = old.bit == low || old.bit == 1;
    const bool usable = is_usable(old.gradient);
    if (!binary || !usable) return {0, usable ? 0 : 1, binary ? 0 : 1};

    const float average = old.momentum + rate * (old.gradient - old.momentum);
    momentum[i] = average;
    const bool flips = old.bit == 1 ? average > threshold : average < -threshold;
    if (flips) bits[i] = low + 1 - old.bit;
    return {flips ? 1 : 0, 0, 0};
  }
};

/// Adam with decoupled weight decay on one value, then a clip to [lowest, highest].
struct AdamUpdate {
  float* values = nullptr;
  const float* gradient = nullptr;
  float* mean = nullptr;
  float* square = nullptr;
  float mean_rate = 0;     ///< 1 - beta1
  float square_rate = 0;   ///< 1 - beta2
  float mean_mass = 1;     ///< 1 - beta1^t
  float step_size = 0;     ///< learning rate / (1 - beta1^t)
  float square_scale = 1;  ///< 1 / sqrt(1 - beta2^t)
  float epsilon = 0;
  float shrink = 1;  ///< 1 - learning rate * weight decay
  float lowest = 0;
  float highest = 0;
  bool count_flips = false;  ///< Whether the values' signs stand for bits.

  struct Element {
    float value, gradient, mean, square;
  };

  [[nodiscard]] BOAT_HOST_DEVICE Element read(std::int64_t i) const {
    return {values[i], gradient[i], mean[i], square[i]};
  }

  [[nodiscard]] BOAT_HOST_DEVICE Tally write(std::int64_t i, const Element& old) const {
    if (!is_usable(old.gradient)) return {0, 1, 0};

    const float new_mean = old.mean + mean_rate * (old.gradient - old.mean);
    const float new_square = old.square + square_rate * (old.gradient * old.gradient - old.square);
    const float after =
        old.value * shrink - step_size * new_mean / (sqrtf(new_square) * square_scale + epsilon);
    mean[i] = new_mean;
    square[i] = new_square;
    // Unlike fminf and fmaxf, comparisons do not turn a NaN weight into a bound.
    const float floored = after < lowest ? lowest : after;
    values[i] = floored > highest ? highest : floored;
    return {count_flips && (old.value > 0) != (after > 0) ? 1 : 0, 0, 0};
  }
};

/// A CUDA graph replays a launch with the arguments that it captured. This count on the device
/// tells the launch how many steps have passed since.
struct Clock {
  std::int64_t* now = nullptr;  ///< Null without a graph. Each launch adds 1 when it is done.
  std::int64_t planned_at = 0;

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t elapsed() const {
    return now == nullptr ? 0 : *now - planned_at;
  }
};

/// Both updates in one pass, as for bits and their temperatures. Either may be left empty.
struct Step {
  /// Work is shared out in tiles of this many weights, each within one tensor.
  static constexpr std::int64_t kTileSize = 256;

  BopUpdate bop;
  AdamUpdate adam;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t tiles() const { return detail::tiles_of(count, kTileSize); }

  /// Returns the step to take now, with all that only the device knows filled in.
  [[nodiscard]] BOAT_HOST_DEVICE Step as_of(const Clock& clock) const {
    auto step = *this;
    if (bop.threshold_on_device != nullptr) {
      step.bop.threshold = static_cast<float>(*bop.threshold_on_device);
    }
    if (const auto steps = clock.elapsed(); steps > 0) {
      const float square_mass = 1 / (adam.square_scale * adam.square_scale);
      step.bop.threshold *= growth(bop.mass, bop.rate, steps);
      step.adam.step_size /= growth(adam.mean_mass, adam.mean_rate, steps);
      step.adam.square_scale /= sqrtf(growth(square_mass, adam.square_rate, steps));
    }
    return step;
  }

  /// All is read before anything is written, so that a GPU waits for memory once.
  BOAT_HOST_DEVICE Tally operator()(std::int64_t i) const {
    const auto bit = bop.bits != nullptr ? bop.read(i) : BopUpdate::Element{};
    const auto value = adam.values != nullptr ? adam.read(i) : AdamUpdate::Element{};
    return (bop.bits != nullptr ? bop.write(i, bit) : Tally{}) +
           (adam.values != nullptr ? adam.write(i, value) : Tally{});
  }
};

/// The steps of many tensors, to be taken together.
struct Steps {
  std::span<const Step> each;  ///< On the host.
  Tally* tallies;              ///< On the device: one for each step, to add to.
  Clock clock;
};

}  // namespace boat::kernels
