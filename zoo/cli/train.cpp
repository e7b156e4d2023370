#include "train.h"

#include <malloc.h>
#include <torch/cuda.h>

#include <atomic>
#include <csignal>
#include <iostream>

#include <boat/zoo/tasks/benchmark.h>
#include "progress.h"
#include "report.h"

namespace boat::cli {
namespace {

std::atomic<int> received_signal = 0;

/// Lets Ctrl-C and a polite kill end the step under way and save it.
void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int number) { received_signal = number; });
  }
}

/// By default glibc gives each step's activations back to the system, and faulting them in again
/// takes up to a quarter of the time.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

at::Device choose_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  const bool has_gpu = torch::cuda::is_available();
  TORCH_CHECK_VALUE(has_gpu || name == "auto",
                    "--device cuda needs a GPU and a build against a LibTorch with CUDA");
  return has_gpu ? at::kCUDA : at::kCPU;
}

void apply_change(const std::string& change, zoo::Json& settings) {
  const auto equals = change.find('=');
  TORCH_CHECK_VALUE(equals != std::string::npos, "--set takes NAME=VALUE, got '", change, "'");
  const auto name = change.substr(0, equals);
  const auto text = change.substr(equals + 1);
  const auto value = zoo::Json::parse(text, nullptr, /*allow_exceptions=*/false);
  TORCH_CHECK_VALUE(!settings.contains(name), name, " is set twice");
  settings[name] = value.is_discarded() ? zoo::Json(text) : value;
}

}  // namespace

int train(const TrainArguments& arguments) {
  auto request = arguments.request;
  zoo::find_benchmark(request.benchmark);  // Else a resume would complain of a missing run.
  request.device = choose_device(arguments.device);
  for (const auto& change : arguments.changes) apply_change(change, request.settings);

  keep_freed_memory();
  const auto result = [&] {
    Progress progress;
    auto hooks = progress.hooks();
    hooks.before_training = catch_stop_signals;
    hooks.after_step = [&](zoo::Trainer& trainer, const at::Tensor& loss) {
      progress.update(trainer, loss);
      return received_signal == 0;
    };
    return zoo::run(request, hooks);
  }();
  if (!result.model) {
    std::cerr << "Stopped and saved. To go on: boat zoo train " << request.benchmark << " --out "
              << result.folder << " --resume\n";
    return 128 + received_signal;
  }
  const auto& model = *result.model;
  std::cout << (arguments.json ? json_report(result.folder, model.metrics, model.training)
                               : rules_text(result, model) + text_report(result.folder, model));
  return 0;
}

}  // namespace boat::cli
