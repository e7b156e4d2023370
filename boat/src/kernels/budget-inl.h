// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_BUDGET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_BUDGET_INL_H
#undef BOAT_KERNELS_BUDGET_INL_H
#else
#define BOAT_KERNELS_BUDGET_INL_H
#endif

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/budget.h"
#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace boat::kernels::HWY_NAMESPACE {

template <typename T>
HWY_INLINE void pack_sides_as(const BudgetUpdate& budget, Range range, std::uint64_t* words) {
  const auto* bits = static_cast<const T*>(budget.bits);
  const auto boundary = splat(budget.boundary());
  for (auto first = range.begin; first < range.end; first += 64) {
    std::uint64_t word = 0;
    if (first + 64 <= range.end) {
      for (std::int64_t i = 0; i < 64; i += lanes()) {
        prefetch(std::min(first + i + 1024, range.end), bits);
        word |= std::uint64_t{bits_of(kFloats, hn::Gt(read_as_floats(bits + first + i), boundary))}
                << i;
      }
    } else {
      for (auto i = first; i < range.end; ++i)
        word |= std::uint64_t{budget.is_set(i)} << (i - first);
    }
    *words++ = word;
  }
}

/// Packs whether each bit of the range is set into words.
inline void pack_sides(const BudgetUpdate& budget, Range range, std::uint64_t* words) {
  if (budget.format == Format::Float32) return pack_sides_as<float>(budget, range, words);
  return budget.format == Format::BFloat16 ? pack_sides_as<hwy::bfloat16_t>(budget, range, words)
                                           : pack_sides_as<hwy::float16_t>(budget, range, words);
}

/// BudgetUpdate on vectors of firmness, for a run of whole groups whose sides have been packed.
class BudgetLanes {
 public:
  /// @param sides From pack_sides(), with one more word after them.
  BudgetLanes(const BudgetUpdate& budget, Range range, const std::uint64_t* sides)
      : budget_(budget), range_(range), sides_(sides) {}

  /// Returns the number of flips.
  [[nodiscard]] HWY_INLINE std::int64_t run() const {
    const auto size = budget_.size;
    std::int64_t flips = 0;
    if (size > 32 || !std::has_single_bit(static_cast<unsigned>(size))) {
      for (auto first = range_.begin; first < range_.end; first += size) flips += restore(first);
      return flips;
    }
    // Short groups nearly all meet their budget, so those of one word are counted at once.
    const auto field = (std::uint64_t{1} << size) - 1;
    const auto wanted = ~std::uint64_t{0} / field * budget_.ones;
    const auto* word = sides_;
    for (auto first = range_.begin; first < range_.end; first += 64) {
      hwy::Prefetch(budget_.firmness + std::min(first + 2048, range_.end));
      auto wrong = (count_in_fields(*word++) ^ wanted) & first_bits(range_.end - first);
      while (wrong != 0) {
        const auto place = std::countr_zero(wrong) & -size;
        flips += restore(first + place);
        wrong &= ~(field << place);
      }
    }
    return flips;
  }

 private:
  static constexpr hn::CappedTag<std::uint8_t, 64> kBytes{};
  static constexpr std::int64_t kWidth = hn::MaxLanes(kBytes);
  using Bytes = hn::Vec<decltype(kBytes)>;

  static HWY_INLINE std::uint64_t first_bits(std::int64_t count) {
    return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
  }

  static HWY_INLINE std::uint64_t word_of(hn::Mask<decltype(kBytes)> mask) {
    std::uint64_t word = 0;
    hn::StoreMaskBits(kBytes, mask, reinterpret_cast<std::uint8_t*>(&word));
    return word;
  }

  /// Replaces each group's bits by their count, by adding neighbouring fields that double in width.
  [[nodiscard]] HWY_INLINE std::uint64_t count_in_fields(std::uint64_t word) const {
    constexpr std::uint64_t kLowHalves[] = {0x5555555555555555, 0x3333333333333333,
                                            0x0F0F0F0F0F0F0F0F, 0x00FF00FF00FF00FF,
                                            0x0000FFFF0000FFFF};
    for (int round = 0; 1 << round < budget_.size; ++round) {
      word = (word & kLowHalves[round]) + (word >> (1 << round) & kLowHalves[round]);
    }
    return word;
  }

