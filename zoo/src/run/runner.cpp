#include "runner.h"

#include <boat/zoo/train/errors.h>
#include "plan.h"
#include "run_folder.h"

namespace boat::zoo {
namespace {

constexpr double kSecondsBetweenCheckpoints = 5;

}  // namespace

Runner::Runner(Request request, RunHooks hooks)
    : request_(std::move(request)), hooks_(std::move(hooks)) {
  if (request_.resume) {
    folder_ = find_run_folder(request_);
    lock_.emplace(folder_);
    earlier_ = Checkpoint::read(folder_ / kCheckpointFile);
    request_ = with_file_context(
        folder_, [&] { return resumed_request(request_, earlier_->plan, earlier_->data_folder); });
  } else if (!request_.out.empty()) {
    check_holds_no_run(request_.out);  // Before any download, and again under the lock.
  }
}

double Runner::seconds() const {
  return (earlier_ ? earlier_->seconds : 0) +
         std::chrono::duration<double>(Clock::now() - start_).count();
}

void Runner::open(Trainer& trainer, const std::string& fingerprint) {
  if (!earlier_) {
    folder_ = make_run_folder(request_);
    lock_.emplace(folder_);
    check_holds_no_run(folder_);
    return;
  }
  TORCH_CHECK_VALUE(earlier_->fingerprint == fingerprint, folder_.string(),
                    " was trained on other data than that in ", request_.data.string());
  with_file_context(folder_ / kCheckpointFile, [&] { trainer.load_state_dict(earlier_->trainer); });
  if (!hooks_.notify) return;
  hooks_.notify(c10::str("Resuming ", folder_.string(), " at step ", trainer.steps_done(), " of ",
                         trainer.steps()));
}

bool Runner::train(Trainer& trainer, History& history, const Json& plan,
                   const std::string& fingerprint) {
  open(trainer, fingerprint);
  history.start();
  const auto& data = request_.data;
  Checkpoint checkpoint{.plan = plan,
                        .data_folder = data.empty() ? "" : std::filesystem::absolute(data).string(),
                        .fingerprint = fingerprint};
  const auto save = [&] {
    trainer.optimizer().synchronize();  // A faulty step must not replace a good checkpoint.
    checkpoint.trainer = trainer.state_dict();
    checkpoint.history = history.points();
    checkpoint.seconds = seconds();
    checkpoint.write(folder_ / kCheckpointFile);
  };
  if (hooks_.before_training) hooks_.before_training();
  save();
  while (!trainer.finished()) {
    const double before = seconds();
    const auto loss = trainer.step();
    history.record(loss, seconds() - before);
    if (hooks_.after_step && !hooks_.after_step(trainer, loss)) break;
    if (seconds() - checkpoint.seconds >= kSecondsBetweenCheckpoints) save();
  }
  save();
  return trainer.finished();
}

}  // namespace boat::zoo
