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
  if (setup.recipe == Recipe::Default) {
    recipe.architecture.dnf.rules = 8;
    recipe.architecture.width = 16;
    recipe.training.epochs = 30;
    recipe.training.batch_size = 64;
    // Neither image alone says anything of the label, so hedging is a trap from the first step.
    recipe.task.sharpen_by = 0;
  } else {
    // Until the concept says something of parity, any rule only adds to the error, and a concept
    // that hedges gives the rules no signal. So few rules start selected, and the concept starts
    // firm.
    recipe.architecture.gain = 6;
    recipe.architecture.dnf.literal_probability = 0.25;
    recipe.architecture.dnf.selection_probability = 0.01;
    recipe.training.batch_size = 16;
    recipe.training.epochs = 20;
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
