#include "slot.h"

#include <ATen/ATen.h>

#include <boat/detail/op.h>
#include <boat/noise.h>
#include "checks.h"

namespace boat::detail {
namespace {

/// Makes an average, or moves it to the parameter's device and layout. It stays in float32: in
/// bfloat16, a step of a thousandth changes nothing.
const at::Tensor& follow(at::Tensor& average, const at::Tensor& parameter) {
  if (!average.defined()) {
    average = at::zeros_like(parameter, at::kFloat);
  } else if (average.device() != parameter.device() || (average.strides() != parameter.strides() &&
                                                        parameter.is_non_overlapping_and_dense())) {
    average = at::empty_like(parameter, at::kFloat).copy_(average);
  }
  return average;
}

at::Tensor read_average(StateReader& reader, const std::string& key, at::IntArrayRef shape) {
  auto average = reader.tensor(key, shape).to(at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  check_values(reader.context(), key, "finite", average, average.isfinite());
  return average;
}

}  // namespace

void Slot::check(const std::string& context) const {
  TORCH_CHECK_VALUE(!momentum.defined() || momentum.sizes() == parameter.sizes(), context, ": '",
                    name, "' changed shape from ", momentum.sizes(), " to ", parameter.sizes(),
                    ". Was a checkpoint of another model loaded?");
  if (!has_gradient()) return;
  check_tensor(context.c_str(), name.c_str(), parameter, parameter.sizes(), parameter.device());
  check_tensor(context.c_str(), ("the gradient of '" + name + "'").c_str(), parameter.grad(),
               parameter.sizes(), parameter.device());
}

BopStep Slot::next_bop_step(const BopOptions& options) {
  ++steps;
  mass += options.rate * (1 - mass);
  return {.bits = parameter,
          .gradient = parameter.grad(),
          .momentum = follow(momentum, parameter),
          .rate = options.rate,
          .threshold = options.threshold * (options.bias_correction ? mass : 1)};
}

AdamStep Slot::next_adam_step(const OptimizerOptions& options) {
  AdamStep step{.values = parameter,
                .gradient = parameter.grad(),
                .mean = follow(momentum, parameter),
                .square = follow(square, parameter),
                .step = ++steps,
                .learning_rate = options.latent_learning_rate,
                .options = options.adam,
                .count_flips = holds_bits()};
  if (role == Role::Temperature) {
    step.learning_rate = options.temperature_learning_rate;
    step.lowest = 0;
    step.highest = kMaxTemperature;
  } else if (role == Role::Latent) {
    step.lowest = -1;
    step.highest = 1;
  } else if (role == Role::Continuous) {
    step.learning_rate = options.learning_rate;
    step.weight_decay = options.weight_decay;
  }
  return step;
}

void Slot::write(StateDict& state) const {
  const auto prefix = "state." + name;
  state[prefix + ".shape"] = at::tensor(parameter.sizes(), at::kLong);
  state[prefix + ".steps"] = at::scalar_tensor(steps, at::kLong);
  if (steps == 0) return;
  if (role == Role::Bits) {
    state[prefix + ".momentum"] = momentum;
    state[prefix + ".mass"] = at::scalar_tensor(mass, at::kDouble);
  } else {
    state[prefix + ".mean"] = momentum;
    state[prefix + ".square"] = square;
  }
}

Slot Slot::read(StateReader& reader) const {
  const auto prefix = "state." + name;
  const auto shape = reader.tensor(prefix + ".shape").to(at::kCPU, at::kLong).contiguous();
  const auto* sizes = shape.const_data_ptr<std::int64_t>();
  reader.check_shape(name, {sizes, sizes + shape.numel()}, parameter.sizes());

  Slot loaded{.name = name, .parameter = parameter, .role = role, .group = group};
  loaded.steps = reader.scalar<std::int64_t>(prefix + ".steps");
  check_non_negative(reader.context(), "a step count", static_cast<double>(loaded.steps));
  if (loaded.steps == 0) return loaded;
  if (role == Role::Bits) {
    loaded.momentum = read_average(reader, prefix + ".momentum", parameter.sizes());
    loaded.mass = reader.scalar<double>(prefix + ".mass");
  } else {
    loaded.momentum = read_average(reader, prefix + ".mean", parameter.sizes());
    loaded.square = read_average(reader, prefix + ".square", parameter.sizes());
  }
  return loaded;
}

}  // namespace boat::detail
