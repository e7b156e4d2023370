#pragma once

#include <functional>

#include <boat/zoo/data/dataset.h>
#include <boat/zoo/train/task.h>
#include <boat/zoo/train/trained_model.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// What a head trains on where the concepts are annotated (Koh et al., 2020).
enum class Bottleneck : std::uint8_t {
  Independent,  ///< The true concepts.
  Sequential,   ///< The predicted concepts, with their mistakes.
  Joint,        ///< The predicted concepts, and the head's loss trains the encoder as well.
};

/// Settings of a ClassifierTask. A baseline ignores those that concern rules.
struct DnfTaskOptions {
  double regularization = 1e-4;   ///< The weight of the penalty on long rules.
  double regularize_until = 0.8;  ///< The share of training after which that penalty stops.
  double shift = 0;               ///< The largest random move of an image, in pixels.
  double warp = 0;  ///< The largest random distortion of an image; see random_affine().
  /// The thesis's policy. Otherwise the most precise class wins, and the nearest if none fires.
  bool first_class_wins = false;
  double sharpness = 1;     ///< The final weight of the penalty on outputs between 0 and 1.
  double sharpen_by = 0.6;  ///< The share of training by which #sharpness is reached.
  double ranking = 1;       ///< The weight of the cross-entropy between the classes' outputs.
  bool mirror = false;      ///< For images: also train on their mirror images.
  /// Train convolutions in bfloat16 if the CPU has it. Scores always come from float32.
  bool mixed_precision = false;
  /// The steps between calls of modules::revive(), until the last fifth of training; 0 is never.
  std::int64_t revive_every = 100;
  /// Raise the number of concepts if it is small for the number of classes.
  bool add_concepts = false;
  Bottleneck bottleneck = Bottleneck::Sequential;  ///< Where the concepts are annotated.
  double concept_loss = 1;  ///< The weight of the annotated concepts' mean cross-entropy.
  /// Sum the rules' errors over the batch, as the thesis's algorithm 1 does, in place of averaging
  /// it. Bop then flips sooner, since its threshold is in the units of the gradient.
  bool sum_over_batch = false;
};

/// Receives how many of some items are done, and how many there are.
using CountProgress = std::function<void(std::int64_t, std::int64_t)>;

/// What training a Neural DNF shares with training a baseline: the data and the encoder.
class ClassifierTask : public Task {
 public:
  [[nodiscard]] std::int64_t size() const override { return rows_.size(); }

  /// Returns the model as it stands. It shares the network that is being trained.
  /// @param rows How many training rows decide which class wins when several fire.
  virtual TrainedModel snapshot(std::int64_t rows) = 0;

  /// Gives the `resnet18` encoder its backbone's weights.
  void load_backbone(const StateDict& weights);

  /// Takes another model's encoder and freezes it, so that both heads see the same concepts.
  /// @throws c10::ValueError If it has another shape.
  void reuse_encoder(const TrainedModel& other);

  /// Runs a frozen backbone once over all examples and keeps the features. Call it before making
  /// the Trainer, as mirror images add to size().
  void keep_features(const CountProgress& progress = nullptr);

  /// Returns the data as it was given.
  [[nodiscard]] const Dataset& data() const { return data_; }
  /// Returns the architecture, completed from the data.
  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  /// Returns up to `count` training examples, with any kept features in place of their images.
  [[nodiscard]] Examples training_sample(std::int64_t count) const;
  /// Returns the test examples, with any kept features in place of their images.
  [[nodiscard]] const Examples& held_out() const { return held_out_; }

 protected:
  /// Completes `architecture` with the input shape, classes and concepts that the data has.
  /// @throws c10::ValueError If an option is out of range.
  ClassifierTask(Dataset data, Architecture architecture, const DnfTaskOptions& options,
                 at::Device device);

  /// What encode() gives.
  struct Batch {
    at::Tensor inputs;        ///< The inputs, after any augmentation.
    at::Tensor labels;        ///< Indices into the classes.
    at::Tensor concepts;      ///< What the head trains on.
    at::Tensor concept_loss;  ///< Undefined unless the encoder is taught annotated concepts.
  };

  /// Runs the encoder on some training examples.
  /// @param activate From logits to concepts.
  Batch encode(const at::Tensor& indices,
               const std::function<at::Tensor(const at::Tensor&)>& activate);

  /// Returns the concepts' and the classes' names, without rules.
  [[nodiscard]] modules::RuleSet names() const;
  /// Returns whether the head sees annotations in place of the encoder's concepts.
  [[nodiscard]] bool trains_on_true_concepts() const;
  /// Returns the model's encoder, which may be empty.
  virtual torch::nn::AnyModule& encoder() = 0;

  Dataset data_;               ///< The training and test examples.
  Architecture architecture_;  ///< The model's shape, completed from the data.
  DnfTaskOptions options_;     ///< The options that the task was made with.
  Examples rows_;              ///< The training examples, on the device.

 private:
  Examples held_out_;
  bool frozen_ = false;
};

/// @}
}  // namespace boat::zoo
