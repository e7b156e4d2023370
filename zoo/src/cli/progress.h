#pragma once

#include <chrono>
#include <memory>

#include <boat/zoo/train/trainer.h>

namespace indicators {
class ProgressBar;
}

namespace boat::cli {

/// Shows training on standard error: as a bar on a terminal, and otherwise as a line now and then.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(zoo::Trainer& trainer, const at::Tensor& loss);

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<indicators::ProgressBar> bar_;  ///< Null unless there is a terminal.
  Clock::time_point start_;
  Clock::time_point shown_;
  std::int64_t steps_ = 0;  ///< Since the start.
  std::int64_t steps_in_sum_ = 0;
  at::Tensor loss_sum_;  ///< Since it was last shown; it stays on the device until then.
};

}  // namespace boat::cli
