#include <boat/zoo/tasks/evaluation.h>

#include <ATen/ATen.h>

#include <algorithm>

#include <boat/modules/diagnosis.h>
#include <boat/modules/rule_logic.h>
#include <boat/zoo/analysis/corrections.h>
#include <boat/zoo/analysis/faithfulness.h>
#include <boat/zoo/tasks/score.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kMostConceptsToExplain = 256;
constexpr std::int64_t kMostRowsToExplain = 10'000;

std::vector<std::int64_t> labels_in(const TrainedModel& model, const Dataset& data) {
  const auto& known = model.rules.classes();
  std::vector<std::int64_t> places;
  for (const auto& name : data.classes) {
    const auto found = std::ranges::find(known, name);
    TORCH_CHECK_VALUE(found != known.end(), "the data has the class '", name,
                      "', which the model lacks");
    places.push_back(found - known.begin());
  }
  std::vector<std::int64_t> labels;
  for (const auto label : data.test.label_span()) labels.push_back(places[label]);
  return labels;
}

/// Under Method::Real: the accuracy of the sigmoids that were trained, on the same hard concepts.
double accuracy_before_thresholding(const modules::DnfImpl& dnf, const at::Tensor& concepts,
                                    const at::Tensor& labels) {
  const at::NoGradGuard no_grad;
  const modules::DnfWeights soft{dnf.literals->weight.sigmoid(), dnf.selection->weight.sigmoid()};
  const auto outputs = dnf.forward_with(concepts.to(soft.literals.device()), soft).cpu();
  const auto predicted = outputs.size(1) == 1 ? outputs.squeeze(1) > 0.5 : outputs.argmax(1);
  return predicted.eq(labels).mean(at::kDouble).item<double>();
}

Json faithfulness_of(const TrainedModel& model, const Readout& all) {
  const auto readout = all.slice(0, kMostRowsToExplain);
  auto scores = Json::object();
  at::Tensor drops;
  for (const auto& [name, relevance] : relevances(model, readout)) {
    if (!drops.defined()) drops = probability_drops(model, readout);
    const auto [mean, deviation, undefined] = faithfulness(relevance, drops);
    const auto number = [](double value) { return std::isnan(value) ? Json() : Json(value); };
    scores[name] = {
        {"mean", number(mean)}, {"deviation", number(deviation)}, {"undefined", undefined}};
  }
  return scores;
}

void measure_concepts(const TrainedModel& model, const Readout& readout, const at::Tensor& truth,
                      std::span<const std::int64_t> labels, Json& metrics) {
  const auto agreement = readout.logits.gt(0).eq(truth).mean(at::kDouble).item<double>();
  if (!model.architecture.annotated) {  // A concept found without annotations may be the opposite.
    metrics["concept_accuracy"] = std::max(agreement, 1 - agreement);
    return;
  }
  metrics["concept_accuracy"] = agreement;
  auto& curves = metrics["corrections"];
  curves["at random"] = accuracy_by_corrections(model, readout, truth, labels, CheckOrder::Random);
  if (model.has_rules()) {
    curves["by rule"] = accuracy_by_corrections(model, readout, truth, labels, CheckOrder::ByRule);
  }
}

}  // namespace

Json measure(const TrainedModel& model, const Dataset& data, const Readout& readout) {
  const auto labels = labels_in(model, data);
  const auto& rules = model.rules;
  const auto& architecture = model.architecture;
  const bool validating = model.training.is_object() && model.training.value("validate", false);
  Json metrics{{validating ? "validation_accuracy" : "test_accuracy",
                accuracy(model.classify(readout), labels)}};
  if (model.has_rules()) {
    const auto scores = score(rules, modules::BitMatrix(readout.concepts), labels);
    metrics["accuracy_without_fallback"] = scores.accuracy_without_fallback;
    metrics["exactly_one_fires"] = scores.exactly_one_fires;
    const auto trained_classes = std::max<std::int64_t>(architecture.dnf.classes, 2);
    if (architecture.method == Method::Real && std::ssize(data.classes) == trained_classes) {
      metrics["accuracy_before_thresholding"] =
          accuracy_before_thresholding(*model.network->dnf, readout.concepts, data.test.labels);
    }
    if (data.truth && data.truth->atoms() == rules.atoms()) {
      metrics["formula_recovered"] = equivalent(rules, *data.truth);
    }
  }
  metrics["rules"] = rules.rules().size();
  metrics["conditions"] = rules.conditions();
  metrics["held_out_examples"] = labels.size();
  if (architecture.head == Head::Blackbox) return metrics;

  if (const auto& truth = data.test.concepts;
      truth.defined() && truth.sizes() == readout.concepts.sizes()) {
    measure_concepts(model, readout, truth, labels, metrics);
  }
  if (architecture.has_encoder() && architecture.dnf.concepts <= kMostConceptsToExplain) {
    metrics["faithfulness"] = faithfulness_of(model, readout);
  }
  return metrics;
}

std::vector<std::string> diagnose(const TrainedModel& model, const Examples& training,
                                  const Readout& readout) {
  if (!model.has_rules()) return {};
  const modules::BitMatrix concepts(readout.concepts);
  auto problems = diagnose_rules(model.rules, concepts, training.label_span());
  if (model.architecture.has_encoder() && !model.architecture.annotated) {
    std::ranges::move(diagnose_concepts(model.rules.atoms(), concepts),
                      std::back_inserter(problems));
  }
  return problems;
}

}  // namespace boat::zoo
