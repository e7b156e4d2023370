#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

/// Which bits a BOAT optimizer steps. LibTorch's optimizers have no hook, so the only sign that one
/// of them has the bits is that nothing has claimed them, and that they stop being bits.
namespace boat::detail {

/// The tensor is claimed while the result lives.
std::shared_ptr<const void> claim_bits(const at::Tensor& bits, bool keeps_budget);

bool is_claimed(const at::Tensor& bits);

/// Returns whether an optimizer that knows of no budget has the bits, as Bop does of bare tensors.
bool is_claimed_without_budget(const at::Tensor& bits);

}  // namespace boat::detail
