#pragma once

#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {

/// A classifier's recipe as the user has changed it.
struct ClassifierSettings : ClassifierRecipe {
  /// Adds each setting that has an effect on this model.
  ClassifierSettings(const ClassifierRecipe& recipe, Setup& setup);

  std::string backbone;      ///< Its safetensors file or folder. If empty, it is downloaded.
  std::string encoder_from;  ///< A model folder; see ClassifierTask::reuse_encoder().

  std::string require;  ///< A DIMACS file that the rules are proved to obey.

 private:
  void add_encoder(Settings& settings);
  void add_rules(Settings& settings);
  void add_flip_rule(Settings& settings);
};

}  // namespace boat::zoo
