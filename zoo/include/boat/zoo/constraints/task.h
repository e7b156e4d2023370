#pragma once

#include <boat/modules/cnf_loss.h>
#include <boat/zoo/tasks/benchmark.h>

/// @file
/// What a benchmark needs to teach a network from a formula.

namespace boat::zoo {
/// @addtogroup zoo_constraints
/// @{

/// How to build and train such a network. docs/constraint-tasks.md names the settings that change
/// it.
struct ConstraintRecipe {
  /// A registered encoder. Here `lenet` is the encoder `classic-lenet`, as in CL-STE's paper.
  std::string network;
  std::int64_t width = 0;         ///< The network's channels or hidden units.
  std::int64_t depth = 1;         ///< The network's hidden layers or rounds.
  TrainingOptions training = {};  ///< The optimizer and the schedule.
  /// The loss's options, apart from the task's number of choices.
  modules::CnfLossOptions loss = {};
};

/// A network, a formula, and the data on which the one learns the other.
class ConstraintTask : public Task {
 public:
  torch::nn::Module& model() override { return *model_.headless; }
  /// Returns the model as it stands. It shares the network that is being trained.
  [[nodiscard]] const TrainedModel& trained() const { return model_; }
  /// Returns the loss's options, with the bound that it has chosen.
  [[nodiscard]] const modules::CnfLossOptions& loss_options() const { return loss_->options(); }

  /// Returns a hash of the training data.
  [[nodiscard]] virtual std::string fingerprint() const = 0;

  /// Returns what measures the model during training. Its points should also have `violations`.
  [[nodiscard]] virtual Probe probe() const = 0;

  /// Returns the held-out metrics: `label_accuracy`, the task's own, and any `problems`.
  [[nodiscard]] virtual Json score() const = 0;

  /// Returns HTML to add to the report on a model with these metrics.
  [[nodiscard]] virtual std::string report_section(const Json& /*metrics*/) const { return ""; }

 protected:
  /// The network's inputs and outputs.
  struct Shape {
    std::vector<std::int64_t> inputs;       ///< Of one input, without the batch.
    std::int64_t outputs = 0;               ///< The logits for each input.
    std::int64_t choices = 1;               ///< The logits in each softmax, or 1 for sigmoids.
    std::vector<std::string> classes = {};  ///< The logits' names, if an input has one class.
  };

  /// Builds the network, and then seeds LibTorch's generator anew, so that the data drawn next
  /// does not depend on the network's size.
  ConstraintTask(const Setup& setup, const ConstraintRecipe& recipe, modules::Cnf cnf,
                 const Shape& shape);

  /// Returns how many clauses each sample breaks, on the CPU, as floats.
  [[nodiscard]] at::Tensor violations(const at::Tensor& logits,
                                      const modules::Evidence& evidence) const;

  const Setup* setup_;      ///< The run's seed, device and data.
  modules::CnfLoss loss_;   ///< The formula's loss.
  TrainedModel model_;      ///< The model, whose network is TrainedModel::headless.
  TrainedModel untrained_;  ///< A copy from before training, as a control.
};

/// Makes a task from the recipe as the user has changed it.
using MakeConstraintTask = std::function<std::unique_ptr<ConstraintTask>(const ConstraintRecipe&)>;

/// Adds the recipe's settings to the setup's, and returns the experiment that trains it. The user
/// may choose any network that takes the same kind of input as the recipe's.
/// @param make_task Is called later, and gets the data.
std::unique_ptr<Experiment> constraint_experiment(Setup& setup, const ConstraintRecipe& recipe,
                                                  MakeConstraintTask make_task);

/// Returns the line that gives the mean number of clauses that a held-out example breaks.
Metric violations_metric();

/// Returns the mean of a tensor's elements, which may be Boolean.
double mean_of(const at::Tensor& values);

/// @}
}  // namespace boat::zoo
