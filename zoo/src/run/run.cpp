#include <boat/zoo/tasks/run.h>

#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/train/files.h>
#include "plan.h"
#include "runner.h"

namespace boat::zoo {

RunResult run(const Request& request, const RunHooks& hooks) {
  Runner runner(request, hooks);
  Plan plan(runner.request(), hooks);
  auto& experiment = *plan.experiment;
  Trainer trainer(experiment.prepare(), experiment.training(), plan.setup.seed);
  plan.setup.settings.update("epochs", trainer.epochs());  // The record is of what is done.
  History history(trainer, experiment.probe(), plan.measure_every, runner.earlier_history());
  if (!runner.train(trainer, history, plan.to_json(), experiment.fingerprint()))
    return {runner.folder()};

  auto result = experiment.finish(plan.to_json());
  result.folder = runner.folder();
  result.history = history.points();
  auto& metrics = result.model.value().metrics;
  metrics.emplace("problems", Json::array());
  if (const auto about_flips = history.diagnose_flips())
    metrics["problems"].push_back(*about_flips);
  metrics["seconds"] = runner.seconds();
  if (const auto kept = save_model(result.folder, *result.model))
    plan.setup.notify("The folder's earlier rules are kept in " + kept->string());
  write_file(result.folder / kReportFile, experiment.report(result));
  for (const auto& problem : metrics.at("problems"))
    plan.setup.notify("Warning: " + problem.get<std::string>());
  return result;
}

Json evaluate(TrainedModel model, const std::filesystem::path& data, const RunHooks& hooks) {
  TORCH_CHECK_VALUE(model.training.contains("benchmark"),
                    "the model does not say on which benchmark it was trained");
  const Plan plan(resumed_request({.benchmark = model.training.at("benchmark"), .data = data},
                                  model.training, ""),
                  hooks, /*is_scoring=*/true);
  return plan.experiment->evaluate(std::move(model));
}

}  // namespace boat::zoo
