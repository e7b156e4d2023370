#include <boat/zoo/data/official_files.h>
#include <boat/zoo/data/svhn.h>
#include <boat/zoo/tasks/classifier.h>

namespace boat::zoo {
namespace {

std::unique_ptr<Experiment> plan_svhn(Setup& setup) {
  return classifier_experiment(setup, small_photo_recipe(setup.recipe),
                               [&] { return read_svhn(setup.data_folder()); });
}

const bool kSvhn =
    register_benchmark({.name = "svhn",
                        .summary = "Learn 32 concepts and rules for the digits of house numbers",
                        .reads_files = true,
                        .official = official::svhn,
                        .flags = image_classifier_flags(),
                        .metrics = classifier_metrics(),
                        .plan = plan_svhn});

}  // namespace
}  // namespace boat::zoo
