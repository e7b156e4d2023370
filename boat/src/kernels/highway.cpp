// The CPU's twins of the functors in noise.h, budget.h and power.h, and of those that step.h
// gathers, which are the definition.

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include <boat/detail/parallel.h>
#include "kernels.h"

#define HWY_TARGET_INCLUDE "kernels/highway.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include "kernels/budget-inl.h"
#include "kernels/inertia-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boat::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void noise_row(const Noise& noise, Words random, std::int64_t i) {
  const auto left = noise.count - i;
  if (left <= 0) return;
  const auto top = hn::ConvertTo(kFloats, hn::BitCast(kIntegers, hn::ShiftRight<8>(random)));
  const auto is_set = hn::Gt(load(noise.bits + i, left), splat((noise.low + 1) / 2));
  const auto bits = hn::IfThenElse(is_set, splat(1), splat(noise.low));
  const auto to_opposite = hn::NegMulAdd(splat(2), bits, splat(noise.low + 1));
  const auto scale = hn::Mul(to_opposite, load(noise.scale + i, left));
  const auto base = noise.add_bits ? bits : splat(0);
  store(hn::MulAdd(scale, hn::Mul(top, splat(0x1p-24F)), base), noise.output + i, left);
}

/// Philox on a vector of neighbouring columns.
struct Counters {
  Words word0, word1, word2, word3;

  HWY_INLINE explicit Counters(std::int64_t column)
      : word0(hn::Iota(kWords, Philox::low(column))),
        word1(hn::Set(kWords, Philox::high(column))),
        word2(hn::Zero(kWords)),
        word3(hn::Zero(kWords)) {}

  HWY_INLINE void mix(Words key0, Words key1) {
    const auto multiplier0 = hn::Set(kWords, Philox::kMultiplier0);
    const auto multiplier1 = hn::Set(kWords, Philox::kMultiplier1);
    const auto next0 = hn::Xor3(hn::MulHigh(word2, multiplier1), word1, key0);
    const auto next2 = hn::Xor3(hn::MulHigh(word0, multiplier0), word3, key1);
    word1 = hn::Mul(word2, multiplier1);
    word3 = hn::Mul(word0, multiplier0);
    word0 = next0;
    word2 = next2;
  }

  HWY_INLINE void apply(const Noise& noise, std::int64_t first) const {
    noise_row(noise, word0, first);
    noise_row(noise, word1, first + kTileColumns);
    noise_row(noise, word2, first + 2 * kTileColumns);
    noise_row(noise, word3, first + 3 * kTileColumns);
  }
};

// Functors come by value, so that the compiler knows that stores do not change them.
void noise_tiles(const Noise noise, std::int64_t begin, std::int64_t end) {
  const auto key = static_cast<std::uint64_t>(*noise.key);
  for (auto column = begin * kTileColumns; column < end * kTileColumns; column += 2 * lanes()) {
    // Two at once, since each round waits for the last.
    Counters left(column);
    Counters right(column + lanes());
    for (std::uint32_t round = 0; round < Philox::kRounds; ++round) {
      const auto key0 = hn::Set(kWords, Philox::low(key) + round * Philox::kKeyStep0);
      const auto key1 = hn::Set(kWords, Philox::high(key) + round * Philox::kKeyStep1);
      left.mix(key0, key1);
      right.mix(key0, key1);
    }
    const auto first = column / kTileColumns * kTileSize + column % kTileColumns;
    left.apply(noise, first);
    right.apply(noise, first + lanes());
  }
}

HWY_INLINE Tally update(const BopUpdate& bop, std::int64_t i, std::int64_t left) {
  const auto bits = load(bop.bits + i, left, /*padding=*/1);
  const auto gradient = load(bop.gradient + i, left);
  const auto momentum = load(bop.momentum + i, left);
  const auto is_set = hn::Eq(bits, splat(1));
  const auto binary = hn::Or(is_set, hn::Eq(bits, splat(bop.low)));
  const auto usable = usable_lanes(gradient);
  const auto active = hn::And(binary, usable);

  const auto average = hn::MulAdd(splat(bop.rate), hn::Sub(gradient, momentum), momentum);
  store(hn::IfThenElse(active, average, momentum), bop.momentum + i, left);
  const auto opposition = hn::IfThenElse(is_set, average, hn::Neg(average));
  const auto flips = hn::And(active, hn::Gt(opposition, splat(bop.threshold)));
  if (!hn::AllFalse(kFloats, flips)) {  // Flips are rare: most lines of bits stay clean.
    store(hn::IfThenElse(flips, hn::Sub(splat(bop.low + 1), bits), bits), bop.bits + i, left);
  }
  return {count_true(flips), count_true(hn::Not(usable)), count_true(hn::Not(binary))};
}

