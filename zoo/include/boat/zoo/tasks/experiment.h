#pragma once

#include <boat/zoo/data/dataset.h>
#include <boat/zoo/data/download.h>
#include <boat/zoo/tasks/run.h>
#include <boat/zoo/tasks/settings.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// Whose settings to use.
enum class Recipe : std::uint8_t {
  Default,  ///< The best settings that we know.
  Paper,    ///< The settings that the method's authors published.
};

/// A Request with every choice made, from which a benchmark plans its Experiment. It outlives the
/// experiment.
struct Setup {
  std::string benchmark;            ///< The benchmark's name.
  Recipe recipe = Recipe::Default;  ///< Whose settings to start from.
  Method method = Method::Boat;     ///< How bits are trained.
  std::uint32_t seed = 1;           ///< Decides all that is random.
  bool validate = false;            ///< Hold out training data, and leave the test data alone.
  bool is_scoring = false;          ///< Whether a stored model is scored, and nothing is trained.
  at::Device device = at::kCPU;     ///< Where to train.
  Settings settings = Settings();   ///< The user's changes; the benchmark adds its own to these.
  RunHooks hooks = {};              ///< Where to report progress.
  std::filesystem::path data = {};  ///< The user's files, or empty.
  std::function<RemoteFolder()> official = nullptr;  ///< Says where the data is published.

  /// Returns the user's files or, failing those, the official ones, which it downloads.
  [[nodiscard]] std::filesystem::path data_folder() const;

  /// Downloads some files, tells the hooks how far it is, and returns their folder.
  [[nodiscard]] std::filesystem::path fetch(const RemoteFolder& remote) const;

  /// Tells the user something, if a hook listens.
  void notify(const std::string& message) const;
};

/// Measures a model now and then during training, for the report's curves.
struct Probe {
  /// Returns `training_accuracy`, `held_out_accuracy` and any further numbers. It must draw no
  /// random numbers, so that measuring does not change the run.
  std::function<Json()> measure;
  /// The rows that it runs the model on, as a share of the training set. A costlier probe is called
  /// less often.
  double epochs = 0;
};

/// What run() and evaluate() need of one kind of task. classifier_experiment() and
/// constraint_experiment() make the two kinds that the zoo has; derive from it for another.
class Experiment {
 public:
  Experiment() = default;
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  virtual ~Experiment() = default;

  /// Returns the optimizer's settings and the schedule.
  [[nodiscard]] virtual const TrainingOptions& training() const = 0;

  /// Gets the data and builds the model. It is called once, before the four functions below.
  virtual Task& prepare() = 0;

  /// Returns a hash of the training data, so that a run cannot resume on other data.
  [[nodiscard]] virtual std::string fingerprint() const = 0;

  /// Returns what measures the model during training.
  virtual Probe probe() = 0;

  /// Returns the trained model, with its metrics and any `problems` among them.
  /// @param training The record of the run, for TrainedModel::training.
  virtual RunResult finish(const Json& training) = 0;

  /// Returns the text of `report.html` for that result.
  [[nodiscard]] virtual std::string report(const RunResult& result) const = 0;

  /// Returns a stored model's metrics on the held-out data. prepare() has not been called.
  virtual Json evaluate(TrainedModel model) = 0;
};

/// Returns a hash of some tensors' shape and whole numbers, for Experiment::fingerprint().
std::string fingerprint(const Examples& examples);

/// @}
}  // namespace boat::zoo
