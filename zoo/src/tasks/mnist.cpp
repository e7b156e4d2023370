#include <boat/zoo/data/idx.h>
#include "recipes.h"

namespace boat::zoo {
namespace {

Settings recipe_settings(Recipe recipe, const Json& changes) {
  auto settings = common_settings(recipe);
  auto& [synthetic, architecture, task, training] = settings;
  architecture.dnf.concepts = 5;
  if (recipe == Recipe::Paper) {
    architecture.encoder = "lenet";
    architecture.width = 16;
    training.epochs = 100;
  } else {
    architecture.encoder = "convnet";
    architecture.dnf.rules = 16;
    task.shift = 2;
    task.warp = 0.15;
    training.epochs = 15;
    training.cosine_schedule = true;
    training.optimizer.learning_rate = 3e-3;
  }
  settings.update(changes);
  return settings;
}

}  // namespace

Benchmark mnist_benchmark() {
  return {.name = "mnist",
          .summary = "Learn five concepts and ten digits' rules from pixels and labels",
          .reads_files = true,
          .settings = recipe_settings,
          .data = [](const Settings& /*settings*/, const std::filesystem::path& folder) {
            return read_idx_folder(folder);
          }};
}

}  // namespace boat::zoo
