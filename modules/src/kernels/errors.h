#pragma once

#include <cstdint>

#include <boat/detail/host_device.h>

namespace boat::modules::kernels {

/// The weights of two terms, by the share of training done. See DnfLossOptions.
struct DnfSchedule {
  double regularization;
  double regularize_until;
  double sharpness;
  double sharpen_by;

  [[nodiscard]] BOAT_HOST_DEVICE float regularization_at(double progress) const {
    return progress < regularize_until ? static_cast<float>(regularization) : 0;
  }

  [[nodiscard]] BOAT_HOST_DEVICE float sharpness_at(double progress) const {
    const double share = progress >= sharpen_by ? 1 : 2 * progress / sharpen_by - 1;
    return share > 0 ? static_cast<float>(sharpness * share) : 0;
  }
};

/// The terms of a DNF's loss, less the ranking, and their gradients. As separate tensor calls these
/// few numbers would take a third of a small layer's step.
///
/// The first items take an output y with its target t: ((y - t)^2 + sharpness y (1 - y)) / batch.
/// The rest take a rule: regularization times its length times its selection.
struct DnfErrors {
  const float* outputs;
  const float* targets;
  const float* lengths;
  const float* selection;
  std::int64_t output_count;
  std::int64_t rule_count;  ///< Zero without the regularizer.
  float per_sample;         ///< 1 / batch
  DnfSchedule schedule;
  double progress;
  const double* progress_on_device;  ///< If not null, it replaces #progress.
  float* terms;                      ///< One for each item.
  float* gradients;                  ///< For the outputs, then the lengths, then the selection.

  [[nodiscard]] std::int64_t items() const { return output_count + rule_count; }

  BOAT_HOST_DEVICE void operator()(std::int64_t i) const {
    const double done = progress_on_device != nullptr ? *progress_on_device : progress;
    if (i < output_count) {
      const float sharpness = schedule.sharpness_at(done);
      const float y = outputs[i];
      const float error = y - targets[i];
      terms[i] = per_sample * (error * error + sharpness * y * (1 - y));
      gradients[i] = per_sample * (2 * error + sharpness * (1 - 2 * y));
    } else {
      const float regularization = schedule.regularization_at(done);
      const auto rule = i - output_count;
      terms[i] = regularization * lengths[rule] * selection[rule];
      gradients[i] = regularization * selection[rule];
      gradients[i + rule_count] = regularization * lengths[rule];
    }
  }
};

}  // namespace boat::modules::kernels
