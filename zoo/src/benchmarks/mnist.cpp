#include <boat/zoo/data/idx.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_mnist(Setup& setup) {
  auto recipe = handwriting_recipe(setup.recipe);
  if (setup.recipe == Recipe::Default) recipe.training.epochs = 30;
  return classifier_experiment(setup, recipe, [&] { return read_idx_folder(setup.data_folder()); });
}

const bool kMnist = register_benchmark(
    {.name = "mnist",
     .summary = "Learn five concepts and ten digits' rules from pixels and labels",
     .reads_files = true,
     .official = official::mnist,
     .flags = image_classifier_flags(),
     .metrics = classifier_metrics(),
     .plan = plan_mnist});

}  // namespace
}  // namespace boat::zoo
