#include <algorithm>

#include "recipes.h"

namespace boat::zoo {
namespace {

constexpr std::int64_t kSteps = 4000;

Settings recipe_settings(Recipe recipe, const Json& changes) {
  auto settings = common_settings(recipe);
  const auto& data = settings.synthetic.emplace();
  settings.update(changes);
  if (!changes.contains("epochs")) {  // Finding a formula takes steps, however many rows there are.
    const auto batch_size = std::max<std::int64_t>(settings.training.batch_size, 1);
    const auto steps_per_epoch = std::max<std::int64_t>(data.rows / 5 * 4 / batch_size, 1);
    settings.training.epochs = (kSteps + steps_per_epoch - 1) / steps_per_epoch;
  }
  return settings;
}

}  // namespace

Benchmark synthetic_benchmark() {
  return {.name = "synthetic",
          .summary = "Recover a random formula from labelled bit strings",
          .settings = recipe_settings,
          .data = [](const Settings& settings, const std::filesystem::path& /*folder*/) {
            return make_synthetic(settings.synthetic.value_or(SyntheticOptions{}));
          }};
}

}  // namespace boat::zoo
