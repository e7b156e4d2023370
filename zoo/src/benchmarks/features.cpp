#include <boat/zoo/data/features.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_features(Setup& setup) {
  auto recipe = common_recipe(Recipe::Default);
  recipe.architecture.encoder = "adapter";
  recipe.architecture.width = 256;
  recipe.architecture.dropout = 0.2;
  recipe.architecture.dnf.concepts = 32;
  recipe.architecture.dnf.rules = 16;
  recipe.task.add_concepts = true;
  recipe.training.epochs = 15;
  recipe.training.least_steps = 3000;
  recipe.training.cosine_schedule = true;
  recipe.training.optimizer.learning_rate = 3e-3;
  recipe.training.optimizer.weight_decay = 0.05;
  return classifier_experiment(setup, recipe, [&] { return read_labelled_features(setup.data); });
}

const bool kFeatures =
    register_benchmark({.name = "features",
                        .summary = "Your own backbone's features and labels, in a safetensors file",
                        .reads_files = true,
                        .recipes = {Recipe::Default},
                        .flags = classifier_flags({{"encoder_from", Flag::Kind::Path,
                                                    "Take a trained model's encoder, frozen"}}),
                        .metrics = classifier_metrics(),
                        .plan = plan_features});

}  // namespace
}  // namespace boat::zoo
