#include "history.h"

#include <ATen/ATen.h>

#include <boat/diagnosis.h>
#include <boat/zoo/detail/check_range.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kMostPoints = 100;
constexpr double kRowsTrainedForEachMeasured = 10;

}  // namespace

History::History(Trainer& trainer, Probe probe, std::int64_t every, Json points)
    : trainer_(&trainer), probe_(std::move(probe)), every_(every), points_(std::move(points)) {
  check_range("measure_every", every, 0, 1'000'000'000);
  if (!points_.empty()) seconds_ = points_.back().at("seconds");
  if (every > 0) return;
  const auto affordable =
      kRowsTrainedForEachMeasured * probe_.epochs * static_cast<double>(trainer.steps_per_epoch());
  every_ = std::max<std::int64_t>(
      {1, trainer.steps() / kMostPoints, static_cast<std::int64_t>(affordable)});
}

void History::record(const at::Tensor& loss, double seconds) {
  loss_sum_ = loss_sum_.defined() ? loss_sum_ + loss : loss;
  seconds_ += seconds;
  if (trainer_->steps_done() % every_ != 0 && !trainer_->finished()) return;

  const auto now = trainer_->optimizer().statistics();
  const auto steps = static_cast<double>(now.steps - last_.steps);
  points_.push_back({{"step", trainer_->steps_done()},
                     {"seconds", seconds_},
                     {"loss", loss_sum_.item<double>() / steps},
                     {"flips", static_cast<double>(now.total_flips - last_.total_flips) / steps},
                     {"total_flips", now.total_flips},
                     {"temperature", now.mean_temperature}});
  points_.back().update(probe_.measure());
  last_ = now;
  loss_sum_.reset();
}

std::optional<std::string> History::diagnose_flips() const {
  const auto now = trainer_->optimizer().statistics();
  Statistics earlier;
  for (const auto& point : points_) {
    if (point.at("step") > now.steps * 9 / 10) break;
    earlier = {.steps = point.at("step"), .total_flips = point.at("total_flips")};
  }
  return boat::diagnose_flips(earlier, now);
}

}  // namespace boat::zoo
