#include <boat/fused_optimizer.h>

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/serialize/archive.h>

#include <algorithm>
#include <unordered_set>

#include <boat/detail/op.h>
#include <boat/diagnosis.h>
#include "checks.h"
#include "kernels/kernels.h"
#include "layers/claims.h"
#include "optim/bop_rule.h"
#include "optim/group_options.h"
#include "optim/replays.h"
#include "optim/slot.h"
#include "optim/step_log.h"

namespace boat {
namespace {

using detail::GroupOptions;
using detail::Slot;

constexpr std::int64_t kStateVersion = 3;
constexpr const char* kArchiveKey = "boat_state";
constexpr std::int64_t kStepsBeforeAFlipIsDue = 1000;

/// Returns the defaults and each group's options, with the prefix of their keys in a checkpoint.
template <typename Optimizer>
auto named_options(Optimizer& optimizer) {
  using Options = std::conditional_t<std::is_const_v<Optimizer>, const GroupOptions, GroupOptions>;
  std::vector named{
      std::pair(std::string("defaults."), &dynamic_cast<Options&>(optimizer.defaults()))};
  for (auto& group : optimizer.param_groups()) {
    named.emplace_back(c10::str("groups.", named.size() - 1, "."),
                       &dynamic_cast<Options&>(group.options()));
  }
  return named;
}

bool is_capturing(const at::Tensor& parameter) {
  const c10::DeviceGuard guard(parameter.device());
  return detail::kernels_for(kernels::backends(), parameter).is_capturing();
}

void round_masters(const std::vector<Slot>& slots) {
  for (const auto& slot : slots) {
    if (slot.has_gradient()) slot.round_master();
  }
}

}  // namespace

FusedOptimizer::FusedOptimizer(std::string name, std::unique_ptr<GroupOptions> defaults)
    : Optimizer(std::vector<torch::optim::OptimizerParamGroup>{}, std::move(defaults)),
      name_(std::move(name)),
      log_(std::make_unique<detail::StepLog>(name_)),
      replays_(std::make_unique<detail::Replays>(name_)) {}

FusedOptimizer::FusedOptimizer(FusedOptimizer&&) noexcept = default;
FusedOptimizer::~FusedOptimizer() = default;

void FusedOptimizer::add_group(std::vector<Slot> slots, std::unique_ptr<GroupOptions> options) {
  check_no_graph("add_param_group()");
  options->check(name_);
  std::unordered_set<const void*> seen;
  for (const auto& slot : slots_) seen.insert(slot.parameter.unsafeGetTensorImpl());
  std::vector<at::Tensor> tensors;
  for (auto& slot : slots) {
    TORCH_CHECK_VALUE(slot.parameter.is_leaf(), name_, ": '", slot.name,
                      "' is computed from other tensors, so it cannot be stepped. Detach it.");
    TORCH_CHECK_VALUE(seen.insert(slot.parameter.unsafeGetTensorImpl()).second, name_, ": '",
                      slot.name, "' repeats an earlier parameter, and would be stepped twice");
    slot.group = param_groups_.size();
    if (slot.role == detail::Role::Bits)
      slot.claim = detail::claim_bits(slot.parameter, slot.budget.has_value());
    tensors.push_back(slot.parameter);
  }
  // Not add_param_group: from LibTorch 2.13, that swaps a custom group's options for the defaults.
  param_groups_.emplace_back(std::move(tensors), std::move(options));
  slots_.insert(slots_.end(), slots.begin(), slots.end());
}

void FusedOptimizer::check_parameters() const {
  std::vector<at::Tensor> listed;
  for (const auto& group : param_groups_) {
    listed.insert(listed.end(), group.params().begin(), group.params().end());
  }
  TORCH_CHECK_VALUE(
      std::ranges::equal(listed, slots_, &at::Tensor::is_same, {}, &Slot::parameter), name_,
      ": its parameter groups were changed through torch::optim::Optimizer, which loses their "
      "options. Use boat::Bop::add_param_group, or give boat::Optimizer its groups when you make "
      "it.");
  for (std::size_t group = 0; group < param_groups_.size(); ++group) {
    group_options(group).check(name_);
  }
  for (const auto& slot : slots_) {
    slot.check(name_);
    const auto& first = slots_.front();
    TORCH_CHECK_VALUE(slot.parameter.device() == first.parameter.device(), name_,
                      ": parameters must share a device, but '", first.name, "' is on ",
                      first.parameter.device(), " and '", slot.name, "' is on ",
                      slot.parameter.device());
  }
}

const GroupOptions& FusedOptimizer::group_options(std::size_t group) const {
  TORCH_CHECK_INDEX(group < param_groups_.size(), name_, ": group must be below ",
                    param_groups_.size(), ", got ", group);
  return dynamic_cast<const GroupOptions&>(param_groups_[group].options());
}

GroupOptions& FusedOptimizer::group_options(std::size_t group) {
  return const_cast<GroupOptions&>(std::as_const(*this).group_options(group));
}

detail::Factors FusedOptimizer::factors() const {
  const auto factor = [&](const char* name, const Schedule& schedule) {
    const auto value = schedule ? schedule(steps_) : 1;
    detail::check_non_negative(name_, name, value);
    return value;
  };
  return {factor("the learning rate's schedule", schedules_.learning_rate),
          factor("the rate's schedule", schedules_.rate),
          factor("the threshold's schedule", schedules_.threshold)};
}

void FusedOptimizer::warn_if_idle() {
  if (warned_idle_ || std::ranges::any_of(slots_, &Slot::has_gradient)) return;
  warned_idle_ = true;
  TORCH_WARN(name_, ": no parameter has a gradient, so this step does nothing. Call backward() ",
             "first; a clone of a model needs an optimizer of its own.");
}

void FusedOptimizer::warn_if_nothing_flips() {
  const auto& counts = log_->counts;
  if (warned_of_no_flips_ || counts.steps < kStepsBeforeAFlipIsDue || counts.total_flips > 0)
    return;
  warned_of_no_flips_ = true;
  if (std::ranges::any_of(slots_, [](const Slot& it) { return it.holds_bits() && it.steps > 0; })) {
    TORCH_WARN(name_, ": ", diagnose_flips({}, {.steps = counts.steps, .bits = 1}).value());
  }
}

at::Tensor FusedOptimizer::step(LossClosure closure) {
  at::Tensor loss;
  if (closure) {
    const at::AutoGradMode with_grad(true);
    loss = closure();
  }
  const at::NoGradGuard no_grad;
  check_parameters();
  warn_if_idle();
  if (!slots_.empty() && is_capturing(slots_.front().parameter)) {
    capture_step();
  } else {
    take_step();
  }
  return loss;
}

void FusedOptimizer::take_step() {
  steps_ += replays_->catch_up(slots_, *log_);
  const auto scheduled = factors();
  if (!slots_.empty()) replays_->make_counts(slots_);
  replays_->count_step(slots_);
  detail::StepBatch batch(/*is_captured=*/false, sum_over_shards_);
  plan(slots_, scheduled, batch);
  const auto tallies = batch.run_on(slots_.empty() ? at::kCPU : slots_.front().parameter.device());
  round_masters(slots_);
  ++steps_;
  log_->record(batch.names(), tallies);
  log_->collect(/*wait=*/false);
  log_->throw_if_faulty();
  warn_if_nothing_flips();
}

void FusedOptimizer::plan(std::vector<Slot>& slots, const detail::Factors& factors,
                          detail::StepBatch& batch) {
  for (auto& slot : slots) {  // Also those without a gradient, which would miss the peak.
    const auto& options = group_options(slot.group);
    if (slot.is_paced(options)) slot.pace.follow(options.values, factors.learning_rate);
  }
  update(slots, factors, batch);
}

// A capture runs nothing, so it counts no step.
void FusedOptimizer::capture_step() {
  detail::StepBatch batch(/*is_captured=*/true);
  if (schedules_.learning_rate || schedules_.rate || schedules_.threshold) {
    check_not_captured(batch, "schedules");
  }
  if (sum_over_shards_) check_not_captured(batch, "sharded parameters");
  std::vector<Slot> planned;
  for (const auto& slot : slots_) {
    planned.push_back(slot.copy_for_capture());
    if (slot.role != detail::Role::Bits) continue;
    const auto& options = group_options(slot.group);
    if (options.rule != nullptr) check_not_captured(batch, "a flip rule of your own");
    if (options.values.bop.flip_ratio > 0) check_not_captured(batch, "flip_ratio");
  }
  plan(planned, {}, batch);
  replays_->capture(batch, slots_, std::move(planned));
  round_masters(slots_);
}

void FusedOptimizer::check_not_captured(const detail::StepBatch& batch, const char* feature) const {
  TORCH_CHECK_VALUE(!batch.is_captured(), name_, ": a CUDA graph cannot follow ", feature,
                    ". Capture only the forward and backward passes, and call step() after each "
                    "replay.");
}

void FusedOptimizer::check_no_graph(const char* call) const { replays_->check_none(call); }

void FusedOptimizer::catch_up() const {
  steps_ += replays_->catch_up(slots_, *log_);
  log_->collect(/*wait=*/true);
}

void FusedOptimizer::synchronize() {
  catch_up();
  log_->throw_if_faulty();
}

void FusedOptimizer::set_schedules(Schedules schedules) {
  check_no_graph("set_schedules()");
  schedules_ = std::move(schedules);
  if (!schedules_.rate && !schedules_.threshold) return;
  for (const auto& [prefix, options] : named_options(*this)) options->insists_on_bop = true;
}

void FusedOptimizer::set_sharding(const Sharding& sharding) {
  TORCH_CHECK_VALUE(steps_ == 0, name_, ": set_sharding() must come before the first step");
  TORCH_CHECK_VALUE(sharding.sum != nullptr, name_, ": set_sharding() needs a sum");
  sum_over_shards_ = sharding.sum;
  for (const auto& [tensor, shard] : sharding.shards) {
    auto& slot = slot_of(tensor, "set_sharding()");
    TORCH_CHECK_VALUE(shard.first >= 0 &&
                          shard.first + tensor.numel() <= c10::multiply_integers(shard.whole_shape),
                      name_, ": the shard of '", slot.name, "' does not lie within the shape ",
                      at::IntArrayRef(shard.whole_shape));
    TORCH_CHECK_VALUE(!slot.budget || (slot.budget->per != Budget::kTensor && tensor.dim() > 1),
                      name_, ": '", slot.name,
                      "' has a budget whose groups would span its shards. Leave it whole, or "
                      "give each row a budget.");
    slot.shard = shard;
  }
}

Slot& FusedOptimizer::slot_of(const at::Tensor& parameter, const char* call) const {
  const auto slot = std::ranges::find_if(
      slots_, [&](const Slot& each) { return each.parameter.is_same(parameter); });
  TORCH_CHECK_VALUE(slot != slots_.end(), name_, ": ", call, " got a tensor that it does not step");
  return *slot;
}

void FusedOptimizer::forget(const at::Tensor& parameter, const at::Tensor& mask) {
  const auto& slot = slot_of(parameter, "forget()");
  detail::check_mask(name_, mask, parameter.sizes());
  slot.forget(mask);
}

void FusedOptimizer::freeze(const at::Tensor& bits, const at::Tensor& mask) {
  check_no_graph("freeze()");
  auto& slot = slot_of(bits, "freeze()");
  TORCH_CHECK_VALUE(slot.holds_bits(), name_, ": freeze() is for bits, and '", slot.name,
                    "' is continuous");
  forget(bits, mask);  // Without an average or a gradient, no built-in rule moves a weight.
  slot.frozen = mask.to(bits.device()).clone();
}

at::Tensor FusedOptimizer::frozen(const at::Tensor& bits) const {
  const auto& mask = slot_of(bits, "frozen()").frozen;
  return mask.defined() ? mask.to(bits.device()).clone() : at::zeros_like(bits, at::kBool);
}

Statistics FusedOptimizer::statistics() const {
  catch_up();
  Statistics result = log_->counts;
  double temperature_sum = 0;
  double temperatures = 0;
  for (const auto& slot : slots_) {
    if (slot.holds_bits()) result.bits += c10::multiply_integers(slot.whole_shape());
    if (slot.role == detail::Role::Temperature) {
      temperature_sum += slot.parameter.detach().sum().item<double>();
      temperatures += static_cast<double>(slot.parameter.numel());
    }
    if (slot.role != detail::Role::Bits || !group_options(slot.group).uses_bop()) continue;
    const auto* bop = dynamic_cast<const detail::BopRule*>(slot.rule.get());
    result.thresholds[slot.name] = bop != nullptr ? bop->threshold() : 0;
  }
  const auto bits = static_cast<double>(std::max<std::int64_t>(result.bits, 1));
  result.flip_ratio = static_cast<double>(result.flips) / bits;
  result.mean_temperature = temperature_sum / std::max(temperatures, 1.0);
  return result;
}

StateDict FusedOptimizer::state_dict() const {
  catch_up();
  StateDict state{{"format_version", at::scalar_tensor(kStateVersion, at::kLong)},
                  {"steps", at::scalar_tensor(log_->counts.steps, at::kLong)},
                  {"total_flips", at::scalar_tensor(log_->counts.total_flips, at::kLong)}};
  for (const auto& [prefix, options] : named_options(*this)) options->write(state, prefix);
  for (auto& slot : slots_) {
    const auto& options = group_options(slot.group);
    // Tools such as PyTorch's distributed checkpoints load only what a new optimizer would write.
    if (slot.steps == 0 ? slot.parameter.requires_grad() : !slot.has_rule_of(options)) {
      slot.prepare(options);
    }
    slot.write(state, options);
  }
  return state;
}

std::vector<Slot> FusedOptimizer::read_slots(const StateDict& state) const {
  detail::StateReader reader(name_, state);
  const auto version = reader.version("format_version", kStateVersion);
  std::vector<Slot> slots;
  slots.reserve(slots_.size());
  for (const auto& slot : slots_)
    slots.push_back(slot.read(reader, group_options(slot.group), version));
  for (const auto& [prefix, options] : named_options(*this)) {
    GroupOptions(*options).read(reader, prefix);
  }
  for (const auto* count : {"steps", "total_flips"}) reader.scalar<std::int64_t>(count);
  reader.check_all_read();
  return slots;
}

void FusedOptimizer::load_state_dict(const StateDict& state) {
  check_no_graph("loading a checkpoint");
  slots_ = read_slots(state);  // After this, nothing can fail.
  detail::StateReader reader(name_, state);
  for (const auto& [prefix, options] : named_options(*this)) options->read(reader, prefix);
  catch_up();
  steps_ = reader.scalar<std::int64_t>("steps");
  log_->counts = {.steps = steps_, .total_flips = reader.scalar<std::int64_t>("total_flips")};
}

void FusedOptimizer::save(torch::serialize::OutputArchive& archive) const {
  c10::Dict<std::string, at::Tensor> tensors;
  for (const auto& [name, tensor] : state_dict()) tensors.insert(name, tensor.cpu());
  archive.write(kArchiveKey, c10::IValue(tensors));
}

void FusedOptimizer::load(torch::serialize::InputArchive& archive) {
  c10::IValue tensors;
  TORCH_CHECK_VALUE(archive.try_read(kArchiveKey, tensors), name_,
                    ": the file does not hold the state of a BOAT optimizer");
  StateDict state;
  for (const auto& item : tensors.toGenericDict()) {
    state.emplace(item.key().toStringRef(), item.value().toTensor());
  }
  load_state_dict(state);
}

}  // namespace boat
