#pragma once

#include <boat/zoo/data/dataset.h>
#include <boat/zoo/train/trained_model.h>

namespace boat::zoo {

/// Returns the report's table of rules: each with its coverage, its precision, and some of the
/// held-out examples that it decides, rightly and wrongly.
/// @param concepts Those of the held-out examples, [rows, concepts].
std::string rules_html(const TrainedModel& model, const Examples& held_out,
                       const at::Tensor& concepts);

}  // namespace boat::zoo
