// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_BUDGET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_BUDGET_INL_H
#undef BOAT_KERNELS_BUDGET_INL_H
#else
#define BOAT_KERNELS_BUDGET_INL_H
#endif

#include <algorithm>
#include <bit>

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
  if (budget.format == Format::Float32) {
    pack_sides_as<float>(budget, range, words);
  } else if (budget.format == Format::BFloat16) {
    pack_sides_as<hwy::bfloat16_t>(budget, range, words);
  } else {
    pack_sides_as<hwy::float16_t>(budget, range, words);
  }
}

/// BudgetUpdate on vectors of firmness, for a run of whole groups whose sides have been packed.
class BudgetLanes {
 public:
  /// @param sides From pack_sides(), with one more word after them.
  BudgetLanes(const BudgetUpdate& budget, Range range, const std::uint64_t* sides)
      : budget_(budget), range_(range), sides_(sides) {}

  /// Returns the number of flips.
  [[nodiscard]] HWY_INLINE std::int64_t run() const {
    switch (budget_.size) {
      case 2:
        return restore_short_groups<2>();
      case 4:
        return restore_short_groups<4>();
      case 8:
        return restore_short_groups<8>();
      case 16:
        return restore_short_groups<16>();
      default:
        std::int64_t flips = 0;
        for (auto first = range_.begin; first < range_.end; first += budget_.size)
          flips += restore(first);
        return flips;
    }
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

  static HWY_INLINE hn::Mask<decltype(kBytes)> mask_of(std::uint64_t word) {
    return hn::LoadMaskBits(kBytes, reinterpret_cast<const std::uint8_t*>(&word));
  }

  /// Gives every lane of a short group the sum, or whatever `combine` makes, of all its lanes.
  template <int kSize>
  static HWY_INLINE Bytes over_groups(Bytes values, const auto& combine) {
    if constexpr (kSize == 1) {
      return values;
    } else {
      const auto halves = over_groups<kSize / 2>(values, combine);
      const auto places = hn::And(hn::Iota(kBytes, 0), hn::Set(kBytes, 15));  // A shuffle's reach.
      return combine(halves,
                     hn::TableLookupBytes(halves, hn::Xor(places, hn::Set(kBytes, kSize / 2))));
    }
  }

  /// Returns which of the 64 bits from `i` on are set, or else which are clear.
  [[nodiscard]] HWY_INLINE std::uint64_t on_side(std::int64_t i, bool is_set) const {
    const auto place = static_cast<std::uint64_t>(i - range_.begin);
    const auto* word = sides_ + place / 64;
    return (word[0] >> place % 64 | word[1] << 1 << (63 - place % 64)) ^
           (std::uint64_t{is_set} - 1);
  }

  /// Returns which of a vector's bits, from `i` up to `end`, are not frozen.
  [[nodiscard]] HWY_INLINE std::uint64_t free_bits(std::int64_t i, std::int64_t end) const {
    const auto all = first_bits(std::min(end - i, kWidth));
    if (budget_.frozen == nullptr) return all;
    return all & word_of(hn::Eq(load_as(kBytes, budget_.frozen + i, end - i), hn::Zero(kBytes)));
  }

  static HWY_INLINE std::uint64_t below(Bytes firmness, int level) {
    return word_of(hn::Lt(firmness, hn::Set(kBytes, level)));
  }

  /// Restores the budget of the group that starts at `first`, and returns the number of flips.
  [[nodiscard]] HWY_NOINLINE std::int64_t restore(std::int64_t first) const {
    const auto end = first + budget_.size;
    std::int64_t set = 0;
    for (auto i = first; i < end; i += 64)
      set += std::popcount(on_side(i, true) & first_bits(end - i));
    if (set == budget_.ones) return 0;
    Selection chosen(set - budget_.ones);
    chosen.search([&](int level) HWY_ATTR {
      std::int64_t count = 0;
      for (auto i = first; i < end && count < chosen.excess; i += kWidth) {
        const auto firmness = load_as(kBytes, budget_.firmness + i, end - i);
        count +=
            std::popcount(on_side(i, chosen.crowded) & free_bits(i, end) & below(firmness, level));
      }
      return count;
    });
    for (auto i = first; i < end && (chosen.cutoff > 0 || chosen.ties > 0); i += kWidth) {
      apply(chosen, i, end);
    }
    return chosen.excess;
  }

  /// What is left to do for a vector of short groups, with a bit for each lane.
  struct Pending {
    std::uint64_t leaving;  ///< The bits to flip.
    std::uint64_t others;   ///< The groups that are off by more than one.
  };

  /// Selects in all groups of a vector that are off by one, as nearly all wrong ones are, at once.
  template <int kSize>
  [[nodiscard]] HWY_INLINE Pending select_in_vector(std::int64_t i) const {
    const auto add = [](Bytes a, Bytes b) HWY_ATTR { return hn::Add(a, b); };
    const auto least = [](Bytes a, Bytes b) HWY_ATTR { return hn::Min(a, b); };
    const auto left = range_.end - i;
    const auto sides = on_side(i, true);
    const auto set =
        over_groups<kSize>(hn::IfThenElseZero(mask_of(sides), hn::Set(kBytes, 1)), add);
    const auto have = [&](std::int64_t ones)
                          HWY_ATTR { return word_of(hn::Eq(set, hn::Set(kBytes, ones))); };
    const auto under = have(budget_.ones - 1);
    const auto off_by_one = under | have(budget_.ones + 1);
    const auto free = mask_of(off_by_one & (sides ^ under) & free_bits(i, range_.end));

    prefetch(std::min(i + 2048, range_.end), budget_.firmness);
    const auto firmness = load_as(kBytes, budget_.firmness + i, left);
    const auto none = hn::Set(kBytes, 255);
    const auto price = over_groups<kSize>(hn::IfThenElse(free, firmness, none), least);
    shift(i, left, firmness, hn::IfThenElseZero(mask_of(off_by_one), price), sides ^ under);
    const auto places = hn::Iota(kBytes, 0);
    const auto tied = hn::IfThenElse(hn::And(free, hn::Eq(firmness, price)), places, none);
    return {word_of(hn::Eq(places, over_groups<kSize>(tied, least))),
            ~(off_by_one | have(budget_.ones)) & first_bits(std::min(left, kWidth))};
  }

  /// Many vectors are selected before any bit is flipped, since a mispredicted branch after each
  /// would keep the CPU from overlapping them.
  template <int kSize>
  [[nodiscard]] HWY_INLINE std::int64_t restore_short_groups() const {
    constexpr std::int64_t kVectors = 64;
    std::int64_t flips = 0;
    for (auto first = range_.begin; first < range_.end; first += kVectors * kWidth) {
      Pending pending[kVectors];
      std::uint64_t busy = 0;
      for (std::int64_t v = 0; v < kVectors && first + v * kWidth < range_.end; ++v) {
        pending[v] = select_in_vector<kSize>(first + v * kWidth);
        busy |= std::uint64_t{(pending[v].leaving | pending[v].others) != 0} << v;
      }
      for (; busy != 0; busy &= busy - 1) {
        const auto i = first + std::countr_zero(busy) * kWidth;
        auto [leaving, others] = pending[std::countr_zero(busy)];
        for (; leaving != 0; leaving &= leaving - 1, ++flips) {
          const auto bit = i + std::countr_zero(leaving);
          budget_.flip(bit, (on_side(bit, true) & 1) != 0);
        }
        for (; others != 0; others &= ~(first_bits(kSize) << std::countr_zero(others))) {
          flips += restore(i + std::countr_zero(others));
        }
      }
    }
    return flips;
  }

  /// Takes the price from the firmness of a vector's `crowded` bits, and gives it to the others.
  HWY_INLINE void shift(std::int64_t i, std::int64_t left, Bytes firmness, Bytes price,
                        std::uint64_t crowded) const {
    store_as(kBytes,
             hn::IfThenElse(mask_of(crowded), hn::SaturatedSub(firmness, price),
                            hn::SaturatedAdd(firmness, price)),
             budget_.firmness + i, left);
  }

  /// Flips and shifts one vector's bits, and counts down the ties.
  HWY_INLINE void apply(Selection& chosen, std::int64_t i, std::int64_t end) const {
    const auto firmness = load_as(kBytes, budget_.firmness + i, end - i);
    const auto cutoff = hn::Set(kBytes, chosen.cutoff);
    const auto free = on_side(i, chosen.crowded) & free_bits(i, end);
    auto leaving = free & below(firmness, chosen.cutoff);
    auto tied = free & word_of(hn::Eq(firmness, cutoff));
    for (; tied != 0 && chosen.ties > 0; --chosen.ties, tied &= tied - 1) leaving |= tied & -tied;
    if (chosen.cutoff > 0) shift(i, end - i, firmness, cutoff, on_side(i, chosen.crowded));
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
