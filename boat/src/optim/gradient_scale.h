#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "optim/readback.h"
#include "optim/step_batch.h"

namespace boat::detail {

/// The mean square of a tensor's first 16 gradients, leaving out those that are all zero. It is
/// kept on the gradients' device, and the host learns in the background when it is final.
class GradientScale {
 public:
  struct Reading {
    std::int64_t measured = 0;  ///< The gradients that have gone into #power.
    double power = 0;
  };

  explicit GradientScale(const Reading& reading) : known_(reading) {}

  /// Takes in a gradient, less its non-finite entries and any `frozen` ones, if more are needed.
  /// @param sum Null unless the gradient is a shard.
  void measure(const at::Tensor& gradient, const at::Tensor& frozen, const SumOverShards& sum);

  /// Returns the mean square, once the host knows that it will never change.
  [[nodiscard]] std::optional<double> final_power() const;

  /// Returns the two numbers of a Reading as doubles on the device, after measure().
  [[nodiscard]] const at::Tensor& live() const { return live_; }

  /// Returns `factor` times the root mean square, or `otherwise` if nothing counted, on the device.
  /// It is for use after measure(), until the scale is final.
  [[nodiscard]] at::Tensor scale(double factor, double otherwise) const;

 private:
  Reading known_;  ///< It may lag behind the device's.
  at::Tensor live_;
  std::optional<Readback> awaited_;  ///< Not the latest, which a host that runs ahead never sees.
};

}  // namespace boat::detail
