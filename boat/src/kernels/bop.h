#pragma once

#include <cstdint>

#include "tally.h"

namespace boat::kernels {

/// Bop with threshold on one bit (Neural DNF, algorithm 1, lines 9-11).
struct BopUpdate {
  float* bits = nullptr;
  const float* gradient = nullptr;
  float* momentum = nullptr;
  const double* threshold_on_device = nullptr;  ///< If not null, it replaces #threshold.
  float rate = 0;  ///< 1 - gamma, stored directly because gamma is nearly 1.
  float threshold = 0;
  float bias_correction = 1;  ///< The bias correction that #threshold includes.
  float low = 0;              ///< Bits are this or 1.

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

}  // namespace boat::kernels
