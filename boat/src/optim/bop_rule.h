#pragma once

#include <optional>

#include <boat/flip_rule.h>
#include <boat/options.h>
#include "optim/gradient_scale.h"

namespace boat::detail {

/// Bop with threshold. Each tensor has an object of its own, which remembers its last step.
class BopRule final : public FlipRule {
 public:
  [[nodiscard]] StateDict make_state(const at::Tensor& bits) const override;
  at::Tensor step(FlipStep& step) override;

  /// Enters in `state` that a CUDA graph has replayed the last step of `captured` so many times.
  void count_replays(StateDict& state, std::int64_t count, const BopRule& captured);

  /// Returns the threshold of the last step. On a GPU this may wait.
  [[nodiscard]] double threshold() const;

 private:
  /// Returns the bias correction that #threshold_ then includes.
  double count_steps(StateDict& state, std::int64_t count, const BopOptions& scheduled);
  void measure_threshold(FlipStep& step);

  BopOptions scheduled_;
  double threshold_ = 0;
  at::Tensor threshold_on_device_;               ///< In its place, until the scale is final.
  std::optional<GradientScale> gradient_scale_;  ///< For BopOptions::flip_ratio.
};

}  // namespace boat::detail
