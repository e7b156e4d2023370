#include <boat/zoo/data/cifar.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_cifar10(Setup& setup) {
  auto recipe = small_photo_recipe(setup.recipe);
  if (setup.recipe == Recipe::Paper) {
    recipe.training.batch_size = 256;
  } else {
    recipe.architecture.encoder = "small-resnet";
    recipe.architecture.gain = 1.5;
    recipe.task.mirror = true;
    recipe.training.epochs = 40;
    recipe.training.optimizer.learning_rate = 5e-3;
  }
  return classifier_experiment(setup, recipe, [&] { return read_cifar10(setup.data_folder()); });
}

const bool kCifar10 = register_benchmark(
    {.name = "cifar10",
     .summary = "Learn 32 concepts and rules for ten kinds of object in small photos",
     .reads_files = true,
     .official = official::cifar10,
     .flags = image_classifier_flags(),
     .metrics = classifier_metrics(),
     .plan = plan_cifar10});

}  // namespace
}  // namespace boat::zoo
