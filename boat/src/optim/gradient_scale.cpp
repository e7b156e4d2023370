#include "optim/gradient_scale.h"

#include <ATen/ATen.h>

#include "kernels/step.h"

namespace boat::detail {
namespace {

constexpr std::int64_t kGradientsToMeasure = 16;

GradientScale::Reading reading_of(const Readback& readback) {
  const auto* numbers = readback.get().const_data_ptr<double>();
  return {static_cast<std::int64_t>(numbers[0]), numbers[1]};
}

}  // namespace

void GradientScale::measure(const at::Tensor& gradient, const at::Tensor& frozen,
                            const SumOverShards& sum) {
  // Processes that sum together must stop together, so they wait for the reading.
  if (awaited_ && (sum || awaited_->has_arrived())) {
    known_ = reading_of(*std::exchange(awaited_, {}));
  }
  if (final_power()) return;
  const auto values = gradient.to(at::kDouble);
  if (!live_.defined()) {
    live_ = at::stack({values.new_full({}, known_.measured), values.new_full({}, known_.power)});
  }
  const auto before = live_.to(values.device()).unbind();
  auto counts = values.abs() <= kernels::kLargestGradient;
  if (frozen.defined()) counts &= ~frozen;
  const auto totals =
      at::stack({at::where(counts, values, 0).square().sum(), counts.sum(at::kDouble)});
  if (sum) sum(totals);
  const auto power = totals[0] / totals[1];
  // The device stops by itself, so the result does not depend on when the host learns of it.
  const auto is_used = (power > 0) & (before[0] < kGradientsToMeasure);
  const auto measured = before[0] + is_used;
  live_ = at::stack({measured, before[1] + at::where(is_used, (power - before[1]) / measured, 0)});
  if (!awaited_) awaited_.emplace(live_);
}

std::optional<double> GradientScale::final_power() const {
  if (known_.measured < kGradientsToMeasure) return std::nullopt;
  return known_.power;
}

at::Tensor GradientScale::scale(double factor, double otherwise) const {
  return at::where(live_[0] > 0, live_[1].sqrt() * factor, otherwise);
}

}  // namespace boat::detail
