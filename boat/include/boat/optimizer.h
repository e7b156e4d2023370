#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <boat/binary_parameter.h>
#include <boat/flip_rule.h>
#include <boat/fused_optimizer.h>
#include <boat/options.h>

namespace boat {
/// @addtogroup training
/// @{

/// Some of a model's parameters, with options of their own.
///
/// @snippet tour.cpp groups
struct ParameterGroup {
  /// Such as a submodule's `parameters()`. Bits and their temperatures always go together.
  std::vector<at::Tensor> parameters;
  OptimizerOptions options;  ///< All the group's options; none is inherited.
};

/// Trains a whole model: a flip rule for its bits, Adam and a clip for their temperatures, and Adam
/// for everything else. Under Method::Ste and Method::Real, Adam takes the flip rule's place.
///
/// The default rule, InertiaStep, needs no tuning. A group whose OptimizerOptions::bop is given
/// uses Bop instead, and set_flip_rule() installs a rule of your own.
///
/// A shared parameter is stepped once. A clone of the model needs an optimizer of its own.
///
/// @snippet custom_model.cpp train
class Optimizer final : public FusedOptimizer {
 public:
  /// Makes the optimizer that replaces Adam for the continuous parameters it is given.
  using ContinuousFactory =
      std::function<std::unique_ptr<torch::optim::Optimizer>(std::vector<at::Tensor>)>;

  /// Finds the model's parameters.
  /// @param model It may move to another device or type later.
  /// @param options For all its parameters.
  /// @param continuous Optional. Before each step, its groups are given
  ///   OptimizerOptions::learning_rate, and non-finite gradients are counted and set to zero.
  /// @throws c10::ValueError For a bad option, a bit that is not binary, or a model without a
  ///   BinaryParameter (see OptimizerOptions::require_bits).
  explicit Optimizer(torch::nn::Module& model, const OptimizerOptions& options = {},
                     const ContinuousFactory& continuous = nullptr);

  /// Makes an optimizer with further parameter groups, numbered from 1. Group 0 has `options` and
  /// all other parameters. The factory is called for each group.
  /// @throws c10::ValueError Also for an empty group, or a tensor in two or not in the model.
  Optimizer(torch::nn::Module& model, const OptimizerOptions& options,
            const std::vector<ParameterGroup>& groups,
            const ContinuousFactory& continuous = nullptr);

  /// Returns a group's options, which may be changed between steps.
  /// @throws c10::IndexError If there is no such group.
  [[nodiscard]] OptimizerOptions& options(std::size_t group = 0);

  /// Trains the bits of one group, or by default of all, by your own rule. Null restores the
  /// built-in one. A new rule starts from its first state, so set it before loading a checkpoint.
  /// @throws c10::IndexError If there is no such group.
  ///
  /// @snippet second_order_bop.cpp use
  void set_flip_rule(const std::shared_ptr<FlipRule>& rule, std::optional<std::size_t> group = {});

  [[nodiscard]] StateDict state_dict() const override;
  void load_state_dict(const StateDict& state) override;

 private:
  /// A binary parameter as it was when the optimizer was made.
  struct Watched {
    std::weak_ptr<torch::nn::Module> module;
    Method method;
    double inertia;
    std::string name;  ///< The weight's name in the model.
    at::Tensor weight;
    at::Tensor temperature;
  };

  void check_unchanged() const;
  void update(std::vector<detail::Slot>& slots, const detail::Factors& factors,
              detail::StepBatch& batch) override;

  std::vector<Watched> watched_;
  std::vector<std::unique_ptr<torch::optim::Optimizer>> continuous_;  ///< For each group, or none.
};

/// @}
}  // namespace boat
