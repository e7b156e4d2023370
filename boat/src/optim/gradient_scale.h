#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/power.h"
#include "optim/readback.h"
#include "optim/step_batch.h"

namespace boat::detail {

/// The mean square of a tensor's first 16 gradients, leaving out those that are all zero. It is
/// kept on the gradients' device, and the host learns in the background when it is final.
class GradientScale {
 public:
  explicit GradientScale(const kernels::PowerReading& reading) : known_(reading) {}

  /// Returns the mean square, once the host knows that it will never change.
  /// @param waits Processes that sum together must stop together, so they wait for the reading.
  [[nodiscard]] std::optional<double> final_power(bool waits);

  /// Takes in a gradient, less its non-finite entries and any `frozen` ones. Returns, on the
  /// device, doubles that start with kernels::PowerUpdate::after.
  /// @param sum Null unless the gradient is a shard.
  const at::Tensor& measure(const at::Tensor& gradient, const at::Tensor& frozen,
                            const SumOverShards& sum, double factor, double otherwise);

 private:
  kernels::PowerReading known_;  ///< It may lag behind the device's.
  at::Tensor live_;
  std::optional<Readback> awaited_;  ///< Not the latest, which a host that runs ahead never sees.
};

}  // namespace boat::detail
