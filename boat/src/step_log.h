#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <boat/fused_optimizer.h>

namespace boat::detail {

/// Turns the kernels' tallies into statistics and errors. From a GPU they are copied in the
/// background and read once they have arrived, so that no step waits.
class StepLog {
 public:
  explicit StepLog(std::string context) : context_(std::move(context)) {}
  StepLog(const StepLog&) = delete;
  StepLog& operator=(const StepLog&) = delete;
  ~StepLog();  ///< Warns of a fault that nobody has been told about.

  void record(const std::string& parameter_name, const at::Tensor& tally);
  void finish_step();

  /// Reads the steps that have arrived or, with `wait`, all of them.
  void collect(bool wait);

  /// Throws, once, for the first fault collected.
  void throw_if_faulty();

  Statistics counts;  ///< Up to the last step collected.

 private:
  struct Report {
    std::vector<std::string> names;
    at::Tensor tallies;  ///< On the host: a row of flips, non-finite, non-binary for each name.
    std::optional<c10::Event> arrival;
  };

  void read(const Report& report);

  std::string context_;
  std::vector<std::string> names_;
  std::vector<at::Tensor> tallies_;
  std::deque<Report> reports_;
  std::string fault_;
};

}  // namespace boat::detail
