#include <boat/binary_parameter.h>

#include <ATen/ATen.h>
#include <torch/library.h>

#include <unordered_set>

#include <boat/detail/layer.h>
#include <boat/detail/straight_through.h>
#include <boat/noise.h>
#include "checks.h"
#include "layers/boundary.h"
#include "layers/budget_checks.h"
#include "layers/claims.h"
#include "layers/firmness.h"

namespace boat {
namespace {

constexpr const char* kName = "boat::BinaryParameter";

/// How far rounding may carry an average past the values averaged: two steps of bfloat16 at 1.
constexpr double kRoundingSlack = 1.0 / 64;

/// Returns the coding's two values, with a gradient that passes straight through to `weight`.
at::Tensor harden(const at::Tensor& weight, Method method, Coding coding) {
  return detail::straight_through(weight, Estimator::Identity, [&](at::Tensor& values) {
    at::threshold_(values, detail::boundary(method, coding), low_value(coding)).sign_();
  });
}

at::Tensor read_bits_op(const at::Tensor& weight, const std::optional<at::Tensor>& temperature,
                        std::int64_t method, std::int64_t coding, bool training,
                        std::int64_t stream) {
  return read_bits(weight, temperature.value_or(at::Tensor()), static_cast<Method>(method),
                   static_cast<Coding>(coding), training, stream);
}

/// Returns whether some weights under Method::Boat are no bits, and carry no firmness either.
bool has_other_values(const at::Tensor& weight, Coding coding) {
  if (detail::holds_bits(weight, coding)) return false;
  const auto is_bit = weight.eq(low_value(coding)) | weight.eq(1);
  return !(is_bit | detail::carried_firmness(weight, coding).gt(0)).all().item<bool>();
}

/// Returns bits as a Boolean tensor.
at::Tensor checked(const at::Tensor& values, Coding coding) {
  TORCH_CHECK_VALUE(values.defined(), kName, ": bits is undefined");
  if (values.scalar_type() != at::kBool) detail::check_binary(kName, "bits", values, coding);
  return values.gt(0);
}

/// Maps [0, 1] onto the range between the coding's values.
at::Tensor coded(const at::Tensor& values, Coding coding) {
  return coding == Coding::ZeroOne ? values : 2 * values - 1;
}

/// Returns weights that stand for Boolean `bits` under the parameter's method.
at::Tensor encode(const at::Tensor& bits, const BinaryParameterImpl& parameter) {
  const auto values = bits.to(parameter.weight.device(), at::kFloat);
  if (parameter.method() == Method::Boat) return coded(values, parameter.coding());
  const auto signs = 2 * values - 1;
  if (parameter.method() == Method::Ste) return signs * at::empty_like(values).uniform_(0.001, 0.1);
  // The logits of one noisy reading, so that all methods start with the same products. An exact
  // reading would leave the sigmoids no gradient.
  const auto draws = at::rand_like(values);
  const auto shifts =
      parameter.is_noisy() ? parameter.temperature * draws : kMaxTemperature * draws;
  return signs * -shifts.clamp(1e-4, 0.49).logit();
}

}  // namespace

BinaryParameterImpl::BinaryParameterImpl(const at::Tensor& initial_bits,
                                         std::optional<double> initial_temperature, Coding coding)
    : weight(coded(checked(initial_bits, coding).to(at::kFloat), coding).requires_grad_()),
      coding_(coding) {
  if (initial_temperature) {
    TORCH_CHECK_VALUE(*initial_temperature >= 0 && *initial_temperature <= kMaxTemperature, kName,
                      ": temperature must be in [0, 0.5], got ", *initial_temperature,
                      ". Try a value from 0.1 to 0.3.");
    temperature = at::full_like(weight, *initial_temperature).requires_grad_();
  }
  BinaryParameterImpl::reset();
}

BinaryParameterImpl::BinaryParameterImpl(const at::Tensor& initial_bits, const Budget& budget,
                                         std::optional<double> initial_temperature, Coding coding)
    : BinaryParameterImpl(initial_bits, initial_temperature, coding) {
  detail::check_budget(kName, budget, bits());
  budget_ = budget;
}

BinaryParameterImpl::BinaryParameterImpl(const at::Tensor& shared_weight,
                                         const at::Tensor& shared_temperature, Method method,
                                         Coding coding, const std::optional<Budget>& budget)
    : weight(register_parameter("weight", shared_weight, shared_weight.requires_grad())),
      method_(method),
      coding_(coding),
      budget_(budget) {
  if (!shared_temperature.defined()) return;
  temperature =
      register_parameter("temperature", shared_temperature, shared_temperature.requires_grad());
}

void BinaryParameterImpl::reset() {
  weight = register_parameter("weight", weight.detach().clone(), weight.requires_grad());
  if (!is_noisy()) return;
  temperature =
      register_parameter("temperature", temperature.detach().clone(), temperature.requires_grad());
}

at::Tensor BinaryParameterImpl::forward() const {
  TORCH_CHECK_VALUE(
      !budget_ || !detail::is_claimed_without_budget(weight), kName,
      ": boat::Bop has only its tensor, and would break its budget. Use boat::Optimizer, "
      "and name Bop in its options.");
  auto values = read_bits(weight, temperature, method_, coding_, is_training());
  if (is_training() && method_ == Method::Boat && weight.requires_grad() &&
      values.requires_grad() && !detail::is_claimed(weight)) {
    values.register_hook([bits = weight.detach(), coding = coding_](const at::Tensor&) {
      TORCH_CHECK_VALUE(!has_other_values(bits, coding), kName,
                        ": its weights are being trained, but are no longer binary. Only "
                        "boat::Optimizer or boat::Bop may step them: give another optimizer none "
                        "of its tensors. To train on from an average, call set_bits(bits()).");
    });
  }
  return values;
}

at::Tensor BinaryParameterImpl::bits() const { return weight > detail::boundary(method_, coding_); }

bool BinaryParameterImpl::is_averaged() const {
  return method_ == Method::Boat && has_other_values(weight, coding_);
}

void BinaryParameterImpl::set_bits(const at::Tensor& values) {
  set_bits(values, at::ones({}, weight.options().dtype(at::kBool)).expand_as(weight));
}

void BinaryParameterImpl::set_bits(const at::Tensor& values, const at::Tensor& mask) {
  detail::check_mask(kName, mask, weight.sizes());
  const auto new_bits = checked(values, coding_);
  TORCH_CHECK_VALUE(values.sizes() == weight.sizes(), kName, ": bits must have shape ",
                    weight.sizes(), ", got ", values.sizes());
  const at::NoGradGuard no_grad;
  const auto after = at::where(mask.to(weight.device()), encode(new_bits, *this), weight);
  if (budget_) detail::check_budget(kName, *budget_, after > detail::boundary(method_, coding_));
  weight.copy_(after);
}

void BinaryParameterImpl::set_firmness(const at::Tensor& firmness) {
  TORCH_CHECK_VALUE(method_ != Method::Real, kName, ": under Method::Real, bits have no firmness");
  TORCH_CHECK_VALUE(firmness.defined() && firmness.sizes() == weight.sizes(), kName,
                    ": firmness must have shape ", weight.sizes(), ", got ", firmness.sizes());
  detail::check_values(kName, "firmness", "at least 0", firmness, firmness.ge(0));
  const at::NoGradGuard no_grad;
  weight.copy_(detail::with_firmness(bits(), firmness.to(weight.device()),
                                     method_ == Method::Ste ? Coding::PlusMinus : coding_));
}

void BinaryParameterImpl::check_state(const std::string& context, const at::Tensor& new_weight,
                                      const at::Tensor& new_temperature) const {
  for (const auto& tensor : {new_weight, is_noisy() ? new_temperature : new_weight}) {
    TORCH_CHECK_VALUE(tensor.sizes() == weight.sizes(), context, ": expected shape ",
                      weight.sizes(), ", got ", tensor.sizes());
  }
  if (method_ == Method::Boat) {
    detail::check_values(
        context, "weights under Method::Boat",
        coding_ == Coding::ZeroOne ? "0 or 1, or an average of those"
                                   : "-1 or 1, or an average of those",
        new_weight,
        new_weight.ge(low_value(coding_) - kRoundingSlack) & new_weight.le(1 + kRoundingSlack));
    // The majority of several models' bits need not meet the budget that each of them met.
    if (budget_ && !has_other_values(new_weight, coding_)) {
      detail::check_budget(context, *budget_, new_weight > detail::boundary(method_, coding_));
    }
  } else {
    detail::check_values(context, "weights", "finite", new_weight, new_weight.isfinite());
  }
  if (!is_noisy()) return;
  detail::check_values(
      context, "temperatures", "in [0, 0.5]", new_temperature,
      new_temperature.ge(0) & new_temperature.le(kMaxTemperature * (1 + kRoundingSlack)));
}

void BinaryParameterImpl::load(torch::serialize::InputArchive& archive) {
  at::Tensor new_weight;
  at::Tensor new_temperature;
  archive.read("weight", new_weight);
  TORCH_CHECK_VALUE(archive.try_read("temperature", new_temperature) == is_noisy(), kName,
                    ": the checkpoint does not fit: it ", is_noisy() ? "lacks" : "has",
                    " temperatures");
  check_state(c10::str(kName, ": the checkpoint does not fit"), new_weight, new_temperature);
  const at::NoGradGuard no_grad;
  weight.copy_(new_weight);
  if (is_noisy()) temperature.copy_(new_temperature);
}

void BinaryParameterImpl::to(at::Device device, at::ScalarType dtype, bool non_blocking) {
  weight.set_data(weight.detach().to(device, dtype, non_blocking));
  if (is_noisy()) temperature.set_data(temperature.detach().to(device, at::kFloat, non_blocking));
}

void BinaryParameterImpl::to(at::ScalarType dtype, bool non_blocking) {
  to(weight.device(), dtype, non_blocking);
}

void BinaryParameterImpl::pretty_print(std::ostream& stream) const {
  stream << kName << "(" << weight.sizes() << (coding_ == Coding::PlusMinus ? ", -1 or 1" : "")
         << (budget_ ? ", " + detail::describe(*budget_) : "")
         << (is_noisy() ? ")" : ", no noise)");
}

at::Tensor read_bits(const at::Tensor& weight, const at::Tensor& temperature, Method method,
                     Coding coding, bool is_training, std::int64_t stream) {
  if (method == Method::Real) {
    return coded(is_training ? weight.sigmoid() : (weight > 0).type_as(weight), coding);
  }
  if (!is_training || !temperature.defined()) return harden(weight, method, coding);
  // The noise rounds an average of bits itself.
  const auto hard = method == Method::Ste ? harden(weight, method, coding) : weight;
  const auto key = noise_key(weight.device());
  return noise(hard, temperature, stream == 0 ? key : key.bitwise_xor(stream), coding)
      .contiguous(weight.suggest_memory_format());
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "read_bits(Tensor weight, Tensor? temperature, int method, int coding, bool training, int "
      "stream) -> Tensor",
      read_bits_op);
}

