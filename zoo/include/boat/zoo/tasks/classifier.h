#pragma once

#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/tasks/classifier_task.h>

/// @file
/// What a benchmark needs to train a Neural DNF, or a baseline, on labelled examples.

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// How to build and train a classifier. docs/zoo.md names the settings that change it.
struct ClassifierRecipe {
  Architecture architecture = {};  ///< The model. The data decides its input shape and classes.
  DnfTaskOptions task = {};        ///< The loss and the augmentation.
  TrainingOptions training = {};   ///< The optimizer and the schedule.
};

/// Returns the recipe that all others start from. Its model has no encoder.
ClassifierRecipe common_recipe(Recipe recipe);
/// Returns the recipe for small grey images, such as MNIST's.
ClassifierRecipe handwriting_recipe(Recipe recipe);
/// Returns the recipe for photos of about 32 pixels a side, such as CIFAR-10's.
ClassifierRecipe small_photo_recipe(Recipe recipe);
/// Returns the recipe for photos of 224 pixels a side, which uses the pretrained backbone.
ClassifierRecipe large_photo_recipe(Recipe recipe);

/// Returns further metrics of a model on held-out examples, given what it reads in them.
using Measure = std::function<Json(const TrainedModel&, const Examples&, const Readout&)>;

/// Adds the recipe's settings to the setup's, and returns the experiment that trains it.
/// @param read_data Is called later, with LibTorch's generator seeded.
/// @param measure_more Optional: gives the benchmark's own metrics.
std::unique_ptr<Experiment> classifier_experiment(Setup& setup, const ClassifierRecipe& recipe,
                                                  std::function<Dataset()> read_data,
                                                  Measure measure_more = nullptr);

/// Returns the architecture of the model that the user's `encoder_from` names, whose encoder the
/// run is to copy. It is empty if there is no such encoder, or the user has also chosen the
/// `encoder`.
std::optional<Architecture> donor_of(const Settings& settings);

/// Returns the flags of all classifiers, and then `own`.
std::vector<Flag> classifier_flags(const std::vector<Flag>& own = {});

/// Returns the flags of classifiers of images, and then `own`.
std::vector<Flag> image_classifier_flags(const std::vector<Flag>& own = {});

/// Returns the printed scores of all classifiers, with `own` after the accuracies.
std::vector<Metric> classifier_metrics(const std::vector<Metric>& own = {});

/// Returns the line that says whether the rules are logically those of Dataset::truth.
Metric formula_metric();

/// @}
}  // namespace boat::zoo
