// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_LANES_INL_H
#undef BOAT_KERNELS_LANES_INL_H
#else
#define BOAT_KERNELS_LANES_INL_H
#endif

#include <hwy/cache_control.h>

#include <type_traits>

#include <boat/detail/vectors-inl.h>
#include "kernels/tally.h"

HWY_BEFORE_NAMESPACE();
namespace boat::kernels::HWY_NAMESPACE {

using namespace detail::HWY_NAMESPACE;

inline constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;
using Words = hn::Vec<decltype(kWords)>;
using Mask = hn::Mask<decltype(kFloats)>;

HWY_INLINE std::int64_t count_true(Mask mask) {
  return static_cast<std::int64_t>(hn::CountTrue(kFloats, mask));
}

HWY_INLINE Mask usable_lanes(Floats gradient) {
  return hn::Le(hn::Abs(gradient), splat(kLargestGradient));
}

/// Reads a vector of float32, bfloat16 or float16.
template <typename T>
HWY_INLINE Floats read_as_floats(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return load(from);
  } else {
    const auto values = hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<T, decltype(kFloats)>(), from));
    if constexpr (std::is_same_v<T, hwy::bfloat16_t>) return values;
    // On CPUs without float16, Highway reads an infinity or a NaN as a number past the largest.
    return hn::IfThenElse(hn::Gt(hn::Abs(values), splat(65504)), splat(NAN), values);
  }
}

/// The hardware's own prefetch stops at each page, and all arrays cross pages together.
template <typename... Pointers>
HWY_INLINE void prefetch(std::int64_t i, Pointers... arrays) {
  (hwy::Prefetch(arrays + i), ...);
}

}  // namespace boat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
