#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include <boat/detail/host_device.h>
#include "adam.h"
#include "bop.h"
#include "inertia.h"

namespace boat::kernels {

/// An average's bias correction is what it makes of a gradient of ones: 1 - (1 - rate)^t after t
/// steps. Returns the factor by which further steps raise it.
BOAT_HOST_DEVICE inline float growth(float bias_correction, float rate, std::int64_t steps) {
  if (bias_correction == 0) return 1;
  return 1 - (1 / bias_correction - 1) * expm1f(static_cast<float>(steps) * log1pf(-rate));
}

/// A CUDA graph replays a launch with the arguments that it captured. This count on the device
/// tells the launch how many steps have passed since.
struct Clock {
  std::int64_t* now = nullptr;  ///< Null without a graph. Each launch adds 1 when it is done.
  std::int64_t planned_at = 0;

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t elapsed() const {
    return now == nullptr ? 0 : *now - planned_at;
  }
};

/// The elements from `begin` up to `end`.
struct Range {
  std::int64_t begin, end;
};

/// One tensor's step: at most one flip rule, and Adam on the same indices, as for bits and their
/// temperatures.
struct Step {
  BopUpdate bop;
  InertiaUpdate inertia;
  AdamUpdate adam;
  std::int64_t count = 0;  ///< The elements in the arrays.
  /// The arrays may be a shard of a tensor: they start at this index among its #total elements.
  std::int64_t first = 0;
  std::int64_t total = 0;
  /// Work is shared out in tiles of this many elements of the whole tensor. They are also the
  /// blocks of InertiaUpdate.
  std::int64_t tile_size = 256;

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t tiles() const {
    return detail::tiles_of(total, tile_size);
  }

  /// Returns how many elements of the whole tensor a tile has.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t size_of(std::int64_t tile) const {
    return detail::least(tile_size, total - tile * tile_size);
  }

  /// Returns the indices in the arrays that the tiles from `begin` up to `end` cover, if any.
  [[nodiscard]] BOAT_HOST_DEVICE Range range_of(std::int64_t begin, std::int64_t end) const {
    const auto start = begin * tile_size - first;
    return {start < 0 ? 0 : start, detail::least(end * tile_size - first, count)};
  }

  /// Returns the step to take now, with all that only the device knows filled in.
  [[nodiscard]] BOAT_HOST_DEVICE Step as_of(const Clock& clock) const {
    auto step = *this;
    const auto steps = clock.elapsed();
    if (bop.threshold_on_device != nullptr) {
      step.bop.threshold = static_cast<float>(*bop.threshold_on_device);
    }
    if (inertia.power != nullptr) step.inertia.prepare(steps, first);
    if (steps > 0) {
      const float square_mass = 1 / (adam.square_scale * adam.square_scale);
      step.bop.threshold *= growth(bop.bias_correction, bop.rate, steps);
      step.adam.step_size /= growth(adam.mean_mass, adam.mean_rate, steps);
      step.adam.square_scale /= sqrtf(growth(square_mass, adam.square_rate, steps));
    }
    return step;
  }
};

/// The steps of many tensors, to be taken together.
struct Steps {
  std::span<const Step> each;  ///< On the host.
  Tally* tallies;              ///< On the device: one for each step, to add to.
  Clock clock;
};

}  // namespace boat::kernels
