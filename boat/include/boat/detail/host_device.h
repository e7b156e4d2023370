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

namespace boat::detail {

/// Device code cannot call std::min.
BOAT_HOST_DEVICE inline std::int64_t least(std::int64_t a, std::int64_t b) { return a < b ? a : b; }

/// Returns how many tiles of this size cover `count`.
BOAT_HOST_DEVICE inline std::int64_t tiles_of(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace boat::detail
