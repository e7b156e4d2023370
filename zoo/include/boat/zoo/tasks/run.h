#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <boat/zoo/train/model_folder.h>
#include <boat/zoo/train/trainer.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// What to train. A choice left empty takes its default or, on a resume, the first run's value.
struct Request {
  std::string benchmark;                   ///< A name from `boat zoo list`.
  std::optional<std::string> recipe = {};  ///< Whose settings to use: default or paper.
  std::optional<std::string> method = {};  ///< boat (the default), ste or real.
  std::optional<std::uint32_t> seed = {};  ///< Decides all that is random; by default 1.
  /// Hold out the last sixth of the training data, and score on that instead of the test data.
  std::optional<bool> validate = {};
  Json settings = Json::object();   ///< Changes to the recipe; see Settings.
  std::filesystem::path data = {};  ///< By default the official files, downloaded to the cache.
  /// The model folder. By default a new `runs/NAME-NUMBER` or, on a resume, the last of those.
  std::filesystem::path out = {};
  at::Device device = at::kCPU;  ///< Where to train.
  bool resume = false;           ///< Go on from the folder's checkpoint. Only `epochs` may change.
};

/// What a run calls as it goes. Each is optional.
struct RunHooks {
  /// Called after each step with its loss. Return false to save a checkpoint and stop.
  std::function<bool(Trainer&, const at::Tensor& loss)> after_step = nullptr;
  /// Receives what a user should be told along the way.
  std::function<void(const std::string&)> notify = nullptr;
  /// Receives how far a download, or other work before training, has come: what, done and total.
  std::function<void(const std::string&, std::int64_t, std::int64_t)> preparing = nullptr;
  /// Called once that work is done, before the first checkpoint.
  std::function<void()> before_training = nullptr;
};

/// What run() gives.
struct RunResult {
  std::filesystem::path folder;                ///< The model folder.
  std::optional<TrainedModel> model = {};      ///< Empty if a hook stopped the run.
  std::optional<modules::RuleSet> truth = {};  ///< The rules behind generated data.
  std::vector<std::string> concepts = {};      ///< What each concept means, where that can be said.
  Json history = Json::array();  ///< The points of the report's curves; see docs/formats.md.
};

/// Trains any registered benchmark into a model folder, with a checkpoint every few seconds. Then
/// it scores the model, by its printed rules if it has any, and writes the report.
/// @throws c10::ValueError For a bad request or data file, or a folder that holds another run.
///
/// @snippet reuse_zoo_model.cpp load
RunResult run(const Request& request, const RunHooks& hooks = {});

/// @}
}  // namespace boat::zoo
