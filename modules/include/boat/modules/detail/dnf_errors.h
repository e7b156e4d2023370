#pragma once

#include <array>

#include <boat/modules/dnf_loss.h>

namespace boat::detail {

/// Returns dnf_loss() less its ranking, outside autograd and in float32, and then its gradients for
/// `outputs`, `lengths` and `selection`. The Python package makes an op of it.
/// @param lengths The literals of each rule, [classes, rules].
std::array<at::Tensor, 4> dnf_errors(const at::Tensor& outputs, const at::Tensor& targets,
                                     const at::Tensor& lengths, const at::Tensor& selection,
                                     double progress, const modules::DnfLossOptions& options);

}  // namespace boat::detail
