#pragma once

#include <ATen/core/Tensor.h>

namespace boat::modules {

/// Returns disjunction() of conjunction(), [batch, classes], as one node for autograd. Unfused,
/// this is five autograd nodes, whose overhead dominates small layers.
/// @param literals [2 width, classes, rules]
at::Tensor apply_layer(const at::Tensor& concepts, const at::Tensor& literals,
                       const at::Tensor& selection);

}  // namespace boat::modules
