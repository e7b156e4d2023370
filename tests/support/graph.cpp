#include "support/graph.h"

#include <c10/util/ScopeExit.h>

#include <memory>
#include <utility>
#include <vector>

#include "boat/src/kernels/kernels.h"

#ifdef BOAT_WITH_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/cuda.h>
#endif

namespace boat::test {
namespace {

std::function<void()> capture_on_host(const std::function<void()>& work) {
  static std::vector<std::pair<std::vector<kernels::Step>, kernels::Steps>> launches;
  auto& table = kernels::backends().cpu;
  const auto usual = table;
  const auto restore = c10::make_scope_exit([&] { table = usual; });
  table.is_capturing = [] { return true; };
  table.step = [](const kernels::Steps& steps) {
    launches.emplace_back(std::vector(steps.each.begin(), steps.each.end()), steps);
  };
  launches.clear();
  work();
  return [usual, captured = launches] {
    for (const auto& [each, steps] : captured) usual.step({each, steps.tallies, steps.clock});
  };
}

}  // namespace

std::function<void()> capture([[maybe_unused]] c10::Device device,
                              const std::function<void()>& work) {
#ifdef BOAT_WITH_CUDA
  if (device.is_cuda()) {
    torch::cuda::synchronize();
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    graph->capture_begin();
    try {
      work();
    } catch (...) {
      graph->capture_end();
      throw;
    }
    graph->capture_end();
    return [graph] { graph->replay(); };
  }
#endif
  return capture_on_host(work);
}

}  // namespace boat::test
