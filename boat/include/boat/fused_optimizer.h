#pragma once

#include <torch/optim/optimizer.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <boat/schedule.h>
#include <boat/sharding.h>
#include <boat/state_dict.h>

namespace boat {
/// @addtogroup training
/// @{

namespace detail {
class GroupOptions;
class Replays;
class StepBatch;
class StepLog;
struct Factors;
struct Slot;
}  // namespace detail

/// How training is going.
struct Statistics {
  std::int64_t steps = 0;  ///< Calls of FusedOptimizer::step().
  std::int64_t bits = 0;   ///< The binary weights that the optimizer trains.
  /// The last step's flips; under a CUDA graph, the mean of its latest replays.
  std::int64_t flips = 0;
  double flip_ratio = 0;         ///< #flips / #bits.
  std::int64_t total_flips = 0;  ///< The flips of all steps together.
  std::int64_t non_finite = 0;   ///< Gradients that the last step skipped.
  double mean_temperature = 0;   ///< The mean noise temperature, or zero without noise.
  /// The threshold that Bop last used for each tensor, by name. Other rules have none.
  std::map<std::string, double> thresholds = {};
};

/// What Bop and Optimizer share: checked steps, statistics, and state that resumes exactly.
///
/// Parameters may change device, type or memory format between steps, and the state follows.
/// At any step they must all be on one device.
class FusedOptimizer : public torch::optim::Optimizer {
 public:
  /// Takes over all state.
  FusedOptimizer(FusedOptimizer&& other) noexcept;
  ~FusedOptimizer() override;

  /// Updates every parameter that has a gradient.
  ///
  /// A weight with a non-finite gradient, or a bit that is no longer binary, is skipped and keeps
  /// its state; the rest are updated. That is then an error: at once on the CPU, and on a GPU from
  /// a later step() or from synchronize(). After catching it, training can go on.
  ///
  /// On a GPU all parameters go in one launch, which a CUDA graph may capture; docs/gpu.md says
  /// how.
  /// @throws c10::ValueError For those faults, naming the parameter, and for a bad option.
  at::Tensor step(LossClosure closure = nullptr) final;

  /// Waits for the steps queued on a GPU, and throws any error that they met.
  void synchronize();

  /// Resets a parameter's state where the Boolean `mask`, of its shape, is true. Call it
  /// after setting those weights anew, or the old gradients would undo the change.
  /// @throws c10::ValueError For a wrong mask, or a parameter that the optimizer does not train.
  void forget(const at::Tensor& parameter, const at::Tensor& mask);

  /// Holds a tensor's bits as they are where the Boolean `mask`, of its shape, is true, and frees
  /// the rest. Their state is reset, and they are still read with any noise. To freeze a whole
  /// tensor, turn off its `requires_grad`.
  /// @throws c10::ValueError For a wrong mask, or a tensor that is not one of the optimizer's
  /// tensors of bits.
  ///
  /// @snippet parity_chain.cpp freeze
  void freeze(const at::Tensor& bits, const at::Tensor& mask);

  /// Returns a Boolean tensor that is true where freeze() holds a tensor's bits.
  /// @throws c10::ValueError For a tensor that the optimizer does not train.
  [[nodiscard]] at::Tensor frozen(const at::Tensor& bits) const;

  /// Says which parameters are only this process's part of a larger one. Call it before the first
  /// step. Flips and faults are then counted over all parts; Statistics::mean_temperature is not.
  /// @throws c10::ValueError For a tensor that the optimizer does not train, or a part outside its
  /// whole.
  void set_sharding(const Sharding& sharding);

  /// Replaces the schedules. They follow the count of steps, which a checkpoint restores; it does
  /// not hold the schedules themselves. One for Bop's rate or threshold makes every group use Bop.
  void set_schedules(Schedules schedules);

  /// Returns how training is going. On a GPU this waits for the last step, so call it only when you
  /// log.
  [[nodiscard]] Statistics statistics() const;

  /// Returns the options, step counts and each parameter's state, which is not copied.
  [[nodiscard]] virtual StateDict state_dict() const;

  /// Replaces all state and options.
  /// @throws c10::ValueError If `state` does not fit, leaving the optimizer as it was.
  virtual void load_state_dict(const StateDict& state);

  /// Writes state_dict(), for `torch::save`.
  void save(torch::serialize::OutputArchive& archive) const final;
  /// Calls load_state_dict(), for `torch::load`.
  void load(torch::serialize::InputArchive& archive) final;

  /// Throws if a step has been captured in a CUDA graph, for a call that its replays would miss.
  /// @param call What the message calls it.
  void check_no_graph(const char* call) const;

 protected:
  /// @cond
  /// @param name What error messages call this optimizer.
  FusedOptimizer(std::string name, std::unique_ptr<detail::GroupOptions> defaults);

  void add_group(std::vector<detail::Slot> slots, std::unique_ptr<detail::GroupOptions> options);

  /// Adds the step of each parameter that has a gradient to `batch`.
  virtual void update(std::vector<detail::Slot>& slots, const detail::Factors& factors,
                      detail::StepBatch& batch) = 0;

  /// Throws if the batch is for a CUDA graph, which cannot follow `feature`.
  void check_not_captured(const detail::StepBatch& batch, const char* feature) const;

  /// Returns the state that load_state_dict() would commit, or throws.
  [[nodiscard]] std::vector<detail::Slot> read_slots(const StateDict& state) const;

  /// Returns a group's options, or throws a c10::IndexError.
  [[nodiscard]] detail::GroupOptions& group_options(std::size_t group);
  [[nodiscard]] const detail::GroupOptions& group_options(std::size_t group) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// @endcond

 private:
  using torch::optim::Optimizer::add_param_group;  // It would lose the group's options.

  [[nodiscard]] detail::Slot& slot_of(const at::Tensor& parameter, const char* call) const;
  [[nodiscard]] detail::Factors factors() const;
  void check_parameters() const;
  void warn_if_idle();
  void warn_if_nothing_flips();
  void plan(std::vector<detail::Slot>& slots, const detail::Factors& factors,
            detail::StepBatch& batch);
  void take_step();
  void capture_step();
  /// Waits for the device, and brings the counts up to date.
  void catch_up() const;

  std::string name_;
  // These two lag behind a CUDA graph's replays, and the log behind any step on a GPU.
  mutable std::vector<detail::Slot> slots_;
  mutable std::int64_t steps_ = 0;
  std::unique_ptr<detail::StepLog> log_;
  std::unique_ptr<detail::Replays> replays_;
  Schedules schedules_;
  decltype(Sharding::sum) sum_over_shards_;
  bool warned_idle_ = false;
  bool warned_of_no_flips_ = false;
};

/// @}
}  // namespace boat
