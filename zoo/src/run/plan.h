#pragma once

#include <boat/zoo/tasks/benchmark.h>

namespace boat::zoo {

/// A request with every choice made, and the experiment that its benchmark plans from it.
class Plan {
 public:
  /// Fills the request's gaps with defaults. It reads no data.
  /// @throws c10::ValueError For a choice that the benchmark does not have.
  Plan(const Request& request, const RunHooks& hooks, bool is_scoring = false);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  /// Returns the record of the run. It leaves out the data folder, which means nothing on another
  /// machine.
  [[nodiscard]] Json to_json() const;

  Setup setup;
  std::unique_ptr<Experiment> experiment;
  std::int64_t measure_every = 0;  ///< The steps between the curves' points; 0 chooses.
};

/// Fills a request's gaps from the record and the data folder of an earlier run.
/// @throws c10::ValueError If the request contradicts that run.
Request resumed_request(Request request, const Json& first, const std::string& first_data);

}  // namespace boat::zoo
