#include <boat/zoo/tasks/dnf_task.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include <boat/modules/rule_logic.h>
#include <boat/zoo/data/augment.h>
#include "check_range.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kEvaluationBatch = 256;
constexpr std::int64_t kRowsForThePolicy = 10'000;

bool are_images(const at::Tensor& inputs) { return inputs.dim() == 4; }

/// Turns stored bytes into what an image encoder takes; leaves other inputs alone.
at::Tensor scaled(const at::Tensor& inputs) {
  return inputs.scalar_type() == at::kByte && are_images(inputs) ? inputs / 255 : inputs;
}

std::span<const std::int64_t> span_of(const at::Tensor& labels) {
  return {labels.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(labels.numel())};
}

}  // namespace

DnfTask::DnfTask(Dataset data, Architecture architecture, const DnfTaskOptions& options,
                 at::Device device)
    : data_(std::move(data)),
      architecture_(std::move(architecture)),
      options_(options),
      device_(device) {
  check_range("regularization", options.regularization, 0, 1);
  check_range("regularize_until", options.regularize_until, 0, 1);
  check_range("shift", options.shift, 0, 64);
  check_range("warp", options.warp, 0, 0.5);

  const auto classes = std::ssize(data_.classes);
  auto& dnf = architecture_.dnf;
  architecture_.input_shape = data_.train.inputs.sizes().slice(1).vec();
  dnf.classes = classes == 2 ? 1 : classes;
  if (architecture_.encoder == "none") dnf.concepts = data_.train.inputs.size(1);
  network_ = build(architecture_);
  TORCH_CHECK_VALUE(std::exp2(dnf.concepts) >= static_cast<double>(classes), dnf.concepts,
                    " concepts cannot tell ", classes, " classes apart. Raise the setting ",
                    "'concepts' to ", std::ceil(std::log2(classes)) + 1, " or more.");

  network_->to(device);
  inputs_ = data_.train.inputs.to(device);
  const auto output_labels = at::arange(classes - dnf.classes, classes);
  targets_ = data_.train.labels.unsqueeze(1).eq(output_labels).to(device, at::kFloat);
}

at::Tensor DnfTask::loss(const at::Tensor& indices, double progress) {
  auto inputs = scaled(inputs_.index_select(0, indices));
  if (are_images(inputs) && (options_.shift > 0 || options_.warp > 0)) {
    inputs = random_affine(inputs, options_.shift, options_.warp);
  }
  const auto weights = network_->dnf->weights();
  const auto outputs = network_->dnf->forward_with(network_->concepts(inputs), weights);
  auto error = at::mse_loss(outputs, targets_.index_select(0, indices), at::Reduction::Sum) /
               indices.size(0);
  if (progress >= options_.regularize_until) return error;
  return error.add(weights.regularizer(), options_.regularization);
}

modules::BitMatrix DnfTask::hard_concepts(const at::Tensor& inputs) {
  const at::NoGradGuard no_grad;
  network_->eval();
  std::vector<at::Tensor> parts;
  for (const auto& batch : inputs.split(kEvaluationBatch)) {
    parts.push_back(network_->concepts(scaled(batch.to(device_))));
  }
  return modules::BitMatrix(at::cat(parts));
}

modules::RuleSet DnfTask::extract_rules() {
  const auto& dnf = architecture_.dnf;
  const auto atoms =
      modules::numbered_names(network_->encoder.is_empty() ? "x" : "c", dnf.concepts, 1);
  auto rules = simplify(network_->dnf->extract_rules(atoms, data_.classes));
  if (dnf.classes == 1) return rules;
  if (options_.first_class_wins) {
    std::vector<std::int64_t> in_order(dnf.classes);
    std::iota(in_order.begin(), in_order.end(), 0);
    return rules.with_policy({.preference = in_order, .default_class = 0});
  }
  // Rows from all over the data, which may be sorted by class.
  const auto stride = (size() + kRowsForThePolicy - 1) / kRowsForThePolicy;
  const auto labels = data_.train.labels.slice(0, 0, size(), stride).contiguous();
  return prefer_precise_classes(rules, hard_concepts(inputs_.slice(0, 0, size(), stride)),
                                span_of(labels));
}

Score DnfTask::evaluate(const modules::RuleSet& rules) {
  const auto labels = data_.test.labels.contiguous();
  return score(rules, hard_concepts(data_.test.inputs), span_of(labels));
}

std::vector<std::string> DnfTask::describe_concepts() {
  if (architecture_.encoder != "linear" || architecture_.input_shape.front() != 2) return {};
  const at::NoGradGuard no_grad;
  network_->eval();
  // An affine map is known from its values at (1, 0), (0, 1) and (0, 0).
  const auto logits = network_->encoder.forward(at::eye(3, 2, device_)).cpu();
  const auto at_point = logits.accessor<float, 2>();
  std::vector<std::string> lines;
  for (std::int64_t k = 0; k < logits.size(1); ++k) {
    const double offset = at_point[2][k];
    const double for_x = at_point[0][k] - offset;
    const double for_y = at_point[1][k] - offset;
    const double scale = std::max({std::abs(for_x), std::abs(for_y), 1e-30});
    lines.push_back(fmt::format("c{} is {:.2f} x {} {:.2f} y > {:.2f}", k + 1, for_x / scale,
                                for_y < 0 ? '-' : '+', std::abs(for_y) / scale, -offset / scale));
  }
  return lines;
}

}  // namespace boat::zoo
