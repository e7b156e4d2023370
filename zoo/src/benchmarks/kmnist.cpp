#include <boat/zoo/data/idx.h>
#include <boat/zoo/data/official_files.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_kmnist(Setup& setup) {
  return classifier_experiment(setup, handwriting_recipe(setup.recipe),
                               [&] { return read_idx_folder(setup.data_folder()); });
}

const bool kKmnist = register_benchmark(
    {.name = "kmnist",
     .summary = "Learn five concepts and rules for ten cursive Japanese characters",
     .reads_files = true,
     .official = official::kmnist,
     .flags = image_classifier_flags(),
     .metrics = classifier_metrics(),
     .plan = plan_kmnist});

}  // namespace
}  // namespace boat::zoo
