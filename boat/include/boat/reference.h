#pragma once

#include <boat/step.h>

/// The kernels' formulas in plain LibTorch calls, for tests and benchmarks to compare with.
/// They expect finite gradients.
namespace boat::reference {

/// boat::noise(), with the uniform numbers given.
at::Tensor noise(const at::Tensor& bits, const at::Tensor& temperature, const at::Tensor& uniform);

void step(const BopStep& bop);

/// Uses LibTorch's own fused AdamW, its fastest.
void step(const AdamStep& adam);

}  // namespace boat::reference
