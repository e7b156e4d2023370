#include <boat/zoo/data/cifar.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_binary_cifar10(Setup& setup) {
  // No option for the bits is given, so the default flip rule trains them.
  const ClassifierRecipe recipe{
      .architecture = {.encoder = "binary-resnet", .width = 64, .gain = 1, .head = Head::Blackbox},
      .task = {.shift = 3, .mirror = true, .mixed_precision = true},
      .training = {.epochs = 30,
                   .cosine_schedule = true,
                   .optimizer = {.learning_rate = 1e-2, .latent_learning_rate = 1e-2}}};
  return classifier_experiment(setup, recipe, [&] { return read_cifar10(setup.data_folder()); });
}

const bool kBinaryCifar10 = register_benchmark(
    {.name = "binary-cifar10",
     .summary = "Classify small photos with a network of binary weights and activations",
     .reads_files = true,
     .official = official::cifar10,
     .recipes = {Recipe::Default},
     .metrics = classifier_metrics(),
     .plan = plan_binary_cifar10});

}  // namespace
}  // namespace boat::zoo
