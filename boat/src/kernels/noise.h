#pragma once

#include <cstdint>

#include <boat/detail/host_device.h>
#include "philox.h"

namespace boat::kernels {

/// Weights are taken in tiles of 4 rows by 32 columns. One Philox counter serves a column, so
/// that a warp or a vector reads neighbouring weights and no random word is wasted.
inline constexpr std::int64_t kTileColumns = 32;
inline constexpr std::int64_t kTileSize = 4 * kTileColumns;

/// Computes (opposite of w - w) * scale * epsilon, with epsilon in [0, 1), and adds w if asked.
///
/// That is the noisy weight when `scale` is the temperature (Neural DNF, eq. 4.1), and, without
/// w, the temperature's gradient when `scale` is the noisy weight's gradient.
struct Noise {
  const float* bits;
  const float* scale;
  const std::int64_t* key;
  float* output;
  std::int64_t count;
  float low;  ///< Bits are this or 1.
  bool add_bits;

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t tiles() const {
    return detail::tiles_of(count, kTileSize);
  }

  /// Handles one column; there are `tiles() * kTileColumns`.
  BOAT_HOST_DEVICE void operator()(std::int64_t column) const {
    const auto first = column / kTileColumns * kTileSize + column % kTileColumns;
    // All is read before anything is written, so that a GPU waits for memory once.
    float weights[4] = {};
    float scales[4] = {};
    for (int row = 0; row < 4; ++row) {
      const auto i = detail::least(first + row * kTileColumns, count - 1);
      weights[row] = bits[i];
      scales[row] = scale[i];
    }
    const Philox random(*key, column);
    for (int row = 0; row < 4; ++row) {
      const auto i = first + row * kTileColumns;
      const float bit = 2 * weights[row] > low + 1 ? 1 : low;  // An average reads as the majority.
      const float shift = (low + 1 - 2 * bit) * scales[row] * random.uniform(row);
      if (i < count) output[i] = add_bits ? bit + shift : shift;
    }
  }
};

}  // namespace boat::kernels
