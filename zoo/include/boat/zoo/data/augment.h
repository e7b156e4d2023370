#pragma once

#include <ATen/core/Tensor.h>

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Moves each image of a float batch, [batch, channels, height, width], by its own random affine
/// map, and fills with zeros.
/// @param shift The largest move along each axis, in pixels.
/// @param warp The largest change to each entry of the 2 x 2 matrix; 0.15 turns by up to 9 degrees.
/// @param mirror Whether to swap left and right in a random half of the images.
at::Tensor random_affine(const at::Tensor& images, double shift, double warp, bool mirror = false);

/// Settings of augmented_batch().
struct Augmentation {
  double shift = 0;       ///< The largest move along each axis, in pixels.
  double warp = 0;        ///< The largest change to each entry of the 2 x 2 matrix.
  bool mirror = false;    ///< Whether to swap left and right in half of the images.
  double background = 0;  ///< What moves in from beyond the edges, in [0, 1].

  /// Returns whether it changes an image.
  [[nodiscard]] bool moves() const { return shift > 0 || warp > 0 || mirror; }
};

/// Returns random_affine() of the images at `indices`, with bytes scaled to [0, 1]. Bytes on the
/// CPU are gathered, scaled and moved in one pass, into the channels-last layout.
/// @param images [count, channels, height, width]
/// @param indices One dimension.
/// @param how The moves.
at::Tensor augmented_batch(const at::Tensor& images, const at::Tensor& indices,
                           const Augmentation& how);

/// @}
}  // namespace boat::zoo
