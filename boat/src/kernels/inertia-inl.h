// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_INERTIA_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_INERTIA_INL_H
#undef BOAT_KERNELS_INERTIA_INL_H
#else
#define BOAT_KERNELS_INERTIA_INL_H
#endif

#include <algorithm>
#include <bit>

#include "kernels/lanes-inl.h"
#include "kernels/step.h"

HWY_BEFORE_NAMESPACE();
namespace boat::kernels::HWY_NAMESPACE {

/// InertiaUpdate on vectors, for bits and gradients that are stored as `T`.
template <typename T>
class InertiaLanes {
 public:
  HWY_INLINE explicit InertiaLanes(const Step& step)
      : rule_(step.inertia),
        bits_(static_cast<T*>(rule_.bits)),
        gradient_(static_cast<const T*>(rule_.gradient)),
        count_(step.count),
        ahead_(step.tile_size + kPrefetchDistance) {}

  [[nodiscard]] HWY_INLINE float sum_of_squares(Range range) const {
    // Gradients are nearly always usable, and a small sum proves that all were.
    const float sum = add_squares</*kChecks=*/false>(range);
    return sum < kLargestGradient * kLargestGradient ? sum : add_squares</*kChecks=*/true>(range);
  }

  HWY_INLINE void update(Range range, float scale, Tally& tally) {
    const auto stride = hn::Set(kWords, Rule::kDitherPerIndex);
    auto dither = hn::MulAdd(hn::Iota(kWords, static_cast<std::uint32_t>(range.begin)), stride,
                             hn::Set(kWords, rule_.dither));
    const auto advance = hn::Mul(stride, hn::Set(kWords, lanes()));
    // Copies stay in registers. The compiler must assume that a byte of firmness may be any member.
    const Block block{bits_, gradient_, rule_.firmness, splat(rule_.low),
                      splat(rule_.speed * scale)};
    // The next block's gradients arrive while this one, which is in the cache, is worked on.
    const auto* later_gradient = gradient_ + std::min(ahead_, count_ - range.end);
    const auto* later_bits = bits_ + std::min(kPrefetchDistance, count_ - range.end);
    for (auto i = range.begin; i < range.end;) {
      if (noted_ == kMostNoted) flip_noted(tally);
      auto noted = noted_;
      auto any_worn = any_worn_;
      const auto end = std::min(range.end, i + (kMostNoted - noted) * lanes());
      // The scalar code stays outside this loop, where a call would spill the vectors.
      for (; i + lanes() <= end; i += lanes(), dither = hn::Add(dither, advance)) {
        prefetch(i, later_gradient, later_bits);
        std::uint32_t worn = 0;
        if (HWY_UNLIKELY(!update_vector(block, i, dither, worn))) break;
        any_worn |= std::uint64_t{worn != 0} << noted;
        notes_[noted++] = {i, scale, worn};
      }
      noted_ = noted;
      any_worn_ = any_worn;
      if (i == end) continue;
      tally = tally + update_each({i, std::min(i + lanes(), range.end)}, scale);
      i += lanes();
      dither = hn::Add(dither, advance);
    }
  }

  /// Flips the bits that update() has worn through. They are noted there and flipped here, since
  /// a branch on each vector would be mispredicted at nearly every flip.
  HWY_NOINLINE void flip_noted(Tally& tally) {
    for (noted_ = 0; any_worn_ != 0; any_worn_ &= any_worn_ - 1) {
      const auto [first, scale, lanes_worn] = notes_[std::countr_zero(any_worn_)];
      for (auto rest = lanes_worn; rest != 0; rest &= rest - 1) {
        const auto i = first + std::countr_zero(rest);
        rule_.flip(i, rule_.read(i), scale);
      }
      tally.flips += std::popcount(lanes_worn);
    }
  }

 private:
  using Rule = InertiaUpdate;
  static constexpr std::int64_t kPrefetchDistance = 512;

  static constexpr hn::Rebind<std::uint8_t, decltype(kFloats)> kBytes{};

  /// What the steps of one block's weights share.
  struct Block {
    T* bits;
    const T* gradient;
    std::uint8_t* firmness;
    Floats low, gain;
  };

  struct WornVector {
    std::int64_t first;
    float scale;
    std::uint32_t lanes;  ///< A bit for each weight that is to flip.
  };
  static constexpr int kMostNoted = 64;

