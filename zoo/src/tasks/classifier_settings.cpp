#include "classifier_settings.h"

#include <fmt/format.h>

#include "training_settings.h"

namespace boat::zoo {
namespace {

template <typename T>
std::vector<T> concatenated(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string faithfulness_text(const Json& metrics) {
  std::vector<std::string> lines;
  for (const auto& item : metrics.at("faithfulness").items()) {
    const auto& mean = item.value().at("mean");
    lines.push_back(fmt::format("{} by {}; undefined on {} examples",
                                mean.is_null() ? "none" : fmt::format("{:.2f}", mean.get<double>()),
                                item.key(), item.value().at("undefined").dump()));
  }
  return c10::Join(fmt::format("\n{:21}", "faithfulness"), lines);
}

std::string requirement_text(const Json& metrics) {
  const double before = metrics.at("accuracy_without_requirement");
  const double after = metrics.value("test_accuracy", metrics.value("validation_accuracy", 0.0));
  return fmt::format("proved, at a cost of {:.2f} points from {}", 100 * (before - after),
                     percent(before));
}

}  // namespace

ClassifierSettings::ClassifierSettings(const ClassifierRecipe& recipe, Setup& setup)
    : ClassifierRecipe(recipe) {
  auto& settings = setup.settings;
  settings.add("head", architecture.head, {"dnf", "linear", "mlp", "senn", "blackbox"});
  const bool has_rules = architecture.head == Head::Dnf;
  architecture.method = setup.method;
  add_training_settings(settings, training, architecture.has_encoder() || !has_rules);
  if (architecture.has_encoder()) add_encoder(settings);
  if (has_rules) add_rules(settings);
  const bool has_bits = has_rules || architecture.has_binary_encoder();
  TORCH_CHECK_VALUE(has_bits || setup.method == Method::Boat,
                    "method says how bits are trained, and this head and encoder have none");
  training.optimizer.require_bits = has_bits;
  if (has_bits) add_flip_rule(settings);
}

void ClassifierSettings::add_encoder(Settings& settings) {
  const auto inputs = find_encoder(architecture.encoder).inputs;
  if (const auto donor = donor_of(settings)) {
    architecture.encoder = donor->encoder;
    architecture.width = donor->width;
    architecture.depth = donor->depth;
    architecture.dnf.concepts = donor->dnf.concepts;
    task.add_concepts = false;
  }
  settings.add("encoder", architecture.encoder);
  const auto& kind = find_encoder(architecture.encoder);
  TORCH_CHECK_VALUE(kind.inputs == inputs, "the encoder '", kind.name,
                    "' takes another kind of input than this benchmark has");
  if (architecture.has_backbone()) settings.add("backbone", backbone);
  if (architecture.head != Head::Blackbox) {
    settings.add("encoder_from", encoder_from);
    if (architecture.head != Head::Dnf) settings.add("binarize", architecture.binarize);
    if (architecture.annotated) {
      settings.add("bottleneck", task.bottleneck, {"independent", "sequential", "joint"});
      settings.add("concept_loss", task.concept_loss);
    } else {
      settings.add("concepts", architecture.dnf.concepts);
      if (settings.is_changed("concepts")) task.add_concepts = false;  // It is meant exactly.
      if (kind.reads("gain")) settings.add("gain", architecture.gain);
    }
  }
  if (kind.reads("width")) settings.add("width", architecture.width);
  if (kind.reads("depth")) settings.add("depth", architecture.depth);
  if (kind.reads("dropout")) settings.add("dropout", architecture.dropout);
  if (kind.inputs != InputKind::Images) return;
  settings.add("mirror", task.mirror);
  if (architecture.has_backbone()) return;
  settings.add("shift", task.shift);
  settings.add("warp", task.warp);
  settings.add("mixed_precision", task.mixed_precision);
}

void ClassifierSettings::add_rules(Settings& settings) {
  auto& dnf = architecture.dnf;
  auto& optimizer = training.optimizer;
  settings.add("rules", dnf.rules);
  settings.add("literal_probability", dnf.literal_probability);
  settings.add("selection_probability", dnf.selection_probability);
  settings.add("temperature", dnf.temperature);
  settings.add("selection_temperature", dnf.selection_temperature);
  settings.add("temperature_learning_rate", optimizer.temperature_learning_rate);
  settings.add("sum_over_batch", task.sum_over_batch);
  settings.add("regularization", task.regularization);
  settings.add("regularize_until", task.regularize_until);
  settings.add("sharpness", task.sharpness);
  settings.add("sharpen_by", task.sharpen_by);
  settings.add("ranking", task.ranking);
  settings.add("revive_every", task.revive_every);
  settings.add("first_class_wins", task.first_class_wins);
  settings.add("require", require);
}

void ClassifierSettings::add_flip_rule(Settings& settings) {
  auto& optimizer = training.optimizer;
  settings.add("latent_learning_rate", optimizer.latent_learning_rate);
  // A resumed run is given all of its settings, and giving one of Bop's would change the rule.
  if (!optimizer.bop.is_given()) {
    settings.add("inertia", optimizer.inertia);
    return;
  }
  settings.add("rate", optimizer.bop.rate);
  settings.add("threshold", optimizer.bop.threshold);
  settings.add("bias_correction", optimizer.bop.bias_correction);
}

std::optional<Architecture> donor_of(const Settings& settings) {
  const auto model = settings.change("encoder_from");
  if (settings.is_changed("encoder") || !model.is_string() || model.get<std::string>().empty())
    return std::nullopt;
  auto donor = load_model(model.get<std::string>()).architecture;
  if (donor.head == Head::None || !donor.has_encoder()) return std::nullopt;
  return donor;
}

std::vector<Flag> classifier_flags(const std::vector<Flag>& own) {
  return concatenated(
      {{"head", Flag::Kind::Text, "dnf for rules, or a baseline: linear, mlp, senn or blackbox"},
       {"require", Flag::Kind::Path, "End with rules that are proved to obey this DIMACS formula"}},
      own);
}

std::vector<Flag> image_classifier_flags(const std::vector<Flag>& own) {
  return classifier_flags(
      concatenated({{"encoder_from", Flag::Kind::Path, "Take a trained model's encoder, frozen"},
                    {"backbone", Flag::Kind::Path,
                     "A folder with a ResNet-18's model.safetensors (default: download it)"}},
                   own));
}

std::vector<Metric> classifier_metrics(const std::vector<Metric>& own) {
  const auto if_the_policy_decides = [](const char* key, const char* label) {
    return Metric{key, label, [key](const Json& metrics) {
                    return metrics.at("exactly_one_fires") < 1 ? percent(metrics.at(key)) : "";
                  }};
  };
  const Metric size{"exactly_one_fires", "size", [](const Json& metrics) {
                      return fmt::format("{} rules, {} conditions", metrics.at("rules").dump(),
                                         metrics.at("conditions").dump());
                    }};
  return concatenated(
      concatenated({{"test_accuracy", "test accuracy"},
                    if_the_policy_decides("accuracy_without_fallback", "without fallback"),
                    if_the_policy_decides("exactly_one_fires", "exactly one fires"),
                    {"accuracy_before_thresholding", "before thresholding"},
                    {"concept_accuracy", "concept accuracy"}},
                   own),
      {{"accuracy_without_requirement", "requirement", requirement_text},
       size,
       {"faithfulness", "faithfulness", faithfulness_text}});
}

Metric formula_metric() {
  return {"formula_recovered", "formula recovered", [](const Json& metrics) {
            return metrics.at("formula_recovered") == true ? "yes, exactly" : "no";
          }};
}

}  // namespace boat::zoo
