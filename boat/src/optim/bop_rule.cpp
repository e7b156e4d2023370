#include "optim/bop_rule.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "optim/flip_ratio.h"
#include "optim/launch.h"

namespace boat::detail {
namespace {

// Numbers that the host needs are kept on the CPU, and are replaced, never changed in place.

at::Tensor on_host(double number) { return at::scalar_tensor(number, at::kDouble); }

double number_in(const at::Tensor& scalar) { return *scalar.const_data_ptr<double>(); }

}  // namespace

StateDict BopRule::make_state(const at::Tensor& bits) const {
  // The average is in float32: in bfloat16, a step of a thousandth changes nothing.
  return {{"momentum", at::zeros_like(bits, at::kFloat)},
          {"mass", on_host(0)},  // The bias correction, 1 - gamma^t, under its stored name.
          {"top_rate", on_host(0)},
          {"measured", at::scalar_tensor(0, at::kLong)},
          {"power", on_host(0)}};
}

double BopRule::count_steps(StateDict& state, std::int64_t count, const BopOptions& scheduled) {
  double bias_correction = number_in(state.at("mass"));
  bias_correction -=
      (1 - bias_correction) * std::expm1(static_cast<double>(count) * std::log1p(-scheduled.rate));
  state["mass"] = on_host(bias_correction);
  const double correction = scheduled.bias_correction ? bias_correction : 1;
  scheduled_ = scheduled;
  threshold_ = scheduled.threshold * correction;
  threshold_on_device_.reset();
  return correction;
}

void BopRule::measure_threshold(FlipStep& step) {
  const auto& launch = step.launch();
  const auto& options = launch.options.bop;
  auto& state = step.state;
  if (!gradient_scale_) {
    const auto measured = *state.at("measured").const_data_ptr<std::int64_t>();
    gradient_scale_.emplace(
        kernels::PowerReading{static_cast<double>(measured), number_in(state.at("power"))});
  }
  // A threshold that fell with the rate would flip bits by old averages.
  const auto top_rate = std::max<double>(number_in(state.at("top_rate")), options.rate);
  state["top_rate"] = on_host(top_rate);
  const auto factor =
      threshold_for(options.flip_ratio, top_rate, step.number) * launch.factors.threshold;
  const auto& sum = launch.slot.shard ? launch.batch.sum_over_shards() : nullptr;
  if (const auto power = gradient_scale_->final_power(/*waits=*/sum != nullptr)) {
    threshold_ = std::sqrt(*power) * factor;
    return;
  }
  const auto& numbers =
      gradient_scale_->measure(launch.gradient, launch.slot.frozen, sum, factor, threshold_);
  state["measured"] = numbers.select(0, 0).to(at::kLong);
  state["power"] = numbers.select(0, 1);
  threshold_on_device_ = numbers.select(0, 2);
}

at::Tensor BopRule::step(FlipStep& step) {
  const auto& launch = step.launch();
  const auto& options = launch.options.bop;
  const double correction = count_steps(step.state, 1,
                                        {.rate = std::min(1.0, options.rate * launch.factors.rate),
                                         .threshold = options.threshold * launch.factors.threshold,
                                         .bias_correction = options.bias_correction});
  if (options.flip_ratio > 0) measure_threshold(step);
  launch.batch.add(BopStep{launch.slot.parameter, launch.gradient, step.state.at("momentum"),
                           scheduled_.rate, threshold_, launch.slot.coding},
                   threshold_on_device_, correction);
  return {};
}

void BopRule::count_replays(StateDict& state, std::int64_t count, const BopRule& captured) {
  count_steps(state, count, captured.scheduled_);
}

double BopRule::threshold() const {
  return threshold_on_device_.defined() ? threshold_on_device_.item<double>() : threshold_;
}

}  // namespace boat::detail
