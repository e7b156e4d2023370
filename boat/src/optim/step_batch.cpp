#include "optim/step_batch.h"

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <cmath>

#include <boat/detail/op.h>
#include "checks.h"
#include "kernels/kernels.h"
#include "layers/budget_checks.h"

namespace boat::detail {
namespace {

constexpr const char* kStepOp = "boat::fused_step";

/// The stride of a dimension of size 1 means nothing.
bool has_order_of(const at::Tensor& tensor, const at::Tensor& layout) {
  for (std::int64_t dimension = 0; dimension < layout.dim(); ++dimension) {
    if (layout.size(dimension) > 1 && tensor.stride(dimension) != layout.stride(dimension)) {
      return false;
    }
  }
  return true;
}

kernels::Format format_of(at::ScalarType type) {
  if (type == at::kBFloat16) return kernels::Format::BFloat16;
  return type == at::kHalf ? kernels::Format::Float16 : kernels::Format::Float32;
}

/// Returns bytes that order bits by how much some evidence supports them: 128 for none, and 32 more
/// or less for evidence of the mean size.
at::Tensor firmness_from(const at::Tensor& evidence, const at::Tensor& bits) {
  const auto usable = at::where(is_usable(evidence), evidence.to(at::kFloat), 0);
  const auto support = at::where(bits > 0, -usable, usable) / usable.abs().mean();
  return support.nan_to_num(0).mul_(32).add_(128).clamp_(0, 255).to(at::kByte);
}

/// @param flips A count on the device, to add to.
void restore_budget(const BudgetStep& step, std::int64_t size, std::int64_t* flips) {
  const auto format = format_of(step.bits.scalar_type());
  const auto bits =
      format == kernels::Format::Float32 ? as_floats(step.bits) : step.bits.contiguous();
  const auto firmness = step.firmness.contiguous();
  const auto frozen = step.frozen.defined() ? step.frozen.contiguous() : at::Tensor();
  kernels_for(kernels::backends(), bits)
      .budget({.bits = bits.data_ptr(),
               .firmness = firmness.data_ptr<std::uint8_t>(),
               .frozen = frozen.defined()
                             ? static_cast<const std::uint8_t*>(frozen.const_data_ptr())
                             : nullptr,
               .flips = flips,
               .groups = bits.numel() / size,
               .size = size,
               .ones = step.budget.ones,
               .low = low_value(step.coding),
               .format = format});
  if (!bits.is_same(step.bits)) step.bits.copy_(bits);
  if (!firmness.is_same(step.firmness)) step.firmness.copy_(firmness);
  torch::autograd::impl::bump_version(step.bits);
}

}  // namespace

at::Tensor is_usable(const at::Tensor& gradient) {
  return gradient.abs().to(at::kFloat).le(kernels::kLargestGradient);
}

at::Tensor StepBatch::flat(const at::Tensor& tensor, at::ScalarType type) const {
  if (tensor.scalar_type() == type && has_order_of(tensor, layout_)) return tensor;
  return at::empty_strided(layout_.sizes(), layout_.strides(), tensor.options().dtype(type))
      .copy_(tensor);
}

const void* StepBatch::input(const at::Tensor& tensor, at::ScalarType type) {
  return inputs_.emplace_back(flat(tensor, type)).const_data_ptr();
}

void* StepBatch::output(const at::Tensor& tensor, at::ScalarType type) {
  return outputs_.emplace_back(tensor, flat(tensor, type)).second.data_ptr();
}

void StepBatch::check_floats(const char* name, const at::Tensor& tensor) const {
  check_tensor(kStepOp, name, tensor, layout_.sizes(), layout_.device());
}

void StepBatch::check_state(const char* name, const at::Tensor& tensor, at::ScalarType type,
                            at::IntArrayRef sizes) const {
  TORCH_CHECK_VALUE(tensor.defined() && tensor.scalar_type() == type && tensor.sizes() == sizes &&
                        tensor.device() == layout_.device(),
                    kStepOp, ": ", name, " must be of type ", type, " and shape ", sizes, ", on ",
                    layout_.device());
}

const float* StepBatch::float_input(const char* name, const at::Tensor& tensor) {
  check_floats(name, tensor);
  return static_cast<const float*>(input(tensor, at::kFloat));
}

float* StepBatch::float_output(const char* name, const at::Tensor& tensor) {
  check_floats(name, tensor);
  return static_cast<float*>(output(tensor, at::kFloat));
}

void StepBatch::begin_row(const std::string& name, const at::Tensor& first,
                          const std::optional<Shard>& shard) {
  layout_ = first.is_non_overlapping_and_dense() && !shard ? first : first.contiguous();
  shard_ = shard;
  if (shard) sharded_rows_.push_back(std::ssize(steps_));
  names_.push_back(name);
  auto& row = steps_.emplace_back();
  row.count = row.total = first.numel();
}

void StepBatch::add(const BopStep& bop, const at::Tensor& threshold_on_device,
                    double bias_correction) {
  check_options(kStepOp, BopOptions{.rate = bop.rate, .threshold = bop.threshold});
  steps_.back().bop = {.bits = float_output("bits", bop.bits),
                       .gradient = float_input("gradient", bop.gradient),
                       .momentum = float_output("momentum", bop.momentum),
                       .threshold_on_device =
                           threshold_on_device.defined()
                               ? inputs_.emplace_back(threshold_on_device).const_data_ptr<double>()
                               : nullptr,
                       .rate = static_cast<float>(bop.rate),
                       .threshold = static_cast<float>(bop.threshold),
                       .bias_correction = static_cast<float>(bias_correction),
                       .low = low_value(bop.coding)};
}

void StepBatch::add(const InertiaStep& inertia, bool is_aging) {
  check_floats("bits", inertia.bits);
  check_floats("gradient", inertia.gradient);
  check_non_negative(kStepOp, "pace", inertia.pace);
  check_non_negative(kStepOp, "age", static_cast<double>(inertia.age));
  check_positive(kStepOp, "inertia", inertia.inertia);
  TORCH_CHECK_VALUE(inertia.step >= 1, kStepOp, ": step must be at least 1, got ", inertia.step);
  auto& row = steps_.back();
  const auto shape = shard_ ? at::IntArrayRef(shard_->whole_shape) : layout_.sizes();
  row.first = shard_ ? shard_->first : 0;
  row.total = c10::multiply_integers(shape);
  row.tile_size = block_size(shape);
  check_state("firmness", inertia.firmness, at::kByte, layout_.sizes());
  check_state("power", inertia.power, at::kFloat, {row.tiles()});

  const auto own_type = inertia.bits.scalar_type();
  const auto format =
      own_type == inertia.gradient.scalar_type() ? format_of(own_type) : kernels::Format::Float32;
  const auto type = format == kernels::Format::Float32 ? at::kFloat : own_type;
  constexpr double kTop = 1e6;  // Any more could overflow, and would flip no more bits.
  row.inertia = {
      .bits = output(inertia.bits, type),
      .gradient = input(inertia.gradient, type),
      .firmness = static_cast<std::uint8_t*>(output(inertia.firmness, at::kByte)),
      .power =
          outputs_.emplace_back(inertia.power, inertia.power.contiguous()).second.data_ptr<float>(),
      .step = inertia.step,
      .speed = static_cast<float>(std::min(std::sqrt(inertia.pace), kTop)),
      .agility = static_cast<float>(std::min(1 / inertia.inertia, kTop)),
      .age = static_cast<float>(inertia.age),
      .low = low_value(inertia.coding),
      .format = format,
      .is_aging = is_aging};
}

void StepBatch::add(const AdamStep& adam) {
  check_options(kStepOp, adam.options);
  check_non_negative(kStepOp, "learning_rate", adam.learning_rate);
  check_non_negative(kStepOp, "weight_decay", adam.weight_decay);
  TORCH_CHECK_VALUE(adam.step >= 1, kStepOp, ": step must be at least 1, got ", adam.step);
  if (adam.values.scalar_type() == at::kDouble) {
    add_float64(adam);
  } else {
    add_through_float32(adam);
  }
}

void StepBatch::add_through_float32(const AdamStep& adam) {
  const auto [beta1, beta2, epsilon] = adam.options;
  const auto step = static_cast<double>(adam.step);
  const auto mean_mass = 1 - std::pow(beta1, step);
  steps_.back().adam = {
      .values = float_output("values", adam.values),
      .gradient = float_input("gradient", adam.gradient),
      .mean = float_output("mean", adam.mean),
      .square = float_output("square", adam.square),
      .mean_rate = static_cast<float>(1 - beta1),
      .square_rate = static_cast<float>(1 - beta2),
      .mean_mass = static_cast<float>(mean_mass),
      .step_size = static_cast<float>(adam.learning_rate / mean_mass),
      .square_scale = static_cast<float>(1 / std::sqrt(1 - std::pow(beta2, step))),
      .epsilon = static_cast<float>(epsilon),
      .shrink = static_cast<float>(1 - adam.learning_rate * adam.weight_decay),
      .lowest = static_cast<float>(adam.lowest),
      .highest = static_cast<float>(adam.highest),
      .count_flips = adam.count_flips};
}

// A flat copy would round the values, so the kernel computes only their change.
void StepBatch::add_float64(const AdamStep& adam) {
  const auto change = at::zeros_like(adam.values, at::kFloat);
  add_through_float32(AdamStep{change, adam.gradient, adam.mean, adam.square, adam.step,
                               adam.learning_rate, adam.options});
  afterwards_.emplace_back([adam, change, index = std::ssize(steps_) - 1](const auto& tallies) {
    const auto stepped = adam.values * (1 - adam.learning_rate * adam.weight_decay) + change;
    const auto after = at::where(adam.gradient.abs() <= kernels::kLargestGradient,
                                 stepped.clamp(adam.lowest, adam.highest), adam.values);
    if (adam.count_flips) tallies[index][0].add_((adam.values.gt(0) != after.gt(0)).sum());
    adam.values.copy_(after);
  });
}

void StepBatch::add(const BudgetStep& budget, const at::Tensor& evidence) {
  check_floats("bits", budget.bits);
  if (!evidence.defined()) check_state("firmness", budget.firmness, at::kByte, layout_.sizes());
  if (budget.frozen.defined()) check_state("frozen", budget.frozen, at::kBool, layout_.sizes());
  const auto size = group_size(kStepOp, budget.budget, layout_.sizes());
  if (layout_.numel() == 0) return;
  afterwards_.emplace_back([=, index = std::ssize(steps_) - 1](const at::Tensor& tallies) {
    auto step = budget;
    if (evidence.defined()) step.firmness = firmness_from(evidence, budget.bits);
    restore_budget(step, size, &static_cast<kernels::Tally*>(tallies.data_ptr())[index].flips);
  });
}

void StepBatch::add_flips(const at::Tensor& bits, const at::Tensor& gradient,
                          const at::Tensor& flips, Coding coding) {
  afterwards_.emplace_back([=, index = std::ssize(steps_) - 1](const at::Tensor& tallies) {
    const auto usable = is_usable(gradient);
    const auto binary = bits.eq(1) | bits.eq(low_value(coding));
    const auto taken = flips & usable & binary;
    bits.copy_(at::where(taken, low_value(coding) + 1 - bits, bits));
    tallies[index].add_(at::stack({taken.sum(), (~usable).sum(), (~binary).sum()}));
  });
}

void StepBatch::drop_non_finite(const at::Tensor& gradient) {
  const auto unusable = ~is_usable(gradient);
  gradient.masked_fill_(unusable, 0);
  afterwards_.emplace_back([count = unusable.sum(), index = std::ssize(steps_) - 1](
                               const auto& tallies) { tallies[index][1].add_(count); });
}

// A block's gradients may lie in several shards, so all blocks are measured before any is stepped.
void StepBatch::measure_shards(at::Device device) {
  std::int64_t blocks = 0;
  for (const auto row : sharded_rows_) {
    if (steps_[row].inertia.power != nullptr) blocks += steps_[row].tiles();
  }
  if (blocks == 0) return;
  const auto squares =
      inputs_.emplace_back(at::zeros({blocks}, at::device(device).dtype(at::kFloat)));
  auto* next = squares.data_ptr<float>();
  StepBatch measuring;
  for (const auto row : sharded_rows_) {
    auto& step = steps_[row];
    if (step.inertia.power == nullptr) continue;
    step.inertia.squares = std::exchange(next, next + step.tiles());
    auto& measure = measuring.steps_.emplace_back(step);
    measure.inertia.measures_only = true;
    measure.adam = {};
  }
  measuring.run(at::zeros({std::ssize(measuring.steps_), 3}, at::device(device).dtype(at::kLong)));
  sum_(squares);
}

void StepBatch::run(const at::Tensor& tallies, const kernels::Clock& clock) const {
  const c10::DeviceGuard guard(tallies.device());
  kernels_for(kernels::backends(), tallies)
      .step({steps_, static_cast<kernels::Tally*>(tallies.data_ptr()), clock});
  for (const auto& [tensor, staged] : outputs_) {
    if (!staged.is_same(tensor)) tensor.copy_(staged);
    torch::autograd::impl::bump_version(tensor);  // For any pending backward pass to notice.
  }
  for (const auto& finish : afterwards_) finish(tallies);
}

at::Tensor StepBatch::run_on(at::Device device) {
  auto tallies = at::zeros({std::ssize(steps_), 3}, at::device(device).dtype(at::kLong));
  measure_shards(device);
  run(tallies);
  if (sharded_rows_.empty()) return tallies;
  const auto rows = at::tensor(sharded_rows_).to(device, /*non_blocking=*/true);
  const auto summed = tallies.index_select(0, rows);
  sum_(summed);  // So that every process reports a fault, and none waits for one that has thrown.
  return tallies.index_copy_(0, rows, summed);
}

}  // namespace boat::detail
