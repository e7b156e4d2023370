#include <boat/zoo/tasks/dnf_task.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include <boat/modules/dnf_loss.h>
#include <boat/modules/revival.h>
#include <boat/modules/rule_logic.h>
#include <boat/zoo/analysis/report.h>
#include "mixed_precision.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kRowsForThePolicy = 10'000;
constexpr std::int64_t kRowsForRevival = 512;
constexpr std::int64_t kRowsOfAClassForRevival = 8;
constexpr double kReviveUntil = 0.8;

}  // namespace

DnfTask::DnfTask(Dataset data, Architecture architecture, const DnfTaskOptions& options,
                 at::Device device)
    : ClassifierTask(std::move(data), std::move(architecture), options, device),
      network_(build(architecture_)) {
  network_->to(device);
}

at::Tensor DnfTask::targets(const at::Tensor& labels) const {
  const auto classes = std::ssize(data_.classes);
  const auto outputs = at::arange(classes - architecture_.dnf.classes, classes, labels.device());
  return labels.unsqueeze(1).eq(outputs).to(at::kFloat);
}

TrainedModel DnfTask::with_rules(modules::RuleSet rules) const {
  return {architecture_, network_, std::move(rules), Json::object(), Json::object()};
}

at::Tensor DnfTask::loss(const at::Tensor& indices, double progress) {
  const auto weights = network_->dnf->weights();
  at::Tensor soft_concepts;
  const auto batch = encode(indices, [&](const at::Tensor& logits) {
    soft_concepts = logits.sigmoid();
    return network_->semhash(logits);
  });
  // dnf_loss() takes the mean. In a sum, the penalty on long rules still counts only once.
  const auto examples = static_cast<double>(options_.sum_over_batch ? indices.size(0) : 1);
  const modules::DnfLossOptions terms{options_.regularization / examples, options_.regularize_until,
                                      options_.sharpness, options_.sharpen_by, options_.ranking};
  auto error = dnf_loss(*network_->dnf, weights, batch.concepts, targets(batch.labels), progress,
                        terms, soft_concepts);
  if (options_.sum_over_batch) error = error * examples;
  return batch.concept_loss.defined() ? error + batch.concept_loss : error;
}

void DnfTask::between_steps(Optimizer& optimizer, std::int64_t steps, double progress) {
  if (options_.revive_every == 0 || steps % options_.revive_every != 0) return;
  if (progress >= kReviveUntil) return;
  const auto count = std::max(kRowsForRevival, kRowsOfAClassForRevival * architecture_.dnf.classes);
  const auto rows = rows_.select(at::randint(size(), {count}, at::kLong));
  const auto concepts = [&] {
    if (trains_on_true_concepts()) return rows.concepts;
    const auto precision = mixed_precision(options_.mixed_precision);
    return with_rules(names()).read(rows.inputs).concepts;
  }();
  revive(*network_->dnf, optimizer, concepts, targets(rows.labels));
}

TrainedModel DnfTask::snapshot(std::int64_t rows) {
  auto model = with_rules(simplify(network_->dnf->extract_rules(names().atoms(), data_.classes)));
  if (architecture_.dnf.classes == 1) return model;
  if (options_.first_class_wins) {
    std::vector<std::int64_t> in_order(data_.classes.size());
    std::iota(in_order.begin(), in_order.end(), 0);
    model.rules = model.rules.with_policy({.preference = in_order, .default_class = 0});
  } else if (rows > 0) {
    const auto sample = training_sample(rows);
    const modules::BitMatrix concepts(model.read(sample.inputs).concepts);
    model.rules = prefer_precise_classes(model.rules, concepts, sample.label_span());
  }
  return model;
}

modules::RuleSet DnfTask::extract_rules() { return snapshot(kRowsForThePolicy).rules; }

Score DnfTask::evaluate(const modules::RuleSet& rules) {
  const modules::BitMatrix concepts(with_rules(rules).read(held_out().inputs).concepts);
  return score(rules, concepts, held_out().label_span());
}

std::vector<std::string> DnfTask::describe_concepts() {
  std::vector<std::string> texts;
  for (const auto& [for_x, for_y, offset] : decision_lines(with_rules(names()))) {
    const double scale = std::max({std::abs(for_x), std::abs(for_y), 1e-30});
    texts.push_back(fmt::format("c{} is {:.2f} x {} {:.2f} y > {:.2f}", texts.size() + 1,
                                for_x / scale, for_y < 0 ? '-' : '+', std::abs(for_y) / scale,
                                -offset / scale));
  }
  return texts;
}

}  // namespace boat::zoo
