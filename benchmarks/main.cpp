// Times each kernel beside its plain formula, on a GPU if there is one, and prints the ratios.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <torch/cuda.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>

#include "comparison.h"

namespace boat::bench {
namespace {

/// The seconds per round in the latest run of each benchmark.
using Timings = std::map<std::string, double>;

std::string name_of(const Comparison& comparison, Path path) {
  return comparison.work + (path == Path::Fused ? "/fused/" : "/plain/") + comparison.shape;
}

Work prepare(const Comparison& comparison, Path path, at::Device device) {
  at::manual_seed(0);
  return comparison.prepare(path, device);
}

bool paths_agree(const Comparison& comparison, at::Device device) {
  const auto close = [&](const at::Tensor& fused, const at::Tensor& plain) {
    const auto norm = [](const at::Tensor& x) { return x.to(at::kDouble).norm().item<double>(); };
    if (comparison.random) return std::abs(norm(fused) - norm(plain)) <= 0.02 * norm(plain);
    return norm(fused - plain) <= 1e-4 * norm(plain);
  };
  const auto fused = prepare(comparison, Path::Fused, device)();
  return std::ranges::equal(fused, prepare(comparison, Path::Plain, device)(), close);
}

/// Returns the seconds per round.
double time_work(benchmark::State& state, const Work& work, at::Device device) {
  const auto finish = [&] {
    if (device.is_cuda()) torch::cuda::synchronize();
  };
  work();  // Warms caches and allocators.
  finish();
  const auto start = std::chrono::steady_clock::now();
  for ([[maybe_unused]] const auto round : state) {
    work();
    finish();
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(state.iterations());
}

void print_ratios(const std::vector<Comparison>& comparisons, const Timings& timings) {
  for (const auto& comparison : comparisons) {
    const auto fused = timings.find(name_of(comparison, Path::Fused));
    const auto plain = timings.find(name_of(comparison, Path::Plain));
    if (fused == timings.end() || plain == timings.end()) continue;
    std::cerr << std::left << std::setw(32) << fused->first << std::right << std::fixed
              << std::setprecision(1) << std::setw(7) << plain->second / fused->second
              << " times as fast as plain\n";
  }
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const at::Device device = torch::cuda::is_available() ? at::kCUDA : at::kCPU;
  benchmark::AddCustomContext("device", device.str());
  benchmark::AddCustomContext("threads", std::to_string(at::get_num_threads()));

  auto comparisons = optimizer_comparisons();
  std::ranges::move(dnf_comparisons(), std::back_inserter(comparisons));
  Timings timings;
  std::map<const Comparison*, bool> agreement;
  for (const auto& comparison : comparisons) {
    for (const auto path : {Path::Fused, Path::Plain}) {
      const auto body = [&, path](benchmark::State& state) {
        const auto [agrees, is_new] = agreement.try_emplace(&comparison);
        if (is_new) agrees->second = paths_agree(comparison, device);
        if (!agrees->second) return state.SkipWithError("the fused and plain results differ");
        timings[name_of(comparison, path)] =
            time_work(state, prepare(comparison, path, device), device);
      };
      benchmark::RegisterBenchmark(name_of(comparison, path), body)
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  print_ratios(comparisons, timings);
  return std::ranges::all_of(agreement, [](const auto& entry) { return entry.second; }) ? 0 : 1;
}

}  // namespace
}  // namespace boat::bench

int main(int argc, char** argv) {
  try {
    return boat::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
