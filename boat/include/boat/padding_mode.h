#pragma once

#include <cstdint>

namespace boat {

/// What a convolution finds beyond the edges of its input.
/// @ingroup layers
enum class PaddingMode : std::uint8_t {
  Constant,   ///< One value, which is zero by default.
  Reflect,    ///< The mirror image, without the edge itself.
  Replicate,  ///< The value at the edge.
  Circular,   ///< The values at the opposite edge, as if the input wrapped around.
};

}  // namespace boat
