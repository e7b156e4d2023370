#pragma once

#include <optional>

#include <boat/zoo/tasks/experiment.h>

namespace boat::zoo {

/// Measures a run now and then, for its curves.
class History {
 public:
  /// @param every The steps between points. At 0, there are up to 100 points, and few enough to
  ///   cost about a twentieth of the time.
  /// @param points Those from before a resume.
  History(Trainer& trainer, Probe probe, std::int64_t every, Json points);

  /// Call it before the first step, once the trainer has any earlier state.
  void start() { last_ = trainer_->optimizer().statistics(); }

  /// Call it after each step, with the step's loss and duration.
  void record(const at::Tensor& loss, double seconds);

  [[nodiscard]] const Json& points() const { return points_; }

  /// Returns boat::diagnose_flips() of the last tenth of training.
  [[nodiscard]] std::optional<std::string> diagnose_flips() const;

 private:
  Trainer* trainer_;
  Probe probe_;
  std::int64_t every_;
  Json points_;
  Statistics last_;      ///< At the last point.
  at::Tensor loss_sum_;  ///< Since then.
  double seconds_ = 0;   ///< In steps, so without measuring and saving.
};

}  // namespace boat::zoo