  template <bool kChecks>
  [[nodiscard]] HWY_INLINE float add_squares(Range range) const {
    HWY_ALIGN float sums[Rule::kPartialSums] = {};
    auto i = range.begin;
    if constexpr (!kChecks) {
      constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);
      Floats vectors[Rule::kPartialSums / kLanes];
      for (auto& vector : vectors) vector = splat(0);
      while (i + Rule::kPartialSums <= range.end) {
        for (auto& vector : vectors) {
          const auto values = read_as_floats(gradient_ + i);
          vector = hn::MulAdd(values, values, vector);
          i += kLanes;
        }
      }
      for (std::int64_t k = 0; k < std::ssize(vectors); ++k) store(vectors[k], sums + k * kLanes);
    }
    for (; i < range.end; ++i) {
      auto& sum = sums[(i - range.begin) % Rule::kPartialSums];
      sum = InertiaUpdate::add_square(read_float(rule_.gradient, rule_.format, i), sum);
    }
    return detail::sum_by_halves(sums);
  }

  /// Returns false, with nothing changed, if a gradient is not usable or a weight not binary.
  HWY_INLINE static bool update_vector(const Block& block, std::int64_t i, Words dither,
                                       std::uint32_t& worn) {
    const auto bits = read_as_floats(block.bits + i);
    const auto gradient = read_as_floats(block.gradient + i);
    const auto is_set = hn::Eq(bits, splat(1));
    const auto binary = hn::Or(is_set, hn::Eq(bits, block.low));
    if (HWY_UNLIKELY(!hn::AllTrue(kFloats, hn::And(binary, usable_lanes(gradient))))) return false;

    const auto support = hn::Mul(gradient, hn::IfThenElse(is_set, hn::Neg(block.gain), block.gain));
    const auto push = hn::ConvertInRangeTo(
        kIntegers, hn::Clamp(support, splat(-Rule::kLargestPush), splat(Rule::kLargestPush)));
    const auto fraction = hn::BitCast(kIntegers, hn::ShiftRight<32 - Rule::kFractionBits>(dither));
    const auto after = hn::Add(hn::PromoteTo(kIntegers, hn::LoadU(kBytes, block.firmness + i)),
                               hn::ShiftRight<Rule::kFractionBits>(hn::Add(push, fraction)));
    worn = bits_of(kIntegers, hn::IsNegative(after));
    hn::StoreU(hn::DemoteTo(kBytes, after), kBytes, block.firmness + i);  // It saturates at 255.
    return true;
  }

  [[nodiscard]] HWY_NOINLINE Tally update_each(Range range, float scale) const {
    Tally tally;
    for (auto i = range.begin; i < range.end; ++i)
      tally = tally + rule_.write(i, rule_.read(i), scale);
    return tally;
  }

  Rule rule_;
  T* bits_;
  const T* gradient_;
  std::int64_t count_;
  std::int64_t ahead_;
  WornVector notes_[kMostNoted];
  int noted_ = 0;
  std::uint64_t any_worn_ = 0;  ///< A bit for each note that has a weight to flip.
};

template <typename T>
HWY_FLATTEN Tally inertia_tiles_as(const Step& step, std::int64_t begin, std::int64_t end) {
  const auto& rule = step.inertia;
  InertiaLanes<T> vectors(step);
  const bool has_sums = rule.squares != nullptr && !rule.measures_only;
  Tally tally;
  for (auto block = begin; block < end; ++block) {
    const auto range = step.range_of(block, block + 1);
    const float sum = has_sums ? rule.squares[block] : vectors.sum_of_squares(range);
    if (rule.measures_only) {
      rule.squares[block] = sum;
      continue;
    }
    rule.power[block] = rule.next_power(block, sum, step.size_of(block));
    vectors.update(range, rule.scale_for(rule.power[block]), tally);
  }
  vectors.flip_noted(tally);
  return tally;
}

/// Takes `step.inertia` on the tiles from `begin` up to `end`.
inline Tally inertia_tiles(const Step& step, std::int64_t begin, std::int64_t end) {
  if (step.inertia.format == Format::Float32) return inertia_tiles_as<float>(step, begin, end);
  return step.inertia.format == Format::BFloat16
             ? inertia_tiles_as<hwy::bfloat16_t>(step, begin, end)
             : inertia_tiles_as<hwy::float16_t>(step, begin, end);
}

}  // namespace boat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
