#include <boat/zoo/data/generators.h>
#include <boat/zoo/data/idx.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_sums_to_odd(Setup& setup) {
  std::int64_t pairs = 10'000;
  setup.settings.add("pairs", pairs);
  auto recipe = handwriting_recipe(setup.recipe);
  recipe.architecture.parts = 2;
  recipe.architecture.dnf.concepts = 2;
  recipe.training.epochs = 30;
  if (setup.recipe == Recipe::Default) {
    recipe.architecture.dnf.rules = 8;
    recipe.architecture.width = 16;
    recipe.training.batch_size = 64;
    // Neither image alone says anything of the label, so hedging is a trap from the first step.
    recipe.task.sharpen_by = 0;
  } else {
    recipe.architecture.dropout = 0;
    recipe.training.batch_size = 32;
    // Under the mean, the penalty can erase every rule before the concept says anything of parity.
    recipe.task.sum_over_batch = true;
  }
  return classifier_experiment(setup, recipe, [&setup, pairs] {
    return make_sums_to_odd(read_idx_folder(setup.data_folder()), pairs);
  });
}

const bool kSumsToOdd = register_benchmark(
    {.name = "sums-to-odd",
     .summary = "Discover parity, and its XOR, from whether two digits' sum is odd",
     .reads_files = true,
     .official = official::mnist,
     .flags = image_classifier_flags(),
     .metrics = classifier_metrics({formula_metric()}),
     .plan = plan_sums_to_odd});

}  // namespace
}  // namespace boat::zoo
