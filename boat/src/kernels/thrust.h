#pragma once

#include <algorithm>

#include <boat/detail/launchers.h>
#include "budget_thrust.h"
#include "kernels.h"

namespace boat::kernels {

/// Steps up to `kCapacity` tensors in one launch. The table travels in the launch's arguments, so
/// nothing is copied to the device beforehand, and a CUDA graph keeps its own copy.
template <int kCapacity>
struct StepTable {
  static constexpr std::int64_t kWarp = detail::kWarp;  ///< The workers of a tile.
  static_assert(kWarp == InertiaUpdate::kPartialSums);

  Step steps[kCapacity] = {};
  std::int64_t first_tiles[kCapacity + 1] = {};
  int size = 0;
  Tally* tallies;
  Clock clock;

  explicit StepTable(const Steps& given) : tallies(given.tallies), clock(given.clock) {
    for (const auto& step : given.each) {
      first_tiles[size + 1] = first_tiles[size] + step.tiles();
      steps[size++] = step;
    }
  }

  [[nodiscard]] std::int64_t items() const { return first_tiles[size] * kWarp; }

  BOAT_HOST_DEVICE static float sum_of_squares(const InertiaUpdate& inertia, std::int64_t block,
                                               Range range, std::int64_t lane) {
    if (inertia.squares != nullptr && !inertia.measures_only) return inertia.squares[block];
    return detail::sum_over_warp(lane, [&](std::int64_t own) {
      float sum = 0;
      for (auto i = range.begin + own; i < range.end; i += kWarp) sum = inertia.add_square(i, sum);
      return sum;
    });
  }

  BOAT_HOST_DEVICE void operator()(std::int64_t worker) const {
    const auto tile = worker / kWarp;
    int row = 0;
    for (int past = size; past - row > 1;) {
      const int middle = (row + past) / 2;
      row = first_tiles[middle] <= tile ? middle : row;
      past = row == middle ? past : middle;
    }
    const auto step = steps[row].as_of(clock);
    const auto block = tile - first_tiles[row];
    const auto lane = worker % kWarp;
    const auto range = step.range_of(block, block + 1);
    const auto& inertia = step.inertia;
    float scale = 0;
    if (inertia.power != nullptr) {
      const float sum = sum_of_squares(inertia, block, range, lane);
      if (inertia.measures_only) {
        inertia.squares[block] = sum;
        return;
      }
      const float power = inertia.next_power(block, sum, step.size_of(block));
      if (detail::is_last_in_warp(lane)) inertia.power[block] = power;
      scale = inertia.scale_for(power);
    }
    Tally tally;
    BOAT_KEEP_LOOP
    for (auto i = range.begin + lane; i < range.end; i += kWarp) tally = tally + step(i, scale);
    detail::add_count(&tallies[row].flips, tally.flips);
    detail::add_count(&tallies[row].non_finite, tally.non_finite);
    detail::add_count(&tallies[row].non_binary, tally.non_binary);
  }
};

struct Tick {
  Clock clock;

  BOAT_HOST_DEVICE void operator()(std::int64_t /*item*/) const { ++*clock.now; }
};

// From CUDA 12.1, a launch's arguments may fill 32 kB. Short ones are quicker to send.
inline constexpr int kShortTable = 16;
inline constexpr int kLongTable = 128;
static_assert(sizeof(StepTable<kLongTable>) < 32'000);

template <typename Launcher>
void launch_steps(const Steps& steps) {
  for (std::size_t first = 0; first < steps.each.size(); first += kLongTable) {
    const auto size = std::min<std::size_t>(kLongTable, steps.each.size() - first);
    const Steps part{steps.each.subspan(first, size), steps.tallies + first, steps.clock};
    if (size <= kShortTable) {
      Launcher::launch_large(StepTable<kShortTable>(part));
    } else {
      Launcher::launch_large(StepTable<kLongTable>(part));
    }
  }
  if (steps.clock.now != nullptr) detail::launch<Launcher>(1, Tick{steps.clock});
}

template <typename Launcher>
Kernels thrust_kernels() {
  return {
      .noise =
          [](const Noise& noise) { detail::launch<Launcher>(noise.tiles() * kTileColumns, noise); },
      .step = launch_steps<Launcher>,
      .budget = launch_budget<Launcher>,
      .is_capturing = Launcher::is_capturing,
  };
}

}  // namespace boat::kernels
