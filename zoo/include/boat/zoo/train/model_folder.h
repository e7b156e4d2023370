#pragma once

#include <filesystem>
#include <optional>

#include <boat/zoo/train/trained_model.h>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

// The files of a model folder; docs/formats.md describes them.
inline constexpr const char* kRulesFile = "rules.txt";              ///< The rules that predict.
inline constexpr const char* kWeightsFile = "weights.safetensors";  ///< Parameters and buffers.
inline constexpr const char* kModelFile = "model.json";      ///< The architecture and settings.
inline constexpr const char* kMetricsFile = "metrics.json";  ///< The scores.
inline constexpr const char* kReportFile = "report.html";    ///< The report.
inline constexpr const char* kCheckpointFile = "checkpoint.safetensors";  ///< To resume from.
inline constexpr const char* kAboutFile = "about.json";  ///< A ready model's command and credit.

/// Writes the model's files into `folder`, each in one step.
///
/// Rules already there may have been edited, so if they differ they are kept under another name.
/// @return That name, if so.
std::optional<std::filesystem::path> save_model(const std::filesystem::path& folder,
                                                const TrainedModel& model);

/// Replaces only the rules. If the earlier ones differ, it keeps them under the name that it
/// returns.
std::optional<std::filesystem::path> save_rules(const std::filesystem::path& folder,
                                                const modules::RuleSet& rules);

/// Loads a model onto the CPU, in evaluation mode. It runs no code from the folder.
/// @param name_or_folder A model folder, or the name of one of the ready_models().
/// @throws c10::ValueError With the name of a file that is missing, damaged or does not fit, or of
///   an encoder that is not registered.
TrainedModel load_model(const std::filesystem::path& name_or_folder);

/// @}
}  // namespace boat::zoo
