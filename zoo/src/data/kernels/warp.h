#pragma once

#include <cstdint>

namespace boat::zoo::kernels {

/// Gathers images, scales them to [0, 1] and resamples each under its own affine map, on the CPU.
struct Warp {
  const std::uint8_t* images;   ///< [any, channels, height, width]
  const std::int64_t* indices;  ///< [count], all valid.
  /// [count, 2, 3]: from a result's pixel to its source. Coordinates run from -1 to 1.
  const float* maps;
  float* batch;  ///< [count, height, width, channels]
  std::int64_t count;
  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
  float background;
};

void warp(const Warp& op);

}  // namespace boat::zoo::kernels