  /// Returns the sides of the 64 bits from `i` on.
  [[nodiscard]] HWY_INLINE std::uint64_t sides_at(std::int64_t i) const {
    const auto place = static_cast<std::uint64_t>(i - range_.begin);
    const auto* word = sides_ + place / 64;
    return word[0] >> place % 64 | word[1] << 1 << (63 - place % 64);
  }

  /// Returns which of a vector's bits, from `i` up to `end`, are free and on the crowded side.
  [[nodiscard]] HWY_INLINE std::uint64_t candidates(std::int64_t i, std::int64_t end,
                                                    bool crowded) const {
    const auto word =
        (crowded ? sides_at(i) : ~sides_at(i)) & first_bits(std::min(end - i, kWidth));
    if (budget_.frozen == nullptr) return word;
    return word & word_of(hn::Eq(load_as(kBytes, budget_.frozen + i, end - i), hn::Zero(kBytes)));
  }

  static HWY_INLINE std::uint64_t below(Bytes firmness, int level) {
    return word_of(hn::Lt(firmness, hn::Set(kBytes, level)));
  }

  /// Restores the budget of the group that starts at `first`, and returns the number of flips.
  [[nodiscard]] HWY_INLINE std::int64_t restore(std::int64_t first) const {
    const auto end = first + budget_.size;
    std::int64_t set = 0;
    for (auto i = first; i < end; i += 64) set += std::popcount(sides_at(i) & first_bits(end - i));
    if (set == budget_.ones) return 0;
    Selection chosen(set - budget_.ones);
    if (chosen.excess == 1 && budget_.size <= kWidth) {  // The usual case needs no search.
      chosen.cutoff = InertiaUpdate::kMostFirmness;
      for (auto free = candidates(first, end, chosen.crowded); free != 0; free &= free - 1) {
        chosen.cutoff =
            std::min<int>(chosen.cutoff, budget_.firmness[first + std::countr_zero(free)]);
      }
      apply(chosen, first, end);
      return 1;
    }
    chosen.search([&](int level) HWY_ATTR {
      std::int64_t count = 0;
      for (auto i = first; i < end && count < chosen.excess; i += kWidth) {
        const auto firmness = load_as(kBytes, budget_.firmness + i, end - i);
        count += std::popcount(candidates(i, end, chosen.crowded) & below(firmness, level));
      }
      return count;
    });
    for (auto i = first; i < end && (chosen.cutoff > 0 || chosen.ties > 0); i += kWidth) {
      apply(chosen, i, end);
    }
    return chosen.excess;
  }

  /// Flips and shifts one vector's bits, and counts down the ties.
  HWY_INLINE void apply(Selection& chosen, std::int64_t i, std::int64_t end) const {
    const auto firmness = load_as(kBytes, budget_.firmness + i, end - i);
    const auto cutoff = hn::Set(kBytes, chosen.cutoff);
    const auto free = candidates(i, end, chosen.crowded);
    auto leaving = free & below(firmness, chosen.cutoff);
    auto tied = free & word_of(hn::Eq(firmness, cutoff));
    for (; tied != 0 && chosen.ties > 0; --chosen.ties, tied &= tied - 1) leaving |= tied & -tied;
    if (chosen.cutoff > 0) {
      const auto sides = chosen.crowded ? sides_at(i) : ~sides_at(i);
      const auto is_crowded =
          hn::LoadMaskBits(kBytes, reinterpret_cast<const std::uint8_t*>(&sides));
      store_as(kBytes,
               hn::IfThenElse(is_crowded, hn::SaturatedSub(firmness, cutoff),
                              hn::SaturatedAdd(firmness, cutoff)),
               budget_.firmness + i, end - i);
    }
    for (; leaving != 0; leaving &= leaving - 1) {
      budget_.flip(i + std::countr_zero(leaving), chosen.crowded);
    }
  }

  const BudgetUpdate budget_;
  const Range range_;
  const std::uint64_t* sides_;
};

HWY_FLATTEN inline std::int64_t restore_budgets(const BudgetUpdate& budget, Range range,
                                                const std::uint64_t* sides) {
  return BudgetLanes(budget, range, sides).run();
}

}  // namespace boat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
