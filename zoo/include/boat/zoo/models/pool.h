#pragma once

#include <ATen/core/Tensor.h>

namespace boat::zoo {

/// Takes the largest of each 2 x 2 window, as `at::max_pool2d` does. It has a quicker path for
/// what the encoders train on: channels-last bfloat16 on the CPU, with even sides.
/// @param maps [batch, channels, height, width]
/// @param keep_edges Whether an odd last row or column gets windows of its own.
/// @ingroup zoo_models
at::Tensor max_pool(const at::Tensor& maps, bool keep_edges = false);

}  // namespace boat::zoo
