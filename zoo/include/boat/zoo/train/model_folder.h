#pragma once

#include <filesystem>
#include <optional>

#include <boat/zoo/models/architecture.h>
#include <boat/zoo/train/json.h>

namespace boat::zoo {

/// The files of a model folder; docs/formats.md describes them.
inline constexpr const char* kRulesFile = "rules.txt";
inline constexpr const char* kWeightsFile = "weights.safetensors";
inline constexpr const char* kModelFile = "model.json";
inline constexpr const char* kMetricsFile = "metrics.json";
inline constexpr const char* kCheckpointFile = "checkpoint.safetensors";

struct TrainedModel {
  Architecture architecture;
  NeuralDnf network;
  modules::RuleSet rules;  ///< These, not the network's DNF layer, make the predictions.
  Json training;           ///< How it was trained: benchmark, recipe, seed and settings.
  Json metrics;

  /// Returns an index into `rules.classes()` for each input of a batch. Images are floats in [0,
  /// 1].
  std::vector<std::int64_t> predict(const at::Tensor& inputs);
};

/// Writes the model's files into `folder`, each in one step.
///
/// Rules already there may have been edited, so if they differ they are kept under another name.
/// @return That name, if so.
std::optional<std::filesystem::path> save_model(const std::filesystem::path& folder,
                                                const TrainedModel& model);

/// Loads a model onto the CPU, in evaluation mode. It runs no code from the folder.
/// @throws c10::ValueError With the name of a file that is missing, damaged or does not fit.
TrainedModel load_model(const std::filesystem::path& folder);

}  // namespace boat::zoo
