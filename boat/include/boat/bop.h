#pragma once

#include <optional>

#include <boat/coding.h>
#include <boat/fused_optimizer.h>
#include <boat/options.h>

namespace boat {
/// @addtogroup training
/// @{

/// Bop with threshold (Helwegen et al., 2019; Neural DNF, algorithm 1) on plain tensors of bits.
/// For a whole model, use Optimizer.
///
/// LibTorch's schedulers change BopOptions::rate.
///
/// @snippet tour.cpp bop
class Bop final : public FusedOptimizer {
 public:
  /// Makes the optimizer, with one group.
  /// @param bits Floating-point leaf tensors, each listed once.
  /// @param options Options of the first parameter group.
  /// @param coding The two values that those tensors hold.
  /// @throws c10::ValueError For a bad option, a weight that is neither of them, or no tensor.
  explicit Bop(const std::vector<at::Tensor>& bits, const BopOptions& options = {},
               Coding coding = Coding::ZeroOne);

  /// Adds tensors that have options of their own, and by default the first group's coding.
  void add_param_group(const std::vector<at::Tensor>& bits, const BopOptions& options,
                       std::optional<Coding> coding = {});

  /// Returns a group's options, which may be changed between steps.
  /// @throws c10::IndexError If there is no such group.
  [[nodiscard]] BopOptions& options(std::size_t group = 0);

 private:
  void update(std::vector<detail::Slot>& slots, const detail::Factors& factors,
              detail::StepBatch& batch) override;

  Coding coding_;
};

/// @}
}  // namespace boat
