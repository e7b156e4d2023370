#include <boat/zoo/train/model_folder.h>

#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/rule_text.h>
#include "format_version.h"
#include "model_files.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

Json describe(const Architecture& architecture) {
  return {{"encoder", architecture.encoder},       {"input_shape", architecture.input_shape},
          {"width", architecture.width},           {"gain", architecture.gain},
          {"concepts", architecture.dnf.concepts}, {"outputs", architecture.dnf.classes},
          {"rules", architecture.dnf.rules},       {"method", method_name(architecture.method)},
          {"head", head_name(architecture.head)},  {"binarize", architecture.binarize},
          {"annotated", architecture.annotated},   {"parts", architecture.parts},
          {"crops", architecture.crops},           {"dropout", architecture.dropout}};
}

Architecture parse_architecture(const Json& description) {
  const bool is_version_1 = format_version(description, kModelFormatVersion) == 1;
  auto json = description.at("architecture");
  if (is_version_1) {
    json.update({{"head", "dnf"},
                 {"binarize", true},
                 {"annotated", false},
                 {"parts", 1},
                 {"crops", false},
                 {"dropout", 0}});
  }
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
          .dropout = json.at("dropout")};
}

/// Returns a baseline's names, which for want of a rule file are in its description.
modules::RuleSet parse_names(const Json& description, const Architecture& architecture) {
  modules::RuleSet names(description.at("concepts"), description.at("classes"), {});
  TORCH_CHECK_VALUE(std::ssize(names.classes()) == architecture.dnf.classes, "it names ",
                    names.classes().size(), " classes for ", architecture.dnf.classes, " outputs");
  return names;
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
  if (!model.has_rules()) description["classes"] = model.rules.classes();
  std::optional<fs::path> kept;
  write_model_files(folder, description, model.module(), model.metrics, [&] {
    if (model.has_rules()) kept = save_rules(folder, model.rules);
  });
  return kept;
}

TrainedModel load_model(const fs::path& folder) {
  const auto model_file = folder / kModelFile;
  const auto description = read_description(folder);
  TORCH_CHECK_VALUE(!description.contains("network"), folder.string(),
                    " holds a constraint model, which has neither rules nor concepts");
  const auto architecture = blaming(model_file, [&] { return parse_architecture(description); });
  const bool has_rules = architecture.head == Head::Dnf;
  const auto names_file = has_rules ? folder / kRulesFile : model_file;
  TrainedModel model{
      .architecture = architecture,
      .network = has_rules ? blaming(model_file, [&] { return build(architecture); }) : nullptr,
      .rules = has_rules
                   ? modules::parse_rules(read_file(names_file), names_file.string())
                   : blaming(model_file, [&] { return parse_names(description, architecture); }),
      .training = description.value("training", Json()),
      .metrics = read_json(folder / kMetricsFile),
      .baseline =
          has_rules ? nullptr : blaming(model_file, [&] { return build_baseline(architecture); })};
  TORCH_CHECK_VALUE(std::ssize(model.rules.atoms()) == architecture.dnf.concepts,
                    names_file.string(), " has ", model.rules.atoms().size(),
                    " atoms, but the model has ", architecture.dnf.concepts, " concepts");
  blaming(names_file, [&] {
    check_order(model.rules.atoms(), description.value("concepts", model.rules.atoms()));
  });

  read_weights(folder, model.module());
  return model;
}

}  // namespace boat::zoo
