#pragma once

#include <ATen/core/Tensor.h>

/// The ops of logic.h as plain products, for tests and benchmarks to compare with.
namespace boat::modules::reference {

at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights);
at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection);

}  // namespace boat::modules::reference
