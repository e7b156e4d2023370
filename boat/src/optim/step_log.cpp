#include "optim/step_log.h"

#include <ATen/ATen.h>

#include <iostream>
#include <utility>

#include "kernels/step.h"

namespace boat::detail {

StepLog::~StepLog() {
  try {
    collect(/*wait=*/true);
    if (fault_.empty()) return;
    TORCH_WARN(fault_);
  } catch (const std::exception& error) {
    std::cerr << context_ << ": could not check the last steps: " << error.what() << '\n';
  }
}

void StepLog::record(std::vector<std::string> names, const at::Tensor& tallies,
                     std::int64_t steps) {
  reports_.push_back({std::move(names), Readback(tallies), steps});
}

void StepLog::collect(bool wait) {
  while (!reports_.empty() && (wait || reports_.front().tallies.has_arrived())) {
    read(reports_.front());
    reports_.pop_front();
  }
}

void StepLog::read(const Report& report) {
  counts.steps += report.steps;
  const auto* tallies = static_cast<const kernels::Tally*>(report.tallies.get().const_data_ptr());
  const auto place = [&](std::size_t row) {
    return c10::str(context_, report.steps == 1 ? ": at step " : ": by step ", counts.steps, ", '",
                    report.names[row], "' had ");
  };
  kernels::Tally total;
  for (std::size_t row = 0; row < report.names.size(); ++row) {
    const auto tally = tallies[row];
    total = total + tally;
    if (!fault_.empty()) continue;
    if (tally.non_binary > 0) {
      fault_ = c10::str(
          place(row), tally.non_binary, " weights that are no longer binary, which were skipped. ",
          "Did an initialiser, an average or another optimizer write to it? Only boat::Optimizer "
          "(in Python, boat.Optimizer) may step bits; set_bits(bits()) rounds them. Weights that "
          "carry a first firmness, as binarize leaves them, need an optimizer that has taken no "
          "step.");
    } else if (tally.non_finite > 0) {
      fault_ =
          c10::str(place(row), tally.non_finite, " non-finite gradients (NaN, or beyond 1e18). ",
                   "They were left out, and no weight was harmed.");
    }
  }
  counts.flips = total.flips / report.steps;
  counts.total_flips += total.flips;
  counts.non_finite = total.non_finite;
}

void StepLog::throw_if_faulty() {
  const auto fault = std::exchange(fault_, {});
  TORCH_CHECK_VALUE(fault.empty(), fault);
}

}  // namespace boat::detail
