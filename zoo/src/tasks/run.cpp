#include <boat/zoo/tasks/run.h>

#include <chrono>

#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include "checkpoint.h"
#include "plan.h"
#include "run_folder.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsBetweenCheckpoints = 5;

/// Counts a run's seconds, those before a resume included.
class Stopwatch {
 public:
  void add(double seconds) { earlier_ += seconds; }
  [[nodiscard]] double seconds() const {
    return earlier_ + std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double earlier_ = 0;
};

/// Scores the rules as a reader of the rule file gets them.
TrainedModel finish(const Plan& plan, DnfTask& task, const Stopwatch& stopwatch) {
  auto rules = modules::parse_rules(modules::to_text(task.extract_rules()));
  const auto held_out = task.evaluate(rules);
  Json metrics{{plan.validate ? "validation_accuracy" : "test_accuracy", held_out.accuracy},
               {"accuracy_without_fallback", held_out.accuracy_without_fallback},
               {"exactly_one_fires", held_out.exactly_one_fires},
               {"rules", rules.rules().size()},
               {"conditions", rules.conditions()}};
  if (const auto& truth = task.data().truth; truth && truth->atoms() == rules.atoms()) {
    metrics["formula_recovered"] = equivalent(rules, *truth);
  }
  metrics["seconds"] = stopwatch.seconds();
  return {.architecture = task.architecture(),
          .network = task.network(),
          .rules = std::move(rules),
          .training = plan.to_json(),
          .metrics = std::move(metrics)};
}

/// Returns whether training reached its end. Either way, the checkpoint is up to date.
bool train(Trainer& trainer, Checkpoint& checkpoint, const fs::path& file,
           const Stopwatch& stopwatch, const RunHooks& hooks) {
  const auto save = [&] {
    trainer.optimizer().synchronize();  // A faulty step must not replace a good checkpoint.
    checkpoint.trainer = trainer.state_dict();
    checkpoint.seconds = stopwatch.seconds();
    checkpoint.write(file);
  };
  save();
  while (!trainer.finished()) {
    const auto loss = trainer.step();
    if (hooks.after_step && !hooks.after_step(trainer, loss)) break;
    if (stopwatch.seconds() - checkpoint.seconds >= kSecondsBetweenCheckpoints) save();
  }
  save();
  return trainer.finished();
}

}  // namespace

RunResult run(const Request& request, const RunHooks& hooks) {
  const auto notify = [&](const auto&... parts) {
    if (hooks.notify) hooks.notify(c10::str(parts...));
  };
  Stopwatch stopwatch;
  fs::path folder;
  std::optional<FolderLock> lock;
  std::optional<Checkpoint> earlier;
  if (request.resume) {
    folder = find_run_folder(request);
    lock.emplace(folder);
    earlier = Checkpoint::read(folder / kCheckpointFile);
  }

  const auto plan = !earlier ? Plan::fresh(request) : blaming(folder, [&] {
    return Plan::resumed(request, earlier->plan, earlier->data_folder);
  });
  const auto task = plan.make_task(request.device);
  Trainer trainer(*task, plan.settings.training, plan.seed);
  Checkpoint checkpoint{.plan = plan.to_json(),
                        .data_folder = plan.data.empty() ? "" : fs::absolute(plan.data).string(),
                        .fingerprint = fingerprint(task->data().train)};

  if (earlier) {
    TORCH_CHECK_VALUE(earlier->fingerprint == checkpoint.fingerprint, folder.string(),
                      " was trained on other data than that in ", plan.data.string());
    blaming(folder / kCheckpointFile, [&] { trainer.load_state_dict(earlier->trainer); });
    stopwatch.add(earlier->seconds);
    notify("Resuming ", folder.string(), " at step ", trainer.steps_done(), " of ",
           trainer.steps());
  } else {  // Only now, so that a bad request leaves no folder behind.
    folder = make_run_folder(request);
    lock.emplace(folder);
    check_holds_no_run(folder);
  }
  if (!train(trainer, checkpoint, folder / kCheckpointFile, stopwatch, hooks)) return {folder};

  auto model = finish(plan, *task, stopwatch);
  if (const auto kept = save_model(folder, model)) {
    notify("The folder's earlier rules are kept in ", kept->string());
  }
  return {folder, std::move(model), task->data().truth, task->describe_concepts()};
}

}  // namespace boat::zoo