HWY_INLINE Tally update(const AdamUpdate& adam, std::int64_t i, std::int64_t left) {
  const auto before = load(adam.values + i, left);
  const auto gradient = load(adam.gradient + i, left);
  const auto mean = load(adam.mean + i, left);
  const auto square = load(adam.square + i, left);
  const auto usable = usable_lanes(gradient);

  const auto new_mean = hn::MulAdd(splat(adam.mean_rate), hn::Sub(gradient, mean), mean);
  const auto new_square =
      hn::MulAdd(splat(adam.square_rate), hn::MulSub(gradient, gradient, square), square);
  const auto divisor =
      hn::MulAdd(hn::Sqrt(new_square), splat(adam.square_scale), splat(adam.epsilon));
  const auto after = hn::MulSub(before, splat(adam.shrink),
                                hn::Div(hn::Mul(splat(adam.step_size), new_mean), divisor));
  const auto lowest = splat(adam.lowest);
  const auto highest = splat(adam.highest);
  const auto floored = hn::IfThenElse(hn::Lt(after, lowest), lowest, after);
  const auto clipped = hn::IfThenElse(hn::Gt(floored, highest), highest, floored);
  store(hn::IfThenElse(usable, new_mean, mean), adam.mean + i, left);
  store(hn::IfThenElse(usable, new_square, square), adam.square + i, left);
  store(hn::IfThenElse(usable, clipped, before), adam.values + i, left);

  const auto flips = hn::And(usable, hn::Xor(hn::Gt(before, splat(0)), hn::Gt(after, splat(0))));
  return {adam.count_flips ? count_true(flips) : 0, count_true(hn::Not(usable)), 0};
}

// What pads the last vector neither flips nor counts as a fault.
HWY_INLINE Tally update(const BopUpdate bop, const AdamUpdate adam, Range range) {
  constexpr std::int64_t kAhead = 256;
  Tally tally;
  for (auto i = range.begin; i < range.end; i += lanes()) {
    const auto ahead = std::min(i + kAhead, range.end - 1);
    if (bop.bits != nullptr) {
      prefetch(ahead, bop.bits, bop.gradient, bop.momentum);
      tally = tally + update(bop, i, range.end - i);
    }
    if (adam.values != nullptr) {
      prefetch(ahead, adam.values, adam.gradient, adam.mean, adam.square);
      tally = tally + update(adam, i, range.end - i);
    }
  }
  return {tally.flips, tally.non_finite, tally.non_binary};  // A copy keeps `tally` in registers.
}

Tally step_tiles(const Step& step, std::int64_t begin, std::int64_t end) {
  Tally tally;
  if (step.inertia.power != nullptr) tally = inertia_tiles(step, begin, end);
  if (step.bop.bits == nullptr && step.adam.values == nullptr) return tally;
  return tally + update(step.bop, step.adam, step.range_of(begin, end));
}

