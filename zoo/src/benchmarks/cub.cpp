#include <boat/zoo/data/cub.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kImagesOfAClass = 30;

ClassifierRecipe recipe_for_rules_alone(Recipe recipe) {
  auto made = common_recipe(recipe);
  if (recipe == Recipe::Paper) {
    made.training.epochs = 50;
    made.task.sum_over_batch = true;
    return made;
  }
  made.architecture.dnf.rules = 8;
  made.training.epochs = 1;
  made.training.least_steps = 3000;
  made.training.optimizer.learning_rate = 1e-2;  // For a baseline.
  return made;
}

std::unique_ptr<Experiment> plan_cub(Setup& setup) {
  bool true_concepts = false;
  std::string table_file;
  std::int64_t size = 224;
  setup.settings.add("true_concepts", true_concepts);
  setup.settings.add("concept_table", table_file);
  if (!true_concepts) setup.settings.add("size", size);
  auto recipe =
      true_concepts ? recipe_for_rules_alone(setup.recipe) : large_photo_recipe(setup.recipe);
  recipe.architecture.annotated = !true_concepts;
  recipe.architecture.crops = true;
  return classifier_experiment(setup, recipe, [=, &setup] {
    const auto folder = true_concepts && !table_file.empty() ? "" : setup.data_folder();
    const auto table =
        table_file.empty() ? read_cub_concepts(folder) : read_concept_table(table_file);
    if (true_concepts) return table.as_dataset(kImagesOfAClass);
    auto data = read_cub_images(folder, size);
    table.annotate(data);
    return data;
  });
}

const bool kCub = register_benchmark(
    {.name = "cub",
     .summary = "Learn rules for bird species over 112 annotated concepts",
     .reads_files = true,
     .official = official::cub,
     .flags = image_classifier_flags(
         {{"concept_table", Flag::Kind::Path, "A table of the concepts that hold for each class"},
          {"true_concepts", Flag::Kind::Switch,
           "Learn the rules from the concept table, without images"}}),
     .metrics = classifier_metrics(),
     .plan = plan_cub});

}  // namespace
}  // namespace boat::zoo
