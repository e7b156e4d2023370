#include "progress.h"

#include <fmt/format.h>
#include <unistd.h>
#include <indicators/progress_bar.hpp>

#include <iostream>

namespace boat::cli {

Progress::Progress() {
  if (isatty(STDERR_FILENO) == 0) return;
  namespace option = indicators::option;
  bar_ = std::make_unique<indicators::ProgressBar>(option::BarWidth(16), option::Stream(std::cerr));
}

Progress::~Progress() {
  if (bar_ && steps_ > 0 && !bar_->is_completed()) std::cerr << '\n';
}

void Progress::update(zoo::Trainer& trainer, const at::Tensor& loss) {
  const auto now = Clock::now();
  if (steps_++ == 0) start_ = shown_ = now;
  loss_sum_ = steps_in_sum_++ == 0 ? loss : loss_sum_ + loss;
  const auto interval = std::chrono::milliseconds(bar_ ? 200 : 10'000);
  if (now - shown_ < interval && !trainer.finished()) return;

  const auto per_step = (now - start_) / steps_;
  const auto left = std::chrono::duration_cast<std::chrono::seconds>(
                        per_step * (trainer.steps() - trainer.steps_done()))
                        .count();
  const auto text = fmt::format("epoch {}/{}  loss {:.4f}  flips {}  {}:{:02} left",
                                (trainer.steps_done() - 1) / trainer.steps_per_epoch() + 1,
                                trainer.steps() / trainer.steps_per_epoch(),
                                loss_sum_.item<double>() / static_cast<double>(steps_in_sum_),
                                trainer.optimizer().statistics().total_flips, left / 60, left % 60);
  if (bar_) {
    bar_->set_option(indicators::option::PostfixText(text));
    bar_->set_progress(100 * trainer.steps_done() / trainer.steps());
  } else {
    std::cerr << text << '\n';
  }
  shown_ = now;
  steps_in_sum_ = 0;
}

}  // namespace boat::cli
