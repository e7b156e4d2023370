#include <boat/reference.h>

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cmath>

#include "kernels/budget.h"
#include "layers/budget_checks.h"

namespace boat::reference {

at::Tensor noise(const at::Tensor& bits, const at::Tensor& temperature, const at::Tensor& uniform,
                 Coding coding) {
  return bits + (low_value(coding) + 1 - 2 * bits.detach()) * temperature * uniform;
}

void step(const InertiaStep& inertia) {
  using Rule = kernels::InertiaUpdate;
  const at::NoGradGuard no_grad;
  const auto& bits = inertia.bits;
  const auto gradient = inertia.gradient.flatten().to(at::kFloat);
  const auto index = at::arange(bits.numel(), bits.options().dtype(at::kLong));
  const auto block = index.floor_divide(block_size(bits.sizes()));
  // In float32, this sum of one term at a time would be less accurate than the kernels' own.
  const auto squares = gradient.to(at::kDouble).square();
  const auto mean_square = at::zeros_like(inertia.power, at::kDouble)
                               .scatter_reduce_(0, block, squares, "mean", /*include_self=*/false)
                               .to(at::kFloat);
  inertia.power.lerp_(mean_square,
                      std::max<double>(Rule::kPowerRate, 1 / static_cast<double>(inertia.step)));

  const double settling = std::sqrt(1 + static_cast<double>(inertia.age) / Rule::kSettlingSteps);
  const double speed = Rule::kUsualPush * std::sqrt(inertia.pace) / settling;
  const auto scale = at::where(inertia.power > 0, inertia.power.rsqrt() / inertia.inertia, 0)
                         .index_select(0, block);
  const auto is_set = bits.flatten() > 0;
  const auto push = at::where(is_set, -gradient, gradient) * (speed * scale);

  // Pushes and dither have 16 bits of fraction.
  const auto word =
      index * std::int64_t{Rule::kDitherPerIndex} + inertia.step * Rule::kDitherPerStep;
  const auto dither = word.bitwise_right_shift(16).bitwise_and(0xFFFF);
  const auto change = ((push * 65536).to(at::kLong) + dither).bitwise_right_shift(16);
  const auto after = inertia.firmness.flatten() + change;
  const auto flips = after < 0;
  const auto earned = (Rule::kFirmnessPerSquare * (gradient * scale).square()).floor();
  inertia.firmness.copy_(at::where(flips, earned.clamp_min(Rule::kLeastAfterFlip), after)
                             .clamp_max(Rule::kMostFirmness)
                             .view_as(bits));
  bits.copy_(at::where(is_set != flips, 1.0, low_value(inertia.coding)).view_as(bits));
}

void step(const BudgetStep& budget) {
  const at::NoGradGuard no_grad;
  const auto size = detail::group_size("boat::reference", budget.budget, budget.bits.sizes());
  const auto is_set = budget.bits.reshape({-1, size}) > 0;
  const auto firmness = budget.firmness.reshape({-1, size}).to(at::kLong);
  const auto surplus = is_set.sum(1, /*keepdim=*/true) - budget.budget.ones;
  const auto is_crowded = is_set == (surplus > 0);
  const auto is_free =
      budget.frozen.defined() ? is_crowded & ~budget.frozen.reshape({-1, size}) : is_crowded;
  const auto order =
      at::where(is_free, firmness, 256).argsort(/*stable=*/true, 1, /*descending=*/false);
  const auto leaves = order.argsort(std::int64_t{1}) < surplus.abs();
  const auto price = (firmness * leaves).amax(1, /*keepdim=*/true);
  const auto shifted = (firmness + at::where(is_crowded, -price, price)).clamp(0, 255);
  budget.firmness.copy_(
      at::where(leaves, kernels::BudgetUpdate::kFirmnessAfter, shifted).view_as(budget.bits));
  budget.bits.copy_(
      at::where(is_set != leaves, 1.0, low_value(budget.coding)).view_as(budget.bits));
}

void step(const BopStep& bop) {
  const at::NoGradGuard no_grad;
  bop.momentum.lerp_(bop.gradient, bop.rate);
  bop.bits.masked_fill_(bop.momentum > bop.threshold, low_value(bop.coding));
  bop.bits.masked_fill_(bop.momentum < -bop.threshold, 1);
}

void step(const AdamStep& adam) {
  const at::NoGradGuard no_grad;
  const auto count = at::full({}, adam.step, adam.values.options().dtype(at::kFloat));
  at::_fused_adamw_({adam.values}, {adam.gradient}, {adam.mean}, {adam.square}, {}, {count},
                    adam.learning_rate, adam.options.beta1, adam.options.beta2, adam.weight_decay,
                    adam.options.epsilon, /*amsgrad=*/false, /*maximize=*/false);
  adam.values.clamp_(adam.lowest, adam.highest);
}

}  // namespace boat::reference
