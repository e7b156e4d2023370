#pragma once

#include <cstdint>

#include <boat/optimizer.h>
#include <boat/zoo/train/task.h>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

/// Settings of a Trainer.
struct TrainingOptions {
  std::int64_t epochs = 1;  ///< Passes over the examples.
  /// The examples are split evenly into batches of at least this size, so none is left over.
  std::int64_t batch_size = 128;
  /// Warm the learning rate up over 3% of training, then lower it to zero along a cosine. Otherwise
  /// it is constant. Bop's steps do not follow it.
  bool cosine_schedule = false;
  OptimizerOptions optimizer = {};  ///< The learning rates and the flip rule's settings.
  /// Add epochs until there are this many steps: bits take steps to settle, however few the rows.
  std::int64_t least_steps = 0;
};

/// Trains a Task one batch at a time, and owns all that an exact resume needs.
///
/// @snippet reuse_zoo_model.cpp train
class Trainer {
 public:
  /// Makes the optimizer for the task's model.
  /// @param task Must outlive the trainer.
  /// @param seed Decides each epoch's order.
  /// @throws c10::ValueError If an option is out of range.
  Trainer(Task& task, const TrainingOptions& options, std::uint32_t seed);

  /// Trains on the next batch, and returns its loss without waiting for a GPU.
  at::Tensor step();

  /// Returns the steps taken, those before a resume included.
  [[nodiscard]] std::int64_t steps_done() const { return steps_done_; }
  /// Returns the batches in one pass.
  [[nodiscard]] std::int64_t steps_per_epoch() const { return steps_per_epoch_; }
  /// Returns the passes, with any that TrainingOptions::least_steps adds.
  [[nodiscard]] std::int64_t epochs() const { return options_.epochs; }
  /// Returns the steps of the whole run.
  [[nodiscard]] std::int64_t steps() const { return options_.epochs * steps_per_epoch_; }
  /// Returns whether all are taken.
  [[nodiscard]] bool finished() const { return steps_done_ >= steps(); }
  /// Returns the optimizer, for its statistics or options.
  [[nodiscard]] Optimizer& optimizer() { return optimizer_; }

  /// Returns the model, the optimizer, the generators and the position in training.
  [[nodiscard]] StateDict state_dict() const;
  /// Restores those. Throws a c10::ValueError if they do not fit.
  void load_state_dict(const StateDict& state);

 private:
  at::Tensor next_batch();

  Task* task_;
  TrainingOptions options_;
  std::uint32_t seed_;
  Optimizer optimizer_;
  at::Device device_;
  std::int64_t steps_per_epoch_ = 0;
  std::int64_t steps_done_ = 0;
  at::Tensor order_;  ///< This epoch's shuffle.
};

/// @}
}  // namespace boat::zoo
