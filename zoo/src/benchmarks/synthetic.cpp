#include <boat/zoo/data/generators.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_synthetic(Setup& setup) {
  SyntheticOptions options;
  setup.settings.add("variables", options.variables);
  setup.settings.add("terms", options.terms);
  setup.settings.add("length", options.length);
  setup.settings.add("rows", options.rows);
  setup.settings.add("label_noise", options.label_noise);
  auto recipe = common_recipe(setup.recipe);
  recipe.training.least_steps = 4000;
  if (setup.recipe == Recipe::Default)
    recipe.training.optimizer.learning_rate = 1e-2;  // For a baseline.
  return classifier_experiment(setup, recipe, [options] { return make_synthetic(options); });
}

const bool kSynthetic = register_benchmark(
    {.name = "synthetic",
     .summary = "Recover a random formula from labelled bit strings",
     .flags = classifier_flags(
         {{"variables", Flag::Kind::Integer, "Bits in a row (default: 10)"},
          {"terms", Flag::Kind::Integer, "Terms in the formula (default: 5)"},
          {"length", Flag::Kind::Integer, "Literals in a term (default: 3)"},
          {"rows", Flag::Kind::Integer, "Rows, a fifth of them for testing (default: 5000)"},
          {"label_noise", Flag::Kind::Number,
           "The chance that a training label is flipped (default: 0)"}}),
     .metrics = classifier_metrics({formula_metric()}),
     .plan = plan_synthetic});

}  // namespace
}  // namespace boat::zoo
