// The conjunction on Boolean concepts, by the method of the Four Russians: four bits pick one of 16
// precomputed vectors, so one load does the work of four. A vector holds neighbouring rules.

// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_BOOLEAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_BOOLEAN_INL_H
#undef BOAT_KERNELS_BOOLEAN_INL_H
#else
#define BOAT_KERNELS_BOOLEAN_INL_H
#endif

#include <algorithm>
#include <array>
#include <vector>

#include "kernels.h"
#include "kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {

/// Tables for 16 groups of four bits, which stay in the L1 cache.
class Tables {
 public:
  static constexpr std::int64_t kGroups = 16;
  static constexpr std::int64_t kBits = 4 * kGroups;

  /// Which entry of a group to take, as an offset.
  using Pick = std::int32_t;

  static HWY_INLINE Pick pick(float bit0, float bit1, float bit2, float bit3) {
    return static_cast<Pick>((bit0 + 2 * bit1 + 4 * bit2 + 8 * bit3) * kMaxLanes);
  }

  /// Fills entry n of a group with the combination of `term(i, bit i of n)` for its four bits.
  template <typename Term, typename Combine>
  HWY_INLINE void fill(std::int64_t group, const Term& term, const Combine& combine) {
    const auto pair = [&](int first, int bits) HWY_ATTR {
      return combine(term(first, (bits & 1) != 0), term(first + 1, (bits & 2) != 0));
    };
    const Floats low[] = {pair(0, 0), pair(0, 1), pair(0, 2), pair(0, 3)};
    const Floats high[] = {pair(2, 0), pair(2, 1), pair(2, 2), pair(2, 3)};
    HWY_UNROLL(16)
    for (int n = 0; n < 16; ++n) {
      store(combine(low[n % 4], high[n / 4]), &entries_[(16 * group + n) * kMaxLanes]);
    }
  }

  /// Combines the picked entries of the first `groups`, an even number, whose picks are `stride`
  /// apart. With `kInverted`, it takes those of the opposite bits.
  template <bool kInverted, typename Combine>
  [[nodiscard]] HWY_INLINE Floats fold(const Pick* picks, std::int64_t stride, std::int64_t groups,
                                       const Combine& combine) const {
    const auto entry = [&](std::int64_t group) HWY_ATTR {
      const std::int64_t own = picks[group * stride];
      const auto place = kInverted ? 15 * kMaxLanes - own : own;
      return load(entries_.data() + 16 * kMaxLanes * group + place);
    };
    auto result = combine(entry(0), entry(1));
    HWY_UNROLL(8)
    for (std::int64_t group = 2; group < kGroups; group += 2) {
      if (group >= groups) break;
      result = combine(result, combine(entry(group), entry(group + 1)));
    }
    return result;
  }

  /// Returns the groups to fill and fold for this many bits left.
  static HWY_INLINE std::int64_t groups_for(std::int64_t bits) {
    return 2 * detail::tiles_of(std::min(bits, kBits), 8);
  }

 private:
  alignas(64) std::array<float, kGroups * 16 * kMaxLanes> entries_;
};

/// Returns the picks for the concepts of some samples: [chunks of Tables::kBits concepts, samples,
/// groups].
HWY_INLINE std::vector<Tables::Pick> picks_by_sample(const Conjunction& in, std::int64_t first,
                                                     std::int64_t samples) {
  std::vector<Tables::Pick> picks(detail::tiles_of(in.width, Tables::kBits) * samples *
                                  Tables::kGroups);
  for (std::int64_t b = 0; b < samples; ++b) {
    for (std::int64_t k = 0; k < in.width; k += Tables::kBits) {
      alignas(64) std::array<float, Tables::kBits> bits;
      for (std::int64_t i = 0; i < Tables::kBits; i += lanes()) {
        const auto left = in.width - k - i;
        store(left > 0 ? load(in.c(first + b) + k + i, left) : splat(0), &bits[i]);
      }
      auto* own = &picks[(k / Tables::kBits * samples + b) * Tables::kGroups];
      for (std::int64_t g = 0; g < Tables::kGroups; ++g) {
        own[g] = Tables::pick(bits[4 * g], bits[4 * g + 1], bits[4 * g + 2], bits[4 * g + 3]);
      }
    }
  }
  return picks;
}

