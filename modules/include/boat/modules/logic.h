#pragma once

#include <ATen/core/Tensor.h>

/// @file
/// Differentiable AND and OR, as fused ops. They compute in float32 and return the weights' type.
/// Each factor is raised to at least 1e-12, which keeps gradients right where a factor is zero.

namespace boat::modules {
/// @addtogroup kernels
/// @{

/// Returns how far each rule fires, [batch, rules]: \f$r_j = \prod_i (1 - w_{ij}(1 - b_i))\f$ over
/// the literals \f$b = (c, 1 - c)\f$. The op is `boat::conjunction`.
///
/// It never stores batch x literals x rules values. On the CPU, concepts that are all 0 or 1 take a
/// quicker path, by tables of partial products.
///
/// @param concepts [batch, width], in [0, 1], of any type.
/// @param weights [2 width, rules], in [0, 1]: the rows for each concept, then for each negation.
/// @throws c10::ValueError For a wrong shape and, on the CPU, for a concept outside [0, 1].
at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights);

/// Returns how far no selected rule fires, [batch, classes]: \f$\prod_j (1 - r_j s_j)\f$. The op
/// is `boat::silence`.
///
/// @param firing [batch, classes, rules], in [0, 1].
/// @param selection [classes, rules], in [0, 1].
at::Tensor silence(const at::Tensor& firing, const at::Tensor& selection);

/// Returns how far some selected rule fires: 1 - silence().
at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection);

/// @}
}  // namespace boat::modules
