#include "optim/gradient_scale.h"

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>

#include <boat/detail/op.h>
#include "kernels/kernels.h"

namespace boat::detail {

std::optional<double> GradientScale::final_power(bool waits) {
  if (awaited_ && (waits || awaited_->has_arrived())) {
    const auto* numbers = awaited_->get().const_data_ptr<double>();
    known_ = {numbers[0], numbers[1]};
    awaited_.reset();
  }
  if (known_.measured < kernels::kGradientsToMeasure) return std::nullopt;
  return known_.power;
}

// The device stops by itself, so the result does not depend on when the host learns of it.
const at::Tensor& GradientScale::measure(const at::Tensor& gradient, const at::Tensor& frozen,
                                         const SumOverShards& sum, double factor,
                                         double otherwise) {
  const c10::DeviceGuard guard(gradient.device());
  const auto& backend = kernels_for(kernels::backends(), gradient);
  auto values = frozen.defined() ? gradient.masked_fill(frozen, NAN) : gradient;
  if (values.scalar_type() != at::kFloat || !values.is_non_overlapping_and_dense())
    values = as_floats(values);
  if (live_.defined() && live_.device() != values.device()) live_ = live_.to(values.device());

  const auto numbers = at::empty({5}, values.options().dtype(at::kDouble));
  auto* after = numbers.data_ptr<double>();
  auto* totals = after + 3;
  backend.sum_squares({values.const_data_ptr<float>(), values.numel(), totals});
  if (sum) sum(numbers.slice(0, 3));
  backend.follow_power({totals, live_.defined() ? live_.const_data_ptr<double>() : nullptr, known_,
                        factor, otherwise, after});
  live_ = numbers;
  if (!awaited_) awaited_.emplace(live_);
  return live_;
}

}  // namespace boat::detail
