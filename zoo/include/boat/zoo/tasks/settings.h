#pragma once

#include <optional>

#include <boat/zoo/data/generators.h>
#include <boat/zoo/tasks/dnf_task.h>
#include <boat/zoo/train/json.h>
#include <boat/zoo/train/trainer.h>

namespace boat::zoo {

/// All that a recipe decides.
struct Settings {
  std::optional<SyntheticOptions> synthetic = {};
  Architecture architecture = {};
  DnfTaskOptions task = {};
  TrainingOptions training = {};

  /// Returns the settings that apply, as one flat object.
  [[nodiscard]] Json to_json() const;

  /// Sets those that a flat object names.
  /// @throws c10::ValueError For an unknown name or a value of the wrong type.
  void update(const Json& changes);
};

}  // namespace boat::zoo
