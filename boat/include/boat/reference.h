#pragma once

#include <boat/step.h>

/// The kernels' formulas in plain LibTorch calls, for tests and benchmarks to compare with.
/// They expect finite gradients.
namespace boat::reference {
/// @addtogroup kernels
/// @{

/// boat::noise(), with the uniform numbers given.
at::Tensor noise(const at::Tensor& bits, const at::Tensor& temperature, const at::Tensor& uniform,
                 Coding coding = Coding::ZeroOne);

/// One step of the default flip rule, in row-major order.
void step(const InertiaStep& inertia);

/// Restores a budget, by sorting.
void step(const BudgetStep& budget);

/// One step of Bop.
void step(const BopStep& bop);

/// One step of Adam, by LibTorch's own fused AdamW, its fastest.
void step(const AdamStep& adam);

/// @}
}  // namespace boat::reference
