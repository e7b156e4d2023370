#include "optim/slot.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>

#include <boat/detail/layer.h>
#include <boat/detail/op.h>
#include <boat/noise.h>
#include "checks.h"
#include "layers/boundary.h"
#include "layers/firmness.h"
#include "optim/bop_rule.h"
#include "optim/inertia_rule.h"
#include "optim/launch.h"

namespace boat::detail {
namespace {

/// The entries that write() adds to a flip rule's.
constexpr std::array<std::string_view, 5> kOwnEntries{"shape", "steps", "frozen", "age",
                                                      "peak_learning_rate"};

template <typename Rule>
Rule* as(const std::shared_ptr<FlipRule>& rule) {
  return dynamic_cast<Rule*>(rule.get());
}

}  // namespace

void Slot::check(const std::string& context) const {
  if (role != Role::Bits || as<InertiaRule>(rule) != nullptr || as<BopRule>(rule) != nullptr) {
    const auto found = std::ranges::find_if(state, [](const auto& entry) {
      return entry.first == "firmness" || entry.first == "momentum" || entry.first == "mean";
    });
    TORCH_CHECK_VALUE(found == state.end() || found->second.sizes() == parameter.sizes(), context,
                      ": '", name, "' changed shape from ", found->second.sizes(), " to ",
                      parameter.sizes(), ". Was a checkpoint of another model loaded?");
  }
  if (!has_gradient()) return;
  check_tensor(context.c_str(), name.c_str(), parameter, parameter.sizes(), parameter.device());
  check_tensor(context.c_str(), ("the gradient of '" + name + "'").c_str(), parameter.grad(),
               parameter.sizes(), parameter.device());
}

std::shared_ptr<FlipRule> Slot::make_rule(const GroupOptions& options, bool bop) const {
  if (role != Role::Bits) return nullptr;
  if (options.rule != nullptr) return options.rule;
  if (bop) return std::make_shared<BopRule>();
  return std::make_shared<InertiaRule>(whole_shape());
}

StateDict Slot::first_state(const FlipRule* for_rule) const {
  const auto values = parameter.detach();
  if (for_rule == nullptr) {
    return {{"mean", at::zeros_like(values, at::kFloat)},
            {"square", at::zeros_like(values, at::kFloat)}};
  }
  auto first = for_rule->make_state(values);
  for (const auto& [key, tensor] : first) {
    TORCH_CHECK_VALUE(tensor.defined(), "boat::FlipRule: the state '", key, "' is undefined");
    TORCH_CHECK_VALUE(key.find('.') == key.npos && std::ranges::count(kOwnEntries, key) == 0,
                      "boat::FlipRule: its state cannot be called '", key,
                      "'. A name has no dot, and is none of ", c10::Join(", ", kOwnEntries));
  }
  return first;
}

void Slot::follow_parameter() {
  for (auto& [key, tensor] : state) {
    const auto type = tensor.scalar_type();
    // Counts and the like stay on the host, where a step reads them without waiting.
    if (tensor.dim() == 0 && (type == at::kDouble || type == at::kLong)) continue;
    if (tensor.device() != parameter.device()) tensor = tensor.to(parameter.device());
    if (tensor.sizes() == parameter.sizes() && tensor.strides() != parameter.strides() &&
        parameter.is_non_overlapping_and_dense()) {
      tensor = at::empty_like(parameter, tensor.scalar_type()).copy_(tensor);
    }
  }
}

at::Tensor Slot::live_gradient() {
  if (!frozen.defined()) return parameter.grad();
  frozen = frozen.to(parameter.device());
  return at::where(frozen, 0, parameter.grad());
}

bool Slot::has_rule_of(const GroupOptions& options) const {
  if (role != Role::Bits) return !state.empty();
  if (options.rule != nullptr) return rule == options.rule;
  return options.uses_bop() ? as<BopRule>(rule) != nullptr : as<InertiaRule>(rule) != nullptr;
}

void Slot::prepare(const GroupOptions& options) {
  if (role == Role::Continuous && options.has_other_optimizer) return;
  if (!has_rule_of(options)) {
    auto chosen = make_rule(options, options.uses_bop());
    state = first_state(chosen.get());
    rule = std::move(chosen);
    steps = 0;
  }
  if (role != Role::Bits && parameter.element_size() >= 4) {
    state.erase("master");
  } else if (role != Role::Bits && !state.contains("master")) {
    state["master"] = parameter.detach().to(at::kFloat);
  }
  follow_parameter();
}

void Slot::take_firmness() {
  if (detail::holds_bits(parameter, coding)) return;
  const auto firmness = carried_firmness(parameter, coding);
  const auto carries = firmness > 0;
  if (as<InertiaRule>(rule) != nullptr) {
    const auto& own = state.at("firmness");
    own.copy_(at::where(carries, firmness, own));
  }
  const auto is_set = parameter > boundary(Method::Boat, coding);
  parameter.masked_fill_(carries & is_set, 1).masked_fill_(carries & ~is_set, low_value(coding));
}

void Slot::keep_budget(const at::Tensor& gradient, StepBatch& batch) const {
  if (!budget) return;
  if (as<InertiaRule>(rule) != nullptr) {
    // Rows that compete for one budget must measure their gradients in one unit.
    const auto& power = state.at("power");
    if (budget->per == Budget::kTensor && power.numel() > 1) power.copy_(power.mean(at::kDouble));
    batch.add(BudgetStep{parameter, state.at("firmness"), *budget, frozen, coding});
  } else {
    batch.add(BudgetStep{parameter, {}, *budget, frozen, coding},
              as<BopRule>(rule) != nullptr ? state.at("momentum") : gradient);
  }
}

void Slot::step_bits(const GroupOptions& options, const Factors& factors, StepBatch& batch) {
  prepare(options);
  if (++steps == 1) take_firmness();
  pace.age += pace.is_steady && is_paced(options) ? 1 : 0;
  Launch launch{*this, options.values, factors, live_gradient(), batch};
  FlipStep step(state, launch);
  batch.begin_row(name, parameter, shard);
  const auto entries = state.size();
  auto flips = rule->step(step);
  if (options.rule != nullptr) {  // A built-in rule's kernel flips the bits itself.
    TORCH_CHECK_VALUE(state.size() == entries,
                      "boat::FlipRule: a step added or removed state, which no checkpoint could "
                      "restore. Make it all in make_state.");
    check_mask("boat::FlipRule: for '" + name + "'", flips, parameter.sizes());
    flips = flips.to(parameter.device());
    if (frozen.defined()) flips = flips & ~frozen;
    batch.add_flips(parameter, launch.gradient, step.pace > 0 ? flips : at::zeros_like(flips),
                    coding);
  }
  keep_budget(launch.gradient, batch);
}

AdamStep Slot::next_adam_step(const GroupOptions& options, const Factors& factors) {
  prepare(options);
  auto values = parameter;
  if (state.contains("master")) {
    // Where the master does not round to the parameter, that is new or someone has written to it.
    values = state.at("master");
    values.copy_(at::where(values.type_as(parameter) == parameter, values, parameter));
  }
  AdamStep step{.values = values,
                .gradient = live_gradient(),
                .mean = state.at("mean"),
                .square = state.at("square"),
                .step = ++steps,
                .learning_rate = options.values.latent_learning_rate,
                .options = options.values.adam,
                .count_flips = holds_bits()};
  if (role == Role::Temperature) {
    step.learning_rate = options.values.temperature_learning_rate;
    step.lowest = 0;
    step.highest = kMaxTemperature;
  } else if (role == Role::Latent) {
    step.lowest = -1;
    step.highest = 1;
  } else if (role == Role::Continuous) {
    step.learning_rate = options.values.learning_rate;
    step.weight_decay = options.values.weight_decay;
  }
  step.learning_rate *= is_paced(options) ? pace.share : factors.learning_rate;
  return step;
}

void Slot::round_master() const {
  if (role != Role::Bits && state.contains("master")) parameter.copy_(state.at("master"));
}

void Slot::forget(const at::Tensor& mask) const {
  if (state.empty()) return;
  const at::NoGradGuard no_grad;
  for (const auto& [key, first] : first_state(rule.get())) {
    const auto& now = state.at(key);
    if (now.sizes() != parameter.sizes() || (key == "power" && as<InertiaRule>(rule) != nullptr))
      continue;
    now.copy_(at::where(mask.to(now.device()), first.to(now.device()), now));
  }
}

Slot Slot::copy_for_capture() const {
  auto copy = *this;
  if (const auto* bop = as<BopRule>(rule)) copy.rule = std::make_shared<BopRule>(*bop);
  return copy;
}

void Slot::count_replays(std::int64_t count, const Slot& captured) {
  steps += count;
  auto* bop = as<BopRule>(rule);
  const auto* captured_bop = as<BopRule>(captured.rule);
  if (bop != nullptr && captured_bop != nullptr) bop->count_replays(state, count, *captured_bop);
  if (as<InertiaRule>(captured.rule) != nullptr && captured.pace.is_steady) pace.age += count;
}

void Slot::write(StateDict& checkpoint, const GroupOptions& options) const {
  const auto prefix = "state." + name + ".";
  checkpoint[prefix + "shape"] = at::tensor(whole_shape(), at::kLong);
  checkpoint[prefix + "steps"] = at::scalar_tensor(steps, at::kLong);
  if (frozen.defined()) checkpoint[prefix + "frozen"] = frozen;
  if (is_paced(options)) {
    checkpoint[prefix + "peak_learning_rate"] = at::scalar_tensor(pace.peak, at::kDouble);
    checkpoint[prefix + "age"] = at::scalar_tensor(pace.age, at::kLong);
  }
  for (const auto& [key, tensor] : state) checkpoint[prefix + key] = tensor;
}

Slot Slot::read(StateReader& reader, const GroupOptions& options, std::int64_t version) const {
  const auto prefix = "state." + name + ".";
  const auto count = [&]<typename T>(const char* key, T& target) {
    target = reader.scalar<T>(prefix + key);
    check_non_negative(reader.context(), (prefix + key).c_str(), static_cast<double>(target));
  };
  reader.check_shape(name, reader.shape(prefix + "shape"), whole_shape());

  Slot loaded{name, parameter, role, coding, inertia, budget, group, shard, claim};
  count("steps", loaded.steps);
  if (reader.has(prefix + "frozen")) {
    loaded.frozen = reader.tensor(prefix + "frozen", parameter.sizes()).ne(0);
  }
  if (reader.has(prefix + "age")) {
    count("age", loaded.pace.age);
    count("peak_learning_rate", loaded.pace.peak);
  }
  if (loaded.steps == 0) {
    reader.skip(prefix);
    return loaded;
  }

  loaded.rule = make_rule(options, /*bop=*/!reader.has(prefix + "firmness"));
  loaded.state = first_state(loaded.rule.get());
  if (role != Role::Bits && reader.has(prefix + "master")) {
    loaded.state["master"] = at::empty_like(parameter, at::kFloat);
  }
  for (const auto& [key, tensor] : loaded.state) {
    // Up to version 2, the numbers behind flip_ratio were stored only if it was in use.
    if (version < 3 && tensor.dim() == 0 && !reader.has(prefix + key)) continue;
    tensor.copy_(reader.tensor(prefix + key, tensor.sizes()).detach());
    if (options.rule == nullptr && key != "master") {
      check_values(reader.context(), prefix + key, "finite", tensor, tensor.isfinite());
    }
  }
  return loaded;
}

}  // namespace boat::detail
