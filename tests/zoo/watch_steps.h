#pragma once

#include <gmock/gmock.h>
#include <torch/cuda.h>

#include <optional>

#include <boat/zoo/tasks/run.h>
#include "support/waits.h"

namespace boat::test {

/// Runs three steps, on a GPU if there is one, and expects no wait in the last two.
inline void expect_no_waits(zoo::Request request) {
  request.device = torch::cuda::is_available() ? at::kCUDA : at::kCPU;
  request.settings.update({{"epochs", 9}, {"measure_every", 100}});
  std::optional<Waits> waits;
  std::int64_t steps = 0;
  zoo::run(request, {.after_step = [&](zoo::Trainer& trainer, const at::Tensor& /*loss*/) {
             steps = trainer.steps_done();
             if (steps == 1) waits.emplace();
             if (steps == 3) waits.reset();
             return steps < 3;
           }});
  EXPECT_EQ(steps, 3);
  EXPECT_THAT(Waits::calls(), testing::IsEmpty()) << request.benchmark;
}

}  // namespace boat::test
