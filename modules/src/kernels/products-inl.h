// Highway compiles this file once for each instruction set, so its guard toggles.
#if defined(BOAT_KERNELS_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BOAT_KERNELS_PRODUCTS_INL_H
#undef BOAT_KERNELS_PRODUCTS_INL_H
#else
#define BOAT_KERNELS_PRODUCTS_INL_H
#endif

#include <boat/detail/vectors-inl.h>
#include "products.h"

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {

using namespace detail::HWY_NAMESPACE;

// On x86, this order of arguments lets a NaN through, as the functors do.
HWY_INLINE Floats floored(Floats factor) { return hn::Max(splat(kSmallestFactor), factor); }

/// Asks for what a row holds for the rules two vectors on from j. Passes go down the rows, which
/// the hardware does not foresee.
HWY_INLINE void prefetch_row(const float* row, std::int64_t j, std::int64_t rules) {
  __builtin_prefetch(row + detail::least(j + 2 * kMaxLanes, rules - 1), 0, /*to the L2 cache*/ 2);
}

HWY_INLINE void prefetch_weights(const Conjunction& in, std::int64_t k, std::int64_t j) {
  prefetch_row(in.p(k), j, in.rules);
  prefetch_row(in.q(k), j, in.rules);
}

}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
