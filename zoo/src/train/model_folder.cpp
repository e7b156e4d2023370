#include <boat/zoo/train/model_folder.h>

#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/rule_text.h>
#include <boat/packed.h>

#include <boat/zoo/train/description.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/ready_models.h>
#include <boat/zoo/train/safetensors.h>
#include "read_json.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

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

/// A DNF layer has temperatures, which a packed file would drop.
bool is_stored_packed(const Architecture& architecture) {
  return architecture.has_binary_encoder() && architecture.head != Head::Dnf;
}

fs::path find_finished_model(const fs::path& name_or_folder) {
  auto folder = find_model(name_or_folder);
  if (exists(folder / kModelFile)) return folder;
  TORCH_CHECK_VALUE(!exists(folder / kCheckpointFile), (folder / kModelFile).string(),
                    " is missing: the run has not finished. Resume it.");
  std::vector<std::string> names;
  for (const auto& ready : ready_models()) names.push_back(ready.name);
  C10_THROW_ERROR(ValueError,
                  c10::str((folder / kModelFile).string(), " is missing, so ", folder,
                           " is no model folder. The ready models are: ",
                           names.empty() ? "none in this installation" : c10::Join(", ", names)));
}

}  // namespace

std::optional<fs::path> save_rules(const fs::path& folder, const modules::RuleSet& rules) {
  const auto text = modules::to_text(rules);
  auto kept = boat::detail::keep_earlier(folder / kRulesFile, text);
  write_file(folder / kRulesFile, text);
  return kept;
}

std::optional<fs::path> save_model(const fs::path& folder, const TrainedModel& model) {
  auto description = describe(model.architecture);
  description["training"] = model.training;
  description["concepts"] = model.rules.atoms();
  if (!model.has_rules())
    description["classes"] = model.headless ? model.rules.atoms() : model.rules.classes();
  // model.json goes first and comes back last, so that no load mixes two models' files.
  create_directories(folder);
  remove(folder / kModelFile);
  if (is_stored_packed(model.architecture)) {
    save_packed(model.module(), folder / kWeightsFile);
  } else {
    write_safetensors(folder / kWeightsFile, {state_dict(model.module())});
  }
  auto kept = model.has_rules() ? save_rules(folder, model.rules) : std::nullopt;
  write_file(folder / kMetricsFile, to_text(model.metrics, 2) + '\n');
  write_file(folder / kModelFile, to_text(description, 2) + '\n');
  return kept;
}

TrainedModel load_model(const fs::path& name_or_folder) {
  const auto folder = find_finished_model(name_or_folder);
  const auto model_file = folder / kModelFile;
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
  if (is_stored_packed(architecture)) {
    load_packed(model.module(), folder / kWeightsFile);
  } else {
    const auto weights = read_safetensors(folder / kWeightsFile);
    with_file_context(folder / kWeightsFile,
                      [&] { load_state_dict(model.module(), weights.tensors); });
  }
  model.module().eval();
  return model;
}

}  // namespace boat::zoo
