#pragma once

#include <algorithm>

#include <boat/detail/launchers.h>
#include "kernels.h"

namespace boat::kernels {

/// One worker's share of a step: every `workers`-th weight, so that a warp reads neighbours.
struct StepWorker {
  Step step;
  std::int64_t workers;
  Tally* tallies;

  BOAT_HOST_DEVICE void operator()(std::int64_t worker) const {
    Tally tally;
    for (auto i = worker; i < step.count; i += workers) tally = tally + step(i);
    tallies[worker] = tally;
  }
};

/// Enough workers to fill a large GPU; few enough that their tallies cost little.
inline constexpr std::int64_t kMaxStepWorkers = 1 << 18;

template <typename Launcher>
Kernels thrust_kernels() {
  return {
      .noise =
          [](const Noise& noise) { detail::launch<Launcher>(noise.tiles() * kTileColumns, noise); },
      .step =
          [](const Step& step, Tally* total) {
            const auto workers = std::clamp<std::int64_t>(step.count, 1, kMaxStepWorkers);
            const auto tallies = Launcher::template scratch<Tally>(workers);
            detail::launch<Launcher>(workers, StepWorker{step, workers, tallies.get()});
            Launcher::sum(tallies.get(), workers, total);
          },
  };
}

}  // namespace boat::kernels
