#include "support/backends.h"

#include <ATen/Parallel.h>
#include <hwy/targets.h>
#include <torch/cuda.h>

namespace boat::test {

std::vector<Backend> backends() {
  std::vector<Backend> found{{.name = "Highway"}, {.name = "ThrustHost", .thrust_on_host = true}};
  if (torch::cuda::is_available()) found.push_back({.name = "Cuda", .device = at::kCUDA});
  return found;
}

std::vector<Backend> backends_and_instruction_sets() {
  auto found = backends();
  for (const std::int64_t target : {HWY_AVX2, HWY_SSE4, HWY_SSE2}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    found.push_back({.name = hwy::TargetName(target), .highway_target = target});
  }
  return found;
}

void BackendTest::SetUp() {
  hwy::SetSupportedTargetsForTest(GetParam().highway_target);
  if (!GetParam().thrust_on_host) return;
  kernels::backends().cpu = boat_kernels_on_thrust_host();
  modules::kernels::backends().cpu = module_kernels_on_thrust_host();
}

void BackendTest::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
  kernels::backends().cpu = boat_kernels_;
  modules::kernels::backends().cpu = module_kernels_;
}

ThreadCount::ThreadCount(int count) : before_(at::get_num_threads()) { at::set_num_threads(count); }
ThreadCount::~ThreadCount() { at::set_num_threads(before_); }

}  // namespace boat::test
