#pragma once

#include <memory>

#include <boat/zoo/analysis/report.h>
#include <boat/zoo/tasks/experiment.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// An option of `boat zoo train` that is short for `--set SETTING=VALUE`.
struct Flag {
  /// What follows the flag.
  enum class Kind : std::uint8_t {
    Integer,  ///< A whole number.
    Number,   ///< Any number.
    Text,     ///< A word.
    Path,     ///< A file or folder, which is stored as an absolute path.
    Switch,   ///< Nothing: the flag sets it to true.
  };

  std::string setting;  ///< The setting's name. The flag has hyphens for the underscores.
  Kind kind;            ///< What follows the flag.
  std::string help;     ///< One line for `--help`.
};

/// A line among the scores that the command prints.
struct Metric {
  std::string key;    ///< In the model's metrics. Without it there is no line.
  std::string label;  ///< What starts the line.
  /// Returns the rest of the line from all the metrics, or nothing to leave the line out. By
  /// default the metric is a share, and is printed in percent.
  std::function<std::string(const Json& metrics)> text = nullptr;
};

/// What a model makes of one input.
struct Prediction {
  Json json;         ///< For programs. It has at least `input`.
  std::string text;  ///< The answer as lines for people.
};

/// A data set with its recipes. One file defines it, and registers it with register_benchmark().
///
/// @snippet own_benchmark.cpp benchmark
struct Benchmark {
  std::string name;          ///< What users call it, as in Request::benchmark.
  std::string summary;       ///< One line for `boat zoo list`.
  bool reads_files = false;  ///< Whether it takes Request::data. Otherwise it generates its data.
  bool files_are_optional = false;  ///< Whether it can do without them, though none are published.
  /// Says where the files are published, if they are.
  std::function<RemoteFolder()> official = nullptr;
  std::vector<Recipe> recipes = {Recipe::Default, Recipe::Paper};  ///< The recipes that it offers.
  std::vector<Flag> flags = {};                                    ///< For its most used settings.
  std::vector<Metric> metrics = {};  ///< The scores to print, in order.
  /// Adds its settings to the setup's, and returns the experiment. It should read no data yet, so
  /// that a mistyped setting is refused at once.
  std::function<std::unique_ptr<Experiment>(Setup&)> plan = nullptr;
  /// Answers for each input in a file. It is needed only if inputs are neither images nor concepts.
  std::function<std::vector<Prediction>(const TrainedModel&, const std::filesystem::path&)>
      predict = nullptr;

  /// Returns whether Request::data is required.
  [[nodiscard]] bool needs_data() const { return reads_files && !files_are_optional && !official; }

  /// Returns a line for each of #metrics that `scores` holds, after one for a validation accuracy.
  [[nodiscard]] std::string describe(const Json& scores) const;
};

/// Makes a benchmark known to run() and evaluate(). Returns true, so that a constant at the top
/// level of a file can call it before `main`.
/// @throws c10::ValueError If its name is taken, or it has no plan.
bool register_benchmark(Benchmark benchmark);

/// Lists the registered benchmarks, sorted by name.
std::vector<Benchmark> benchmarks();

/// Returns the registered benchmark of this name.
/// @throws c10::ValueError If there is none.
const Benchmark& find_benchmark(const std::string& name);

/// Returns a recipe's name: `default` or `paper`.
std::string recipe_name(Recipe recipe);

/// @}
}  // namespace boat::zoo
