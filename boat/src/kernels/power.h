#pragma once

#include <cmath>
#include <cstdint>

#include "tally.h"

/// The usual size of a tensor's first gradients, from which `flip_ratio` gets Bop's threshold.
namespace boat::kernels {

inline constexpr std::int64_t kGradientsToMeasure = 16;

/// Adds up the squares of the usable gradients, and counts them.
struct SquareSum {
  const float* gradient;
  std::int64_t count;
  double* totals;  ///< The sum, and the count.
};

struct PowerReading {
  double measured = 0;  ///< The gradients that have gone into #power.
  double power = 0;     ///< The mean of their mean squares.
};

/// Takes one more gradient into a reading, unless it is all zero or there are enough.
struct PowerUpdate {
  const double* totals;  ///< Those of a SquareSum.
  const double* before;  ///< A PowerReading on the device, or null for #known.
  PowerReading known;
  double factor;
  double otherwise;
  /// The new reading, and then the threshold: #factor times the root of its power, or #otherwise
  /// if nothing is measured.
  double* after;

  BOAT_HOST_DEVICE void operator()(std::int64_t /*item*/) const {
    auto [measured, power] = before != nullptr ? PowerReading{before[0], before[1]} : known;
    if (totals[0] > 0 && measured < kGradientsToMeasure)
      power += (totals[0] / totals[1] - power) / ++measured;
    after[0] = measured;
    after[1] = power;
    after[2] = measured > 0 ? sqrt(power) * factor : otherwise;
  }
};

}  // namespace boat::kernels
