#pragma once

#include <boat/fused_optimizer.h>
#include <boat/options.h>

namespace boat {

/// Bop with threshold (Helwegen et al., 2019; Neural DNF, algorithm 1) on plain tensors of zeros
/// and ones. For a whole model, use Optimizer.
///
/// LibTorch's schedulers change BopOptions::rate.
class Bop final : public FusedOptimizer {
 public:
  /// @param bits Floating-point leaf tensors, each listed once.
  /// @throws c10::ValueError For a bad option, a weight that is not 0 or 1, or no tensor.
  explicit Bop(const std::vector<at::Tensor>& bits, const BopOptions& options = {});

  /// Adds tensors that have options of their own.
  void add_param_group(const std::vector<at::Tensor>& bits, const BopOptions& options);

  /// Returns a group's options, which may be changed between steps.
  [[nodiscard]] BopOptions& options(std::size_t group = 0);

 private:
  void update(std::vector<detail::Slot>& slots, detail::StepLog& log) override;
};

}  // namespace boat
