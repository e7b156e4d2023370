#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

#include <boat/budget.h>

namespace boat::detail {

/// Returns how many bits each of a budget's groups has, in a tensor of this shape.
/// @throws c10::ValueError If no bits of that shape can meet the budget.
std::int64_t group_size(std::string_view context, const Budget& budget, at::IntArrayRef shape);

/// Requires Boolean `bits` to meet the budget, and names the first group that does not.
void check_budget(std::string_view context, const Budget& budget, const at::Tensor& bits);

/// Returns, for example, "2 ones in every 4".
std::string describe(const Budget& budget);

}  // namespace boat::detail
