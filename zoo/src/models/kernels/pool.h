#pragma once

#include <cstdint>

namespace boat::zoo::kernels {

/// The largest of each 2 x 2 window of channels-last bfloat16 maps, on the CPU. The arrays hold the
/// numbers' bits.
struct Pooling {
  std::int16_t* maps;     ///< [2 rows, 2 columns, channels], with all images' rows in turn.
  std::int16_t* pooled;   ///< [rows, columns, channels]
  std::uint8_t* winners;  ///< Each output's corner: a byte, where LibTorch keeps eight.
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t channels;
};

/// Writes the outputs and their winners. The first of equals wins, and NaN beats all.
void pool(const Pooling& op);

/// Writes the maps' gradient from the outputs'.
void unpool(const Pooling& op);

}  // namespace boat::zoo::kernels
