#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <boat/flip_rule.h>
#include <boat/sharding.h>
#include <boat/state_dict.h>
#include "io/state_reader.h"
#include "optim/group_options.h"
#include "optim/pace.h"
#include "optim/step_batch.h"

namespace boat::detail {

/// What a parameter is, which decides how it is stepped.
enum class Role : std::uint8_t { Bits, Temperature, Latent, Logit, Continuous };

/// The schedules' values for one step.
struct Factors {
  double learning_rate = 1;
  double rate = 1;
  double threshold = 1;
};

/// A parameter and its optimizer state.
struct Slot {
  std::string name;
  at::Tensor parameter;
  Role role = Role::Continuous;
  Coding coding = Coding::ZeroOne;
  double inertia = 1;  ///< BinaryParameterImpl::inertia
  std::optional<Budget> budget = {};
  std::size_t group = 0;
  std::optional<Shard> shard = {};
  std::shared_ptr<const void> claim = {};  ///< See claim_bits().

  std::int64_t steps = 0;
  /// The flip rule's tensors or else Adam's: `mean`, `square` and, behind 16-bit values whose small
  /// steps would vanish, a float32 `master`.
  StateDict state = {};
  std::shared_ptr<FlipRule> rule = {};  ///< The one that made #state.
  at::Tensor frozen = {};               ///< Where the gradient counts as zero.
  Pace pace = {};

  [[nodiscard]] bool has_gradient() const { return parameter.grad().defined(); }
  [[nodiscard]] bool holds_bits() const {
    return role != Role::Temperature && role != Role::Continuous;
  }
  /// Whether the step size follows #pace. Bop's steps know only of explicit schedules.
  [[nodiscard]] bool is_paced(const GroupOptions& options) const {
    return role != Role::Continuous && !options.uses_bop();
  }
  [[nodiscard]] at::IntArrayRef whole_shape() const {
    return shard ? at::IntArrayRef(shard->whole_shape) : parameter.sizes();
  }

  /// Throws if a step would, so that no step stops halfway.
  void check(const std::string& context) const;

  /// Returns whether #state has been made, and by the flip rule that the group has now.
  [[nodiscard]] bool has_rule_of(const GroupOptions& options) const;

  /// Makes any state that is missing, anew if the group has another flip rule, and moves it to the
  /// parameter's device and layout.
  void prepare(const GroupOptions& options);

  /// Counts a step of the flip rule, and adds it to `batch` as a new row.
  void step_bits(const GroupOptions& options, const Factors& factors, StepBatch& batch);
  /// Counts a step of Adam, and returns its arguments.
  AdamStep next_adam_step(const GroupOptions& options, const Factors& factors);
  /// Gives the parameter the result of a step that Adam took on its master.
  void round_master() const;

  /// Restores the first state where `mask` is true.
  void forget(const at::Tensor& mask) const;

  /// Returns a copy that can plan a step for a CUDA graph, without counting it here.
  [[nodiscard]] Slot copy_for_capture() const;
  /// Counts replays of the step that `captured` planned.
  void count_replays(std::int64_t count, const Slot& captured);

  void write(StateDict& checkpoint, const GroupOptions& options) const;
  /// Returns this slot with its state replaced by the checkpoint's.
  [[nodiscard]] Slot read(StateReader& reader, const GroupOptions& options,
                          std::int64_t version) const;

 private:
  /// Returns the user's rule, or else a built-in one.
  [[nodiscard]] std::shared_ptr<FlipRule> make_rule(const GroupOptions& options, bool bop) const;
  /// @param for_rule Null unless the role is Role::Bits.
  [[nodiscard]] StateDict first_state(const FlipRule* for_rule) const;
  void follow_parameter();
  /// Rounds weights that carry a firmness, and gives that to the default rule.
  void take_firmness();
  void keep_budget(const at::Tensor& gradient, StepBatch& batch) const;
  [[nodiscard]] at::Tensor live_gradient();
};

}  // namespace boat::detail
