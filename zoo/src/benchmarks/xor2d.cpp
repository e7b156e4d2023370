#include <boat/zoo/data/generators.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_xor2d(Setup& setup) {
  auto recipe = common_recipe(setup.recipe);
  recipe.architecture.encoder = "linear";
  recipe.architecture.dnf.concepts = 2;
  recipe.training.epochs = 100;
  if (setup.recipe == Recipe::Default) {
    recipe.architecture.dnf.rules = 8;
    recipe.training.optimizer.learning_rate = 1e-2;
  }
  return classifier_experiment(setup, recipe, [] { return make_xor2d(); });
}

const bool kXor2d =
    register_benchmark({.name = "xor2d",
                        .summary = "Learn two lines and their XOR from points in the plane",
                        .flags = classifier_flags(),
                        .metrics = classifier_metrics({formula_metric()}),
                        .plan = plan_xor2d});

}  // namespace
}  // namespace boat::zoo
