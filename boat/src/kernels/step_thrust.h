#pragma once

#include <algorithm>

#include <boat/detail/launchers.h>
#include "step.h"

namespace boat::kernels {

/// One lane of a warp that steps some neighbouring tiles of a tensor. It takes every 32nd element.
class StepLane {
 public:
  static constexpr std::int64_t kWarp = detail::kWarp;
  static_assert(kWarp == InertiaUpdate::kPartialSums);

  BOAT_HOST_DEVICE explicit StepLane(std::int64_t lane) : lane_(lane) {}

  /// Steps the tiles from `begin` up to `end`.
  BOAT_HOST_DEVICE void take(const Step& step, std::int64_t begin, std::int64_t end) {
    const auto range = step.range_of(begin, end);
    if (step.bop.bits != nullptr) update<4>(step.bop, range);
    if (step.adam.values != nullptr) update<4>(step.adam, range);
    if (step.inertia.power == nullptr) return;
    const auto format = step.inertia.format;
    if (format == Format::Float32) take_blocks<Format::Float32>(step, begin, end);
    if (format == Format::BFloat16) take_blocks<Format::BFloat16>(step, begin, end);
    if (format == Format::Float16) take_blocks<Format::Float16>(step, begin, end);
  }

  BOAT_HOST_DEVICE void report(Tally& tally) const {
    detail::add_count_by_warp(&tally.flips, lane_, flips_);
    detail::add_count_by_warp(&tally.non_finite, lane_, non_finite_);
    detail::add_count_by_warp(&tally.non_binary, lane_, non_binary_);
  }

 private:
  /// Calls `use(i, read(i))` for the lane's elements, in order. It reads `kAhead` of them before it
  /// uses any, so that a GPU waits for memory once for all.
  template <int kAhead, typename Read, typename Use>
  BOAT_HOST_DEVICE void sweep(Range range, const Read& read, const Use& use) const {
    BOAT_KEEP_LOOP
    for (auto first = range.begin + lane_; first < range.end; first += kAhead * kWarp) {
      const auto left = static_cast<int>(range.end - first);
      decltype(read(first)) elements[kAhead] = {};
      BOAT_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        if (k * detail::kWarp < left) elements[k] = read(first + k * kWarp);
      }
      BOAT_UNROLL
      for (int k = 0; k < kAhead; ++k) {
        if (k * detail::kWarp < left) use(first + k * kWarp, elements[k]);
      }
    }
  }

  template <int kAhead, typename Rule, typename... More>
  BOAT_HOST_DEVICE void update(const Rule& rule, Range range, More... more) {
    sweep<kAhead>(
        range, [&](std::int64_t i) { return rule.read(i); },
        [&](std::int64_t i, const auto& old) {
          const auto tally = rule.write(i, old, more...);
          flips_ += static_cast<int>(tally.flips);
          non_finite_ += static_cast<int>(tally.non_finite);
          non_binary_ += static_cast<int>(tally.non_binary);
        });
  }

  [[nodiscard]] BOAT_HOST_DEVICE float sum_of_squares(const InertiaUpdate& rule, std::int64_t block,
                                                      Range range) const {
    if (rule.squares != nullptr && !rule.measures_only) return rule.squares[block];
    return detail::sum_over_warp(lane_, [&](std::int64_t lane) {
      float sum = 0;
      StepLane(lane).sweep<8>(
          range, [&](std::int64_t i) { return read_float(rule.gradient, rule.format, i); },
          [&](std::int64_t /*i*/, float slope) { sum = InertiaUpdate::add_square(slope, sum); });
      return sum;
    });
  }

  template <Format kFormat>
  BOAT_HOST_DEVICE void take_blocks(const Step& step, std::int64_t begin, std::int64_t end) {
    auto rule = step.inertia;
    rule.format = kFormat;  // As a constant, it takes its branches out of the loops.
    BOAT_KEEP_LOOP
    for (auto block = begin; block < end; ++block) {
      const auto range = step.range_of(block, block + 1);
      const float sum = sum_of_squares(rule, block, range);
      if (rule.measures_only) {
        rule.squares[block] = sum;
        continue;
      }
      const float power = rule.next_power(block, sum, step.size_of(block));
      if (detail::is_last_in_warp(lane_)) rule.power[block] = power;
      update<8>(rule, range, rule.scale_for(power));
    }
  }

  std::int64_t lane_;
  int flips_ = 0;
  int non_finite_ = 0;
  int non_binary_ = 0;
};

/// Steps up to `kCapacity` tensors in one launch. The table travels in the launch's arguments, so
/// nothing is copied to the device beforehand, and a CUDA graph keeps its own copy.
template <int kCapacity>
struct StepTable {
  Step steps[kCapacity] = {};
  std::int64_t first_warps[kCapacity + 1] = {};
  int tiles_per_warp[kCapacity] = {};
  int size = 0;
  Tally* tallies;
  Clock clock;

  explicit StepTable(const Steps& given) : tallies(given.tallies), clock(given.clock) {
    // A warp's set-up and its atomic additions are spread over up to so many elements, as long as
    // there are warps enough to fill a GPU.
    constexpr std::int64_t kMostElements = 2048;
    constexpr std::int64_t kEnoughWarps = 8192;
    std::int64_t elements = 0;
    for (const auto& step : given.each) elements += step.total;
    const auto per_warp = std::min(elements / kEnoughWarps, kMostElements);
    for (const auto& step : given.each) {
      tiles_per_warp[size] = static_cast<int>(std::max<std::int64_t>(per_warp / step.tile_size, 1));
      first_warps[size + 1] =
          first_warps[size] + detail::tiles_of(step.tiles(), tiles_per_warp[size]);
      steps[size++] = step;
    }
  }

  [[nodiscard]] std::int64_t items() const { return first_warps[size] * detail::kWarp; }

  BOAT_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto warp = item / detail::kWarp;
    int row = 0;
    for (int past = size; past - row > 1;) {
      const int middle = (row + past) / 2;
      row = first_warps[middle] <= warp ? middle : row;
      past = row == middle ? past : middle;
    }
    const auto begin = (warp - first_warps[row]) * tiles_per_warp[row];
    StepLane lane(item % detail::kWarp);
    lane.take(steps[row].as_of(clock), begin,
              detail::least(begin + tiles_per_warp[row], steps[row].tiles()));
    lane.report(tallies[row]);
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

}  // namespace boat::kernels