/// The forward pass for kBooleanSamples samples from `first`, and the rules from `begin` to `end`.
/// An entry is the product of four concepts' factors: 1 - q for a true one, and else 1 - p.
inline void boolean_block(const ConjunctionForward op, std::int64_t first, std::int64_t begin,
                          std::int64_t end) {
  const auto& in = op.in;
  const auto samples = std::min(kBooleanSamples, in.batch - first);
  const auto picks = picks_by_sample(in, first, samples);
  const auto multiply = [](Floats a, Floats b) HWY_ATTR { return hn::Mul(a, b); };
  Tables tables;
  alignas(64) std::array<float, kBooleanSamples * kMaxLanes> products;
  for (auto j = begin; j < end; j += lanes()) {
    for (std::int64_t start = 0; start < in.width; start += Tables::kBits) {
      const auto groups = Tables::groups_for(in.width - start);
      for (std::int64_t group = 0; group < groups; ++group) {
        Floats factors[4][2];
        for (int i = 0; i < 4; ++i) {
          const auto k = start + 4 * group + i;
          factors[i][0] = factors[i][1] = splat(1);
          if (k >= in.width) continue;
          prefetch_weights(in, k, j);
          factors[i][0] = floored(hn::Sub(splat(1), load(in.p(k) + j, end - j)));
          factors[i][1] = floored(hn::Sub(splat(1), load(in.q(k) + j, end - j)));
        }
        tables.fill(
            group, [&](int i, bool bit) HWY_ATTR { return factors[i][bit ? 1 : 0]; }, multiply);
      }
      const auto* own = &picks[start / Tables::kBits * samples * Tables::kGroups];
      const bool is_last = start + Tables::kBits >= in.width;
      for (std::int64_t b = 0; b < samples; ++b) {
        auto product = tables.fold<false>(own + b * Tables::kGroups, 1, groups, multiply);
        if (start > 0) product = hn::Mul(product, load(&products[b * kMaxLanes]));
        if (is_last) {
          float* row = op.output + (first + b) * in.rules;
          prefetch_row(row, j, in.rules);
          store(product, row + j, end - j);
        } else {
          store(product, &products[b * kMaxLanes]);
        }
      }
    }
  }
}

/// Makes the picks for Tables::kBits samples from `first`: [groups, width].
HWY_INLINE void pick_by_concept(const Conjunction& in, std::int64_t first, Tables::Pick* picks) {
  for (std::int64_t group = 0; group < Tables::groups_for(in.batch - first); ++group) {
    // Samples past the end have no signal, so any bits will do for them.
    const auto bits = [&](int i) { return in.c(std::min(first + 4 * group + i, in.batch - 1)); };
    const std::array c{bits(0), bits(1), bits(2), bits(3)};
    for (std::int64_t k = 0; k < in.width; ++k) {
      picks[group * in.width + k] = Tables::pick(c[0][k], c[1][k], c[2][k], c[3][k]);
    }
  }
}

/// The weights' gradient: minus the signal of the samples that fail a literal, over 1 - w. An entry
/// sums some of four samples' signals. A literal and its negation each get their own sum, as
/// taking one from the total would cancel.
inline void boolean_backward_rules(const ConjunctionBackward op, std::int64_t begin,
                                   std::int64_t end) {
  const auto& in = op.in;
  const auto add = [](Floats a, Floats b) HWY_ATTR { return hn::Add(a, b); };
  std::vector<Tables::Pick> picks(Tables::kGroups * in.width);
  Tables tables;
  for (std::int64_t first = 0; first < in.batch; first += Tables::kBits) {
    pick_by_concept(in, first, picks.data());
    const auto groups = Tables::groups_for(in.batch - first);
    const bool is_last = first + Tables::kBits >= in.batch;
    for (auto j = begin; j < end; j += lanes()) {
      for (std::int64_t group = 0; group < groups; ++group) {
        Floats signals[4];
        for (int i = 0; i < 4; ++i) {
          const auto b = first + 4 * group + i;
          signals[i] = splat(0);
          if (b >= in.batch) continue;
          prefetch_row(op.signal + b * in.rules, j, in.rules);
          signals[i] = load(op.signal + b * in.rules + j, end - j);
        }
        tables.fill(
            group, [&](int i, bool bit) HWY_ATTR { return bit ? signals[i] : splat(0); }, add);
      }
      const auto give = [&](std::int64_t literal, Floats sum) HWY_ATTR {
        float* row = op.weight_gradient + literal * in.rules;
        prefetch_row(row, j, in.rules);
        if (first > 0) sum = hn::Add(sum, load(row + j, end - j));
        if (is_last) {
          prefetch_row(in.p(literal), j, in.rules);
          const auto factor = floored(hn::Sub(splat(1), load(in.p(literal) + j, end - j)));
          sum = hn::Div(hn::Neg(sum), factor);
        }
        store(sum, row + j, end - j);
      };
      for (std::int64_t k = 0; k < in.width; ++k) {
        const auto failing = tables.fold<true>(&picks[k], in.width, groups, add);
        const auto holding = tables.fold<false>(&picks[k], in.width, groups, add);
        give(k, failing);
        give(in.width + k, holding);
      }
    }
  }
}

}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
