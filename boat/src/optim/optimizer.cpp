#include <boat/optimizer.h>

#include <ATen/ATen.h>

#include <cstring>
#include <sstream>
#include <unordered_map>

#include "checks.h"
#include "optim/group_options.h"
#include "optim/slot.h"

namespace boat {
namespace {

using detail::Role;
using detail::Slot;

constexpr const char* kOptimizer = "boat::Optimizer";

Role role_of(Method method) {
  if (method == Method::Boat) return Role::Bits;
  return method == Method::Ste ? Role::Latent : Role::Logit;
}

/// Returns a slot for each tensor, with its group. A temperature's follows that of its bits.
std::vector<Slot> find_slots(torch::nn::Module& model, const std::vector<ParameterGroup>& groups) {
  std::vector<Slot> slots;
  std::unordered_map<const void*, std::size_t> leader;  // The slot whose group a tensor shares.
  for (const auto& [prefix, binary] : binary_parameters(model)) {
    const auto first = slots.size();
    leader[binary->weight.unsafeGetTensorImpl()] = first;
    slots.push_back({prefix + "weight", binary->weight, role_of(binary->method()), binary->coding(),
                     binary->inertia, binary->budget()});
    if (!binary->is_noisy()) continue;
    leader[binary->temperature.unsafeGetTensorImpl()] = first;
    slots.push_back({prefix + "temperature", binary->temperature, Role::Temperature});
  }
  for (const auto& item : model.named_parameters()) {
    if (!leader.emplace(item.value().unsafeGetTensorImpl(), slots.size()).second) continue;
    slots.push_back({item.key(), item.value(), Role::Continuous});
  }
  for (std::size_t group = 1; group <= groups.size(); ++group) {
    const auto& tensors = groups[group - 1].parameters;
    TORCH_CHECK_VALUE(!tensors.empty(), kOptimizer, ": group ", group, " has no parameters");
    for (const auto& tensor : tensors) {
      const auto found = leader.find(tensor.unsafeGetTensorImpl());
      TORCH_CHECK_VALUE(found != leader.end(), kOptimizer, ": group ", group,
                        " has a tensor that is not a parameter of the model");
      auto& slot = slots[found->second];
      TORCH_CHECK_VALUE(slot.group == 0 || slot.group == group, kOptimizer, ": '", slot.name,
                        "' is in groups ", slot.group, " and ", group);
      slot.group = group;
    }
  }
  for (auto& slot : slots) slot.group = slots[leader[slot.parameter.unsafeGetTensorImpl()]].group;
  return slots;
}

std::string continuous_key(std::size_t group) {
  return group == 0 ? "continuous" : c10::str("continuous.", group);
}

}  // namespace

Optimizer::Optimizer(torch::nn::Module& model, const OptimizerOptions& options,
                     const ContinuousFactory& continuous)
    : Optimizer(model, options, std::vector<ParameterGroup>(), continuous) {}

Optimizer::Optimizer(torch::nn::Module& model, const OptimizerOptions& options,
                     const std::vector<ParameterGroup>& groups, const ContinuousFactory& continuous)
    : FusedOptimizer(kOptimizer, std::make_unique<detail::GroupOptions>(options)) {
  for (const auto& [prefix, binary] : binary_parameters(model)) {
    binary->check_state(c10::str(kOptimizer, ": '", prefix, "weight'"), binary->weight,
                        binary->temperature);
    detail::check_positive(kOptimizer, ("the inertia of '" + prefix + "weight'").c_str(),
                           binary->inertia);
    TORCH_CHECK_VALUE(
        !binary->is_averaged(), kOptimizer, ": '", prefix,
        "weight' holds values between the two bits, as an average of weights or an initialiser "
        "leaves. To train on from the nearer bits, call set_bits(bits()) on it first.");
    watched_.push_back({binary->weak_from_this(), binary->method(), binary->inertia,
                        prefix + "weight", binary->weight, binary->temperature});
  }
  TORCH_CHECK_VALUE(!watched_.empty() || !options.require_bits, kOptimizer,
                    ": the model has no boat::BinaryParameter. ",
                    "Was it left out of register_module?");

  const auto slots = find_slots(model, groups);
  for (std::size_t group = 0; group <= groups.size(); ++group) {
    std::vector<Slot> members;
    std::vector<at::Tensor> others;
    for (const auto& slot : slots) {
      if (slot.group != group) continue;
      members.push_back(slot);
      if (slot.role == Role::Continuous) others.push_back(slot.parameter);
    }
    add_group(std::move(members), std::make_unique<detail::GroupOptions>(
                                      group == 0 ? options : groups[group - 1].options));
    if (!continuous) continue;
    group_options(group).has_other_optimizer = true;
    continuous_.push_back(continuous(std::move(others)));
    TORCH_CHECK_VALUE(continuous_.back() != nullptr, kOptimizer,
                      ": the factory returned no optimizer");
  }
}

OptimizerOptions& Optimizer::options(std::size_t group) { return group_options(group).values; }

void Optimizer::set_flip_rule(const std::shared_ptr<FlipRule>& rule,
                              std::optional<std::size_t> group) {
  check_no_graph("set_flip_rule()");
  if (group) {
    group_options(*group).rule = rule;
    return;
  }
  for (std::size_t each = 0; each < param_groups_.size(); ++each) group_options(each).rule = rule;
}

void Optimizer::check_unchanged() const {
  for (const auto& [module, method, inertia, name, weight, temperature] : watched_) {
    const auto binary = std::static_pointer_cast<BinaryParameterImpl>(module.lock());
    if (!binary) continue;
    TORCH_CHECK_VALUE(binary->method() == method, kOptimizer, ": the method of '", name,
                      "' has changed. Call boat::set_method before making the optimizer.");
    TORCH_CHECK_VALUE(
        binary->inertia == inertia, kOptimizer, ": the inertia of '", name,
        "' has changed. Set it before making the optimizer, or change OptimizerOptions::inertia.");
    TORCH_CHECK_VALUE(binary->weight.is_same(weight) && binary->temperature.is_same(temperature),
                      kOptimizer, ": '", name, "' or its temperature was assigned a new ",
                      "tensor, which nothing trains. Use set_bits or copy_ instead.");
  }
}

void Optimizer::update(std::vector<Slot>& slots, const detail::Factors& factors,
                       detail::StepBatch& batch) {
  check_unchanged();
  if (!continuous_.empty())
    check_not_captured(batch, "another optimizer for the continuous parameters");
  for (auto slot = slots.begin(); slot != slots.end(); ++slot) {
    if (!slot->has_gradient()) continue;
    const auto& settings = group_options(slot->group);
    if (slot->role == Role::Bits) {
      slot->step_bits(settings, factors, batch);
      const auto next = std::next(slot);
      if (next != slots.end() && next->role == Role::Temperature && next->has_gradient()) {
        batch.add((++slot)->next_adam_step(settings, factors));
      }
      continue;
    }
    batch.begin_row(slot->name, slot->parameter, slot->shard);
    if (slot->role == Role::Continuous && settings.has_other_optimizer) {
      batch.drop_non_finite(slot->parameter.grad());
    } else {
      batch.add(slot->next_adam_step(settings, factors));
    }
  }
  for (std::size_t group = 0; group < continuous_.size(); ++group) {
    for (auto& each : continuous_[group]->param_groups()) {
      each.options().set_lr(options(group).learning_rate * factors.learning_rate);
    }
    continuous_[group]->step();
  }
}

StateDict Optimizer::state_dict() const {
  auto state = FusedOptimizer::state_dict();
  // Another optimizer's state has no common form, so it goes in as the bytes of its archive.
  for (std::size_t group = 0; group < continuous_.size(); ++group) {
    torch::serialize::OutputArchive archive;
    continuous_[group]->save(archive);
    std::ostringstream stream;
    archive.save_to(stream);
    const auto bytes = stream.view();
    const auto& tensor = state[continuous_key(group)] = at::empty({std::ssize(bytes)}, at::kByte);
    std::memcpy(tensor.data_ptr(), bytes.data(), bytes.size());
  }
  return state;
}

void Optimizer::load_state_dict(const StateDict& state) {
  auto own = state;
  for (std::size_t group = 0; group < continuous_.size(); ++group) own.erase(continuous_key(group));
  if (!continuous_.empty()) {
    const auto slots = read_slots(own);  // Checks the shapes, which LibTorch's optimizers do not.
    std::vector<std::remove_cvref_t<decltype(continuous_.front()->state())>> previous;
    try {
      for (const auto& optimizer : continuous_) {
        const auto key = continuous_key(previous.size());
        const auto bytes = detail::StateReader(kOptimizer, state).tensor(key).cpu().contiguous();
        torch::serialize::InputArchive archive;
        archive.load_from(static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes(),
                          slots.empty() ? at::kCPU : slots.front().parameter.device());
        previous.push_back(std::exchange(optimizer->state(), {}));  // Loading keeps stale entries.
        optimizer->load(archive);
      }
    } catch (...) {
      for (std::size_t i = 0; i < previous.size(); ++i) continuous_[i]->state().swap(previous[i]);
      throw;
    }
  }
  FusedOptimizer::load_state_dict(own);
}

}  // namespace boat
