#include "use.h"

#include <algorithm>
#include <iostream>

#include <boat/detail/names.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/analysis/figures.h>
#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/tasks/prediction.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/ready_models.h>
#include "progress.h"
#include "report.h"

namespace boat::cli {
namespace {

namespace fs = std::filesystem;
using zoo::Json;

std::vector<modules::Literal> parse_values(const std::vector<std::string>& texts,
                                           const modules::RuleSet& rules) {
  std::vector<modules::Literal> literals;
  for (const auto& text : texts) {
    TORCH_CHECK_VALUE(text.ends_with("=0") || text.ends_with("=1"),
                      "expected CONCEPT=0 or CONCEPT=1, got '", text, "'");
    const auto atom = detail::find_name("concept", text.substr(0, text.size() - 2), rules.atoms());
    literals.push_back({static_cast<std::int64_t>(atom),
                        /*negated=*/text.back() == '0'});
  }
  return literals;
}

}  // namespace

void predict(const PredictArguments& arguments) {
  const auto model = zoo::load_model(arguments.model);
  TORCH_CHECK_VALUE(arguments.corrections.empty() || model.architecture.has_concepts(),
                    "this model has no concepts to correct");
  auto list = Json::array();
  std::string text;
  for (const auto& each :
       predict_files(model, arguments.files, parse_values(arguments.corrections, model.rules))) {
    list.push_back(each.json);
    text += each.text;
  }
  std::cout << (arguments.json ? zoo::to_text({{"predictions", list}}) + '\n' : text);
}

void evaluate(const EvalArguments& arguments) {
  std::vector<zoo::TrainedModel> models;
  std::ranges::transform(arguments.models, std::back_inserter(models), zoo::load_model);
  if (!arguments.figures.empty()) fs::create_directories(arguments.figures);
  zoo::MetricsByModel labelled;
  auto results = Json::array();
  std::string text;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const auto& folder = arguments.models[i];
    Progress progress;
    auto metrics = zoo::with_file_context(
        folder, [&] { return zoo::evaluate(models[i], arguments.data, progress.hooks()); });
    metrics["model"] = folder.string();
    text += (i > 0 ? "\n" : "") + metrics_text(models[i], metrics);
    labelled.emplace_back((folder / "").parent_path().filename(), metrics);
    results.push_back(metrics);
  }
  for (const auto& [name, svg] : {std::pair{"faithfulness.svg", zoo::faithfulness_figure(labelled)},
                                  {"corrections.svg", zoo::corrections_figure(labelled)}}) {
    if (!arguments.figures.empty() && !svg.empty()) zoo::write_file(arguments.figures / name, svg);
  }
  const auto json = results.size() == 1 ? results.front() : Json{{"models", results}};
  std::cout << (arguments.json ? zoo::to_text(json) + '\n' : text);
}

void derive(const DeriveArguments& arguments) {
  const auto model = zoo::load_model(arguments.model);
  TORCH_CHECK_VALUE(model.has_rules(), arguments.model.string(), " has no rules");
  const auto folder = zoo::find_model(arguments.model);
  TORCH_CHECK_VALUE(folder == arguments.model, arguments.model.string(),
                    " is a ready model, and stays as it is. Derive in a copy of its folder, ",
                    folder.string());
  const zoo::FolderLock lock(folder);
  const auto& before = model.rules;
  const auto rules =
      derive_class(before, detail::find_name("class", arguments.parent, before.classes()),
                   arguments.name, parse_values(arguments.changes, before));
  if (const auto kept = zoo::save_rules(arguments.model, rules)) {
    std::cerr << "The earlier rules are kept in " << kept->string() << '\n';
  }
  for (const auto& rule : std::span(rules.rules()).subspan(before.rules().size())) {
    std::cout << to_text(rules, rule) << '\n';
  }
}

}  // namespace boat::cli
