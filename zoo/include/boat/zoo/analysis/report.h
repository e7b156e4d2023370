#pragma once

#include <string>

#include <boat/zoo/data/dataset.h>
#include <boat/zoo/train/trained_model.h>

namespace boat::zoo {
/// @addtogroup zoo_analysis
/// @{

/// Returns a page about a run that needs no other file, and has no scripts.
/// @param held_out Examples whose labels index the model's classes.
/// @param readout The model's, of those examples.
/// @param history Objects with `step`, `loss`, `training_accuracy`, `held_out_accuracy`, `flips`
///   and `temperature`.
std::string html_report(const TrainedModel& model, const Examples& held_out, const Readout& readout,
                        const Json& history);

/// Returns such a page for a model without concepts: its metrics, curves and settings.
/// @param history Objects with `step`, `loss`, `training_accuracy`, `held_out_accuracy` and
/// `violations`.
/// @param sections Further HTML, which goes below the curves.
std::string html_report(const Json& training, const Json& metrics, const Json& history,
                        const std::string& sections = "");

/// Returns a share as text, such as `99.50%`.
std::string percent(double share);

/// A concept that is true where `x * for_x + y * for_y + offset > 0`.
struct DecisionLine {
  double for_x = 0;   ///< The first input's weight.
  double for_y = 0;   ///< The second input's weight.
  double offset = 0;  ///< The bias.
};

/// Returns each concept's line if the encoder is linear in two inputs, and otherwise none.
std::vector<DecisionLine> decision_lines(const TrainedModel& model);

/// @}
}  // namespace boat::zoo
