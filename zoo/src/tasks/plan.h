#pragma once

#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/tasks/run.h>

namespace boat::zoo {

/// A request with every choice made.
struct Plan {
  const Benchmark* benchmark = nullptr;
  std::string recipe;
  std::uint32_t seed = 0;
  bool validate = false;
  Settings settings;
  std::filesystem::path data;

  /// Fills a request's gaps with defaults.
  static Plan fresh(const Request& request);

  /// Fills them from the to_json() and the data folder of the run being resumed.
  /// @throws c10::ValueError If the request contradicts that run.
  static Plan resumed(const Request& request, const Json& first, const std::string& first_data);

  /// Leaves out the data folder, which means nothing on another machine.
  [[nodiscard]] Json to_json() const;

  /// Seeds LibTorch, gets the data and builds the model.
  [[nodiscard]] std::unique_ptr<DnfTask> make_task(at::Device device) const;
};

}  // namespace boat::zoo
