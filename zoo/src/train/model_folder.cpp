#include <boat/zoo/train/model_folder.h>

#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/detail/format_version.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/safetensors.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr int kModelFormatVersion = 3;

Json read_json(const fs::path& file) {
  const auto text = read_file(file);
  return with_file_context(file, [&] { return Json::parse(text); });
}

Json describe(const Architecture& architecture) {
  return {{"encoder", architecture.encoder},
          {"input_shape", architecture.input_shape},
          {"width", architecture.width},
          {"gain", architecture.gain},
          {"concepts", architecture.dnf.concepts},
          {"outputs", architecture.dnf.classes},
          {"rules", architecture.dnf.rules},
          {"method", method_name(architecture.method)},
          {"head", head_name(architecture.head)},
          {"binarize", architecture.binarize},
          {"annotated", architecture.annotated},
          {"parts", architecture.parts},
          {"crops", architecture.crops},
          {"dropout", architecture.dropout},
          {"depth", architecture.depth}};
}

/// Until version 3, a constraint task's model had a description of its own.
Architecture parse_network_of_version_2(const Json& description) {
  const auto& json = description.at("network");
  return {.encoder = json.at("kind") == "lenet" ? Json("classic-lenet") : json.at("kind"),
          .input_shape = json.at("input_shape"),
          .width = json.at("width"),
          .dnf = {.concepts = json.at("outputs"), .classes = std::ssize(description.at("classes"))},
          .head = Head::None,
          .annotated = true,
          .depth = json.at("depth")};
}

Architecture parse_architecture(const Json& description) {
  const int version = format_version(description, kModelFormatVersion);
  if (version == 2 && description.contains("network"))
    return parse_network_of_version_2(description);
  auto json = description.at("architecture");
  if (version == 1) {
    json.update({{"head", "dnf"},
                 {"binarize", true},
                 {"annotated", false},
                 {"parts", 1},
                 {"crops", false},
                 {"dropout", 0}});
  }
  if (version < 3) json["depth"] = Architecture().depth;
  return {.encoder = json.at("encoder"),
          .input_shape = json.at("input_shape"),
          .width = json.at("width"),
          .gain = json.at("gain"),
          .dnf = {.concepts = json.at("concepts"),
                  .classes = json.at("outputs"),
                  .rules = json.at("rules")},
          .method = parse_method(json.at("method")),
          .head = parse_head(json.at("head")),
          .binarize = json.at("binarize"),
          .annotated = json.at("annotated"),
          .parts = json.at("parts"),
          .crops = json.at("crops"),
          .dropout = json.at("dropout"),
          .depth = json.at("depth")};
}

/// Returns the names of a model without rules, which are in its description.
modules::RuleSet parse_names(const Json& description, const Architecture& architecture) {
  const std::vector<std::string> classes = description.at("classes");
  const bool is_headless = architecture.head == Head::None;
  const auto outputs =
      is_headless && !classes.empty() ? architecture.dnf.concepts : architecture.dnf.classes;
  TORCH_CHECK_VALUE(std::ssize(classes) == outputs, "it names ", classes.size(), " classes for ",
                    outputs, " outputs");
  return is_headless ? output_names(classes)
                     : modules::RuleSet(description.at("concepts"), classes, {});
}

/// Atom k is concept k, so an atom may be renamed but not moved.
void check_order(const std::vector<std::string>& atoms, const std::vector<std::string>& saved) {
  for (std::size_t k = 0; k < std::min(atoms.size(), saved.size()); ++k) {
    TORCH_CHECK_VALUE(atoms[k] == saved[k] || std::ranges::count(saved, atoms[k]) == 0,
                      "the atoms must stay in the encoder's order, but '", atoms[k],
                      "' has taken the place of '", saved[k], "'");
  }
}

}  // namespace

std::optional<fs::path> save_rules(const fs::path& folder, const modules::RuleSet& rules) {
  const auto text = modules::to_text(rules);
  auto kept = boat::detail::keep_earlier(folder / kRulesFile, text);
  write_file(folder / kRulesFile, text);
  return kept;
}

std::optional<fs::path> save_model(const fs::path& folder, const TrainedModel& model) {
  Json description{{"format_version", kModelFormatVersion},
                   {"architecture", describe(model.architecture)},
                   {"training", model.training}};
  description["concepts"] = model.rules.atoms();
  if (!model.has_rules())
    description["classes"] = model.headless ? model.rules.atoms() : model.rules.classes();
  // model.json goes first and comes back last, so that no load mixes two models' files.
  create_directories(folder);
  remove(folder / kModelFile);
  write_safetensors(folder / kWeightsFile, {state_dict(model.module())});
  auto kept = model.has_rules() ? save_rules(folder, model.rules) : std::nullopt;
  write_file(folder / kMetricsFile, to_text(model.metrics, 2) + '\n');
  write_file(folder / kModelFile, to_text(description, 2) + '\n');
  return kept;
}

TrainedModel load_model(const fs::path& folder) {
  const auto model_file = folder / kModelFile;
  TORCH_CHECK_VALUE(exists(model_file) || !exists(folder / kCheckpointFile), model_file.string(),
                    " is missing: the run has not finished. Resume it.");
  const auto description = read_json(model_file);
  const auto architecture =
      with_file_context(model_file, [&] { return parse_architecture(description); });
  const bool has_rules = architecture.head == Head::Dnf;
  const auto names_file = has_rules ? folder / kRulesFile : model_file;
  auto names = has_rules ? modules::parse_rules(read_file(names_file), names_file.string())
                         : with_file_context(
                               model_file, [&] { return parse_names(description, architecture); });
  TORCH_CHECK_VALUE(
      architecture.head == Head::None || std::ssize(names.atoms()) == architecture.dnf.concepts,
      names_file.string(), " has ", names.atoms().size(), " atoms, but the model has ",
      architecture.dnf.concepts, " concepts");
  with_file_context(names_file, [&] {
    check_order(names.atoms(), description.value("concepts", names.atoms()));
  });

  auto model =
      with_file_context(model_file, [&] { return build_model(architecture, std::move(names)); });
  model.training = description.value("training", Json());
  model.metrics = read_json(folder / kMetricsFile);
  const auto weights = read_safetensors(folder / kWeightsFile);
  with_file_context(folder / kWeightsFile,
                    [&] { load_state_dict(model.module(), weights.tensors); });
  model.module().eval();
  return model;
}

}  // namespace boat::zoo
