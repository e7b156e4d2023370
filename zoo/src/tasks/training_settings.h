#pragma once

#include <boat/zoo/tasks/settings.h>
#include <boat/zoo/train/trainer.h>

namespace boat::zoo {

/// Adds the settings that every kind of task has.
/// @param has_continuous_parameters Otherwise Adam's settings would have no effect.
inline void add_training_settings(Settings& settings, TrainingOptions& training,
                                  bool has_continuous_parameters = true) {
  settings.add("epochs", training.epochs);
  if (settings.is_changed("epochs")) training.least_steps = 0;  // It is meant exactly.
  settings.add("batch_size", training.batch_size);
  if (!has_continuous_parameters) return;
  settings.add("learning_rate", training.optimizer.learning_rate);
  settings.add("weight_decay", training.optimizer.weight_decay);
  settings.add("cosine_schedule", training.cosine_schedule);
}

}  // namespace boat::zoo
