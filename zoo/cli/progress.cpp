#include "progress.h"

#include <fmt/format.h>
#include <unistd.h>
#include <indicators/progress_bar.hpp>

#include <iostream>

namespace boat::cli {
namespace {

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

Progress::Progress() = default;

Progress::~Progress() { end_bar(); }

void Progress::end_bar() {
  if (bar_ && !bar_->is_completed()) std::cerr << '\n';
  bar_.reset();
}

bool Progress::is_due(const std::string& work, std::int64_t done, std::int64_t total) {
  const auto now = Clock::now();
  if (work != work_ || done < done_at_start_) {
    end_bar();
    work_ = work;
    done_at_start_ = done;
    start_ = shown_ = now;
  }
  return done == total || now - shown_ >= std::chrono::milliseconds(on_terminal() ? 200 : 10'000);
}

void Progress::show(const std::string& text, std::int64_t done, std::int64_t total) {
  shown_ = Clock::now();
  const double pace = std::chrono::duration<double>(shown_ - start_).count() /
                      static_cast<double>(std::max<std::int64_t>(done - done_at_start_, 1));
  const auto left = std::lround(pace * static_cast<double>(total - done));
  const auto line = fmt::format("{}  {}:{:02} left", text, left / 60, left % 60);
  if (!on_terminal()) {
    std::cerr << line << '\n';
    return;
  }
  namespace option = indicators::option;
  if (!bar_) {
    bar_ =
        std::make_unique<indicators::ProgressBar>(option::BarWidth(16), option::Stream(std::cerr));
  }
  bar_->set_option(option::PostfixText(line));
  bar_->set_progress(100 * done / total);
}

zoo::RunHooks Progress::hooks() {
  const auto notify = [this](const std::string& message) {
    end_bar();
    std::cerr << message << '\n';
  };
  const auto preparing = [this](const std::string& work, std::int64_t done, std::int64_t total) {
    if (!is_due(work, done, total)) return;
    show(fmt::format("{}  {}%", work, 100 * done / total), done, total);
  };
  return {.notify = notify, .preparing = preparing};
}

void Progress::update(zoo::Trainer& trainer, const at::Tensor& loss) {
  loss_sum_ = steps_in_sum_++ == 0 ? loss : loss_sum_ + loss;
  if (!is_due("training", trainer.steps_done(), trainer.steps())) return;
  const auto statistics = trainer.optimizer().statistics();
  show(fmt::format("epoch {}/{}  loss {:.4f}{}",
                   (trainer.steps_done() - 1) / trainer.steps_per_epoch() + 1, trainer.epochs(),
                   loss_sum_.item<double>() / static_cast<double>(steps_in_sum_),
                   statistics.bits > 0 ? fmt::format("  flips {}", statistics.total_flips) : ""),
       trainer.steps_done(), trainer.steps());
  steps_in_sum_ = 0;
}

}  // namespace boat::cli
