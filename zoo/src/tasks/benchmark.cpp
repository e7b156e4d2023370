#include <boat/zoo/tasks/benchmark.h>

#include <algorithm>
#include <array>

#include "recipes.h"

namespace boat::zoo {

Settings common_settings(Recipe recipe) {
  Settings settings;
  if (recipe == Recipe::Paper) {
    settings.architecture.dnf.literal_probability = 0.05;
    settings.architecture.dnf.temperature = 0.2;
    settings.task = {.regularize_until = 1, .first_class_wins = true};
  } else {
    settings.training.optimizer.latent_learning_rate = 1e-2;
  }
  return settings;
}

std::span<const Benchmark> benchmarks() {
  static const std::array all{synthetic_benchmark(), xor2d_benchmark(), mnist_benchmark()};
  return all;
}

const Benchmark& find_benchmark(const std::string& name) {
  std::string names;
  for (const auto& benchmark : benchmarks()) {
    if (benchmark.name == name) return benchmark;
    names += (names.empty() ? "" : ", ") + benchmark.name;
  }
  C10_THROW_ERROR(ValueError, c10::str("there is no benchmark '", name, "'. There are ", names));
}

}  // namespace boat::zoo