void set_method(torch::nn::Module& model, Method method) {
  const auto found = binary_parameters(model);
  TORCH_CHECK_VALUE(!found.empty(), "boat::set_method: the model has no boat::BinaryParameter");
  for (const auto& [prefix, parameter] : found) {
    TORCH_CHECK_VALUE(method == Method::Boat || !parameter->budget(), "boat::set_method: '", prefix,
                      "weight' has a budget, which only Method::Boat keeps");
  }
  const at::NoGradGuard no_grad;
  for (const auto& [prefix, parameter] : found) {
    if (parameter->method_ == method) continue;
    const auto bits = parameter->bits();
    const auto firmness = parameter->method_ == Method::Boat && method == Method::Ste
                              ? detail::carried_firmness(parameter->weight, parameter->coding())
                              : at::Tensor();
    parameter->method_ = method;
    parameter->set_bits(bits);
    if (!firmness.defined()) continue;
    const auto latents = detail::with_firmness(bits, firmness, Coding::PlusMinus);
    parameter->weight.copy_(at::where(firmness > 0, latents, parameter->weight));
  }
}

std::vector<std::pair<std::string, BinaryParameterImpl*>> binary_parameters(
    torch::nn::Module& model) {
  std::vector<std::pair<std::string, BinaryParameterImpl*>> found;
  std::unordered_set<const torch::nn::Module*> seen;
  model.apply([&](const std::string& name, torch::nn::Module& module) {
    auto* parameter = dynamic_cast<BinaryParameterImpl*>(&module);
    if (parameter != nullptr && seen.insert(parameter).second) {
      found.emplace_back(name.empty() ? name : name + ".", parameter);
    }
  });
  return found;
}

}  // namespace boat
