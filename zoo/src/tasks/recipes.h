#pragma once

#include <boat/zoo/tasks/benchmark.h>

namespace boat::zoo {

/// Returns what a recipe means on every benchmark.
Settings common_settings(Recipe recipe);

Benchmark mnist_benchmark();
Benchmark synthetic_benchmark();
Benchmark xor2d_benchmark();

}  // namespace boat::zoo
