#pragma once

#include <chrono>

#include <boat/zoo/tasks/run.h>
#include <boat/zoo/train/files.h>
#include "checkpoint.h"
#include "history.h"

namespace boat::zoo {

/// Takes the steps of a run, and keeps its folder, its checkpoints and its clock.
class Runner {
 public:
  /// On a resume, locks the folder and reads its checkpoint. A new run gets its folder only in
  /// train(), so that a bad request leaves none behind.
  Runner(Request request, RunHooks hooks);

  /// Returns the request with, on a resume, its gaps filled from the first run.
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] Json earlier_history() const {
    return earlier_ ? earlier_->history : Json::array();
  }

  /// Counts those before a resume too.
  [[nodiscard]] double seconds() const;

  /// Returns whether training reached its end. Either way, the checkpoint is up to date.
  /// @param plan What a resume starts from; see resumed_request().
  /// @param fingerprint Of the training data.
  bool train(Trainer& trainer, History& history, const Json& plan, const std::string& fingerprint);

 private:
  using Clock = std::chrono::steady_clock;

  void open(Trainer& trainer, const std::string& fingerprint);

  Clock::time_point start_ = Clock::now();
  Request request_;
  RunHooks hooks_;
  std::filesystem::path folder_;
  std::optional<FolderLock> lock_;
  std::optional<Checkpoint> earlier_;
};

}  // namespace boat::zoo
