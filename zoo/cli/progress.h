#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <boat/zoo/tasks/run.h>

namespace indicators {
class ProgressBar;
}

namespace boat::cli {

/// Shows long work on standard error: as a bar on a terminal, and otherwise as a line now and then.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Returns hooks that show messages and the work before training. They must not outlive this.
  zoo::RunHooks hooks();

  void update(zoo::Trainer& trainer, const at::Tensor& loss);

 private:
  using Clock = std::chrono::steady_clock;

  /// Returns whether it is time to show how far some work is, and notes when new work starts.
  bool is_due(const std::string& work, std::int64_t done, std::int64_t total);
  void show(const std::string& text, std::int64_t done, std::int64_t total);
  void end_bar();

  std::unique_ptr<indicators::ProgressBar> bar_;  ///< Null unless there is a terminal.
  std::string work_;
  std::int64_t done_at_start_ = 0;
  Clock::time_point start_;
  Clock::time_point shown_;
  std::int64_t steps_in_sum_ = 0;
  at::Tensor loss_sum_;  ///< Since it was last shown; it stays on the device until then.
};

}  // namespace boat::cli
