#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boat/sharding.h>
#include <boat/step.h>
#include "kernels/step.h"

namespace boat::detail {

using SumOverShards = decltype(Sharding::sum);

/// Returns, as a Boolean tensor, where a gradient is finite and small enough to use.
at::Tensor is_usable(const at::Tensor& gradient);

/// Gathers the steps of many tensors on one device, and takes them in one launch. Each row has a
/// name, tallies, and the updates that go in one pass: at most one of the bits, and one of Adam.
class StepBatch {
 public:
  /// @param is_captured Whether the launch goes into a CUDA graph.
  explicit StepBatch(bool is_captured = false, SumOverShards sum = nullptr)
      : is_captured_(is_captured), sum_(std::move(sum)) {}

  /// Starts a row for tensors of the shape of `first`, whose order in memory it keeps.
  void begin_row(const std::string& name, const at::Tensor& first,
                 const std::optional<Shard>& shard = {});

  /// Adds Bop to the row; kernels::BopUpdate explains the other arguments.
  void add(const BopStep& bop, const at::Tensor& threshold_on_device = {},
           double bias_correction = 1);
  /// Adds the default rule to the row.
  /// @param is_aging Whether a graph's replays add to InertiaStep::age.
  void add(const InertiaStep& inertia, bool is_aging = false);
  void add(const AdamStep& adam);

  /// Restores a budget after the row's other steps.
  /// @param evidence If there is no firmness: like a gradient, it is positive where a bit should be
  ///   clear. The bits that it supports least give way.
  void add(const BudgetStep& budget, const at::Tensor& evidence = {});

  /// Adds to the row the flips that a user's rule chose, less those that a kernel would skip.
  void add_flips(const at::Tensor& bits, const at::Tensor& gradient, const at::Tensor& flips,
                 Coding coding);
  /// Zeroes the non-finite entries of a gradient at once, and counts them in the row.
  void drop_non_finite(const at::Tensor& gradient);

  /// Takes the steps, and adds what they met to `tallies`, [rows or more, 3].
  void run(const at::Tensor& tallies, const kernels::Clock& clock = {}) const;

  /// Takes the steps, and returns new tallies, [rows, 3]. Those of shards are of the whole tensors.
  [[nodiscard]] at::Tensor run_on(at::Device device);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool is_captured() const { return is_captured_; }
  [[nodiscard]] const SumOverShards& sum_over_shards() const { return sum_; }

 private:
  void add_through_float32(const AdamStep& adam);
  void add_float64(const AdamStep& adam);
  void measure_shards(at::Device device);

  // Kernels read arrays in the row's element order: copies, where a type or a layout differs.
  [[nodiscard]] at::Tensor flat(const at::Tensor& tensor, at::ScalarType type) const;
  const void* input(const at::Tensor& tensor, at::ScalarType type);
  void* output(const at::Tensor& tensor, at::ScalarType type);
  const float* float_input(const char* name, const at::Tensor& tensor);
  float* float_output(const char* name, const at::Tensor& tensor);
  void check_floats(const char* name, const at::Tensor& tensor) const;
  void check_state(const char* name, const at::Tensor& tensor, at::ScalarType type,
                   at::IntArrayRef sizes) const;

  bool is_captured_;
  SumOverShards sum_;
  std::vector<std::string> names_;
  std::vector<kernels::Step> steps_;
  std::vector<std::int64_t> sharded_rows_;
  at::Tensor layout_;           ///< That of the last row.
  std::optional<Shard> shard_;  ///< That of the last row.
  std::vector<at::Tensor> inputs_;
  std::vector<std::pair<at::Tensor, at::Tensor>> outputs_;  ///< Each with its flat form.
  std::vector<std::function<void(const at::Tensor& tallies)>> afterwards_;
};

}  // namespace boat::detail