/// Returns the two totals of a SquareSum over some of its gradients.
std::array<double, 2> square_totals(const float* gradient, std::int64_t count) {
  const hn::Half<decltype(kFloats)> half;
  const hn::Rebind<double, decltype(half)> doubles;
  auto low = hn::Zero(doubles);
  auto high = low;
  std::int64_t usable = 0;
  for (std::int64_t i = 0; i < count; i += lanes()) {
    const auto slopes = load(gradient + i, count - i, /*padding=*/NAN);
    const auto counts = hn::Le(hn::Abs(slopes), splat(kLargestGradient));
    const auto kept = hn::IfThenElseZero(counts, slopes);
    const auto first = hn::PromoteLowerTo(doubles, kept);
    const auto second = hn::PromoteUpperTo(doubles, kept);
    low = hn::MulAdd(first, first, low);
    high = hn::MulAdd(second, second, high);
    usable += static_cast<std::int64_t>(hn::CountTrue(kFloats, counts));
  }
  return {hn::ReduceSum(doubles, hn::Add(low, high)), static_cast<double>(usable)};
}

}  // namespace
}  // namespace boat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::kernels {
namespace {

HWY_EXPORT(noise_tiles);
HWY_EXPORT(step_tiles);
HWY_EXPORT(square_totals);
HWY_EXPORT(pack_sides);
HWY_EXPORT(restore_budgets);

void cpu_noise(const Noise& noise) {
  detail::parallel_for(noise.tiles(), kTileSize, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(noise_tiles)(noise, begin, end);
  });
}

void cpu_step(const Steps& steps) {
  std::int64_t elements = 0;
  for (const auto& step : steps.each) elements += step.total;
  std::mutex mutex;
  // A thread takes the tiles that start among its elements.
  detail::parallel_for(elements, 1, [&](std::int64_t begin, std::int64_t end) {
    // Throughout, `begin` and `end` count from this row's first element.
    for (std::size_t row = 0; end > 0; ++row) {
      const auto& step = steps.each[row];
      if (begin < step.total) {
        const Tally part = HWY_DYNAMIC_DISPATCH(step_tiles)(
            step.as_of(steps.clock),
            detail::tiles_of(std::max<std::int64_t>(begin, 0), step.tile_size),
            detail::tiles_of(std::min(end, step.total), step.tile_size));
        const std::scoped_lock lock(mutex);
        steps.tallies[row] = steps.tallies[row] + part;
      }
      begin -= step.total;
      end -= step.total;
    }
  });
  if (steps.clock.now != nullptr) ++*steps.clock.now;
}

void cpu_sum_squares(const SquareSum& in) {
  constexpr std::int64_t kPart = 1
                                 << 14;  // Fixed parts give the same sum on any number of threads.
  std::vector<std::array<double, 2>> parts(detail::tiles_of(in.count, kPart));
  detail::parallel_for(std::ssize(parts), kPart, [&](std::int64_t begin, std::int64_t end) {
    for (auto part = begin; part < end; ++part) {
      parts[part] = HWY_DYNAMIC_DISPATCH(square_totals)(in.gradient + part * kPart,
                                                        std::min(kPart, in.count - part * kPart));
    }
  });
  in.totals[0] = in.totals[1] = 0;
  for (const auto [squares, usable] : parts) {
    in.totals[0] += squares;
    in.totals[1] += usable;
  }
}

void cpu_budget(const BudgetUpdate& budget) {
  std::atomic<std::int64_t> flips = 0;
  // Groups are taken in runs that stay in the cache.
  const auto run = detail::tiles_of(1 << 16, budget.size) * budget.size;

  // Threads share out the runs. Where there is only one, they share the reading of its bits.
  detail::parallel_for(budget.groups, budget.size, [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::uint64_t> sides(run / 64 + 2);
    for (auto start = begin * budget.size; start < end * budget.size; start += run) {
      const Range range{start, std::min(start + run, end * budget.size)};
      detail::parallel_for(detail::tiles_of(range.end - start, 64), 64, [&](auto first, auto past) {
        const Range part{start + 64 * first, std::min(start + 64 * past, range.end)};
        HWY_DYNAMIC_DISPATCH(pack_sides)(budget, part, &sides[first]);
      });
      flips += HWY_DYNAMIC_DISPATCH(restore_budgets)(budget, range, sides.data());
    }
  });
  *budget.flips += flips;
}

}  // namespace

detail::Backends<Kernels>& backends() {
  static detail::Backends<Kernels> instance{
      .cpu = {.noise = cpu_noise,
              .step = cpu_step,
              .budget = cpu_budget,
              .sum_squares = cpu_sum_squares,
              .follow_power = [](const PowerUpdate& update) { update(0); },
              .is_capturing = [] { return false; }},
#ifdef BOAT_WITH_CUDA
      .cuda = cuda_kernels(),
#endif
  };
  return instance;
}

}  // namespace boat::kernels
#endif
