#pragma once

#include <cstdint>

/// Marks arithmetic that is written once and compiled for both the CPU and the GPU.
#ifdef __CUDACC__
#define BOAT_HOST_DEVICE __host__ __device__
#else
#define BOAT_HOST_DEVICE
#endif

/// Keeps nvcc from unrolling the next loop, where that would spill registers.
#ifdef __CUDA_ARCH__
#define BOAT_KEEP_LOOP _Pragma("unroll 1")
#else
#define BOAT_KEEP_LOOP
#endif

/// Makes nvcc unroll the next loop, so that the arrays which it indexes stay in registers.
#ifdef __CUDA_ARCH__
#define BOAT_UNROLL _Pragma("unroll")
#else
#define BOAT_UNROLL
#endif

namespace boat::detail {

/// Device code cannot call std::min.
BOAT_HOST_DEVICE inline std::int64_t least(std::int64_t a, std::int64_t b) { return a < b ? a : b; }

/// Returns how many tiles of this size cover `count`.
BOAT_HOST_DEVICE inline std::int64_t tiles_of(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// Adds the upper half of `parts` to the lower until one number is left, as a GPU's warp does.
template <int kSize>
BOAT_HOST_DEVICE float sum_by_halves(const float (&parts)[kSize]) {
  if constexpr (kSize == 1) {
    return parts[0];
  } else {
    float pairs[kSize / 2];
    for (int i = 0; i < kSize / 2; ++i) pairs[i] = parts[i] + parts[i + kSize / 2];
    return sum_by_halves(pairs);
  }
}

}  // namespace boat::detail
