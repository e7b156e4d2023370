#include "layers/budget_checks.h"

#include <ATen/ATen.h>

namespace boat::detail {

std::string describe(const Budget& budget) {
  auto ones = c10::str(budget.ones, budget.ones == 1 ? " one" : " ones");
  if (budget.per == Budget::kTensor) return ones;
  return ones + (budget.per == Budget::kRow ? " in each row" : c10::str(" in every ", budget.per));
}

std::int64_t group_size(std::string_view context, const Budget& budget, at::IntArrayRef shape) {
  const auto row = c10::multiply_integers(shape.size() > 1 ? shape.slice(1) : shape);
  auto size = budget.per;
  if (budget.per == Budget::kTensor) {
    size = c10::multiply_integers(shape);
  } else if (budget.per == Budget::kRow) {
    size = row;
  } else {
    TORCH_CHECK_VALUE(size > 0 && row % size == 0, context, ": a budget of ", describe(budget),
                      " cannot be met, as rows of ", row, " bits do not divide into such groups");
  }
  TORCH_CHECK_VALUE(budget.ones >= 0 && budget.ones <= size, context, ": a budget of ",
                    describe(budget), " cannot be met by ", size, " bits");
  return size;
}

void check_budget(std::string_view context, const Budget& budget, const at::Tensor& bits) {
  const auto size = group_size(context, budget, bits.sizes());
  if (bits.numel() == 0) return;
  const auto counts = bits.reshape({-1, size}).sum(1);
  const auto wrong = counts.ne(budget.ones).nonzero();
  if (wrong.numel() == 0) return;
  const auto group = wrong[0].item<std::int64_t>();
  std::string place = "the bits have ";
  if (budget.per != Budget::kTensor) {
    place = c10::str(budget.per == Budget::kRow ? "row " : "group ", group, " has ");
  }
  C10_THROW_ERROR(ValueError, c10::str(context, ": the budget is ", describe(budget), ", but ",
                                       place, counts[group].item<std::int64_t>()));
}

}  // namespace boat::detail
