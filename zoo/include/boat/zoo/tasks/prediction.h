#pragma once

#include <boat/zoo/tasks/benchmark.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// Returns a model's answer to each input in some files, with its reasons. This is `boat zoo
/// predict`. The files are images, concept tables, features, or whatever the model's
/// Benchmark::predict reads.
/// @param corrections Concepts that are taken to be true, or if negated false, whatever the encoder
/// sees.
/// @throws c10::ValueError For a file that the model cannot take, or concepts that cannot be
/// corrected.
std::vector<Prediction> predict_files(const TrainedModel& model,
                                      const std::vector<std::filesystem::path>& files,
                                      const std::vector<modules::Literal>& corrections = {});

/// @}
}  // namespace boat::zoo
