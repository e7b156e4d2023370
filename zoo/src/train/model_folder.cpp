#include <boat/zoo/train/model_folder.h>

#include <boat/modules/rule_text.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/safetensors.h>
#include "format_version.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

Json describe(const Architecture& architecture) {
  return {{"encoder", architecture.encoder},       {"input_shape", architecture.input_shape},
          {"width", architecture.width},           {"gain", architecture.gain},
          {"concepts", architecture.dnf.concepts}, {"outputs", architecture.dnf.classes},
          {"rules", architecture.dnf.rules},       {"method", method_name(architecture.method)}};
}

Architecture parse_architecture(const Json& description) {
  check_format_version(description, kFormatVersion);
  const auto& json = description.at("architecture");
  return {.encoder = json.at("encoder"),
          .input_shape = json.at("input_shape"),
          .width = json.at("width"),
          .gain = json.at("gain"),
          .dnf = {.concepts = json.at("concepts"),
                  .classes = json.at("outputs"),
                  .rules = json.at("rules")},
          .method = parse_method(json.at("method"))};
}

Json read_json(const fs::path& file) {
  const auto text = read_file(file);
  return blaming(file, [&] { return Json::parse(text); });
}

std::optional<fs::path> keep_other_rules(const fs::path& folder, const std::string& text) {
  const auto file = folder / kRulesFile;
  if (!fs::exists(file)) return std::nullopt;
  const auto earlier = read_file(file);
  if (earlier == text) return std::nullopt;
  for (int number = 1;; ++number) {
    auto kept = folder / c10::str("rules.earlier-", number, ".txt");
    if (fs::exists(kept)) continue;
    write_file(kept, earlier);
    return kept;
  }
}

}  // namespace

std::vector<std::int64_t> TrainedModel::predict(const at::Tensor& inputs) {
  TORCH_CHECK_VALUE(inputs.dim() > 0 && inputs.sizes().slice(1) == architecture.input_shape,
                    "the model takes a batch of inputs of shape ",
                    at::IntArrayRef(architecture.input_shape), ", got ", inputs.sizes());
  TORCH_CHECK_VALUE(network->encoder.is_empty() || inputs.is_floating_point(),
                    "the model takes floats, and images in [0, 1], got ", inputs.scalar_type());
  const at::NoGradGuard no_grad;
  network->eval();
  const auto device = network->dnf->literals->weight.device();
  return rules.predict(modules::BitMatrix(network->concepts(inputs.to(device))));
}

std::optional<fs::path> save_model(const fs::path& folder, const TrainedModel& model) {
  fs::create_directories(folder);
  const auto rules = modules::to_text(model.rules);
  auto kept = keep_other_rules(folder, rules);
  Json description{{"format_version", kFormatVersion},
                   {"architecture", describe(model.architecture)},
                   {"training", model.training}};
  // model.json goes first and comes back last, so that no load mixes two models' files.
  fs::remove(folder / kModelFile);
  write_safetensors(folder / kWeightsFile, {state_dict(*model.network)});
  write_file(folder / kRulesFile, rules);
  write_file(folder / kMetricsFile, model.metrics.dump(2) + '\n');
  write_file(folder / kModelFile, description.dump(2) + '\n');
  return kept;
}

TrainedModel load_model(const fs::path& folder) {
  const auto model_file = folder / kModelFile;
  TORCH_CHECK_VALUE(fs::exists(model_file) || !fs::exists(folder / kCheckpointFile),
                    model_file.string(), " is missing: the run has not finished. Resume it.");
  const auto description = read_json(model_file);
  const auto architecture = blaming(model_file, [&] { return parse_architecture(description); });
  auto network = blaming(model_file, [&] { return build(architecture); });

  const auto weights = read_safetensors(folder / kWeightsFile);
  blaming(folder / kWeightsFile, [&] { load_state_dict(*network, weights.tensors); });
  network->eval();

  const auto rules_file = (folder / kRulesFile).string();
  auto rules = modules::parse_rules(read_file(rules_file), rules_file);
  TORCH_CHECK_VALUE(std::ssize(rules.atoms()) == architecture.dnf.concepts, rules_file, " has ",
                    rules.atoms().size(), " atoms, but the model has ", architecture.dnf.concepts,
                    " concepts");
  return {.architecture = architecture,
          .network = std::move(network),
          .rules = std::move(rules),
          .training = description.value("training", Json()),
          .metrics = read_json(folder / kMetricsFile)};
}

}  // namespace boat::zoo
