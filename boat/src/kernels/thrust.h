#pragma once

#include <algorithm>

#include <boat/detail/launchers.h>
#include "budget_thrust.h"
#include "kernels.h"
#include "step_thrust.h"

namespace boat::kernels {

/// The two totals of a SquareSum in parts, each over every `parts`-th element.
struct SquareParts {
  SquareSum in;
  std::int64_t parts;
  double* sums;  ///< [2, parts]

  BOAT_HOST_DEVICE void operator()(std::int64_t part) const {
    double squares = 0;
    double usable = 0;
    for (auto i = part; i < in.count; i += parts) {
      const double slope = in.gradient[i];
      if (!is_usable(in.gradient[i])) continue;
      squares += slope * slope;
      ++usable;
    }
    sums[part] = squares;
    sums[parts + part] = usable;
  }
};

/// The edge of a row in a table: its start, or with a `shift` of 1 its end.
struct RowEdge {
  std::int64_t length;
  std::int64_t shift;

  BOAT_HOST_DEVICE std::int64_t operator()(std::int64_t row) const {
    return (row + shift) * length;
  }
};

struct Lookup {
  const double* values;

  BOAT_HOST_DEVICE double operator()(std::int64_t i) const { return values[i]; }
};

template <typename Launcher>
void launch_square_sum(const SquareSum& in) {
  const auto parts = std::min<std::int64_t>(detail::tiles_of(in.count, 16), 1 << 17);
  const auto sums = Launcher::template scratch<double>(2 * parts);
  detail::launch<Launcher>(parts, SquareParts{in, parts, sums.get()});
  detail::sum_segments<Launcher>(
      detail::SegmentSums<double, RowEdge, RowEdge, Lookup>{
          2, {parts, 0}, {parts, 1}, {sums.get()}, in.totals},
      parts);
}

template <typename Launcher>
Kernels thrust_kernels() {
  return {
      .noise =
          [](const Noise& noise) { detail::launch<Launcher>(noise.tiles() * kTileColumns, noise); },
      .step = launch_steps<Launcher>,
      .budget = launch_budget<Launcher>,
      .sum_squares = launch_square_sum<Launcher>,
      .follow_power = [](const PowerUpdate& update) { detail::launch<Launcher>(1, update); },
      .is_capturing = Launcher::is_capturing,
  };
}

}  // namespace boat::kernels
