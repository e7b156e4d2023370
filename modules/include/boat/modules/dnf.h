#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boat/binary_parameter.h>
#include <boat/modules/rule_set.h>

namespace boat::modules {
/// @addtogroup dnf
/// @{

/// The shape of a Dnf and how it starts.
///
/// The default start suits any width. From the thesis's, wide layers learn nothing: long rules
/// never fire, and noise on K unused literals shrinks every gradient by about exp(-K sigma / 2).
struct DnfOptions {
  std::int64_t concepts = 0;  ///< The number of inputs, K.
  std::int64_t classes = 1;   ///< The number of outputs.
  std::int64_t rules = 64;    ///< The pool that each output selects from.
  /// The chance that a rule starts with a given literal. By default, about two literals a rule.
  std::optional<double> literal_probability = {};
  /// The chance that a rule starts selected. A rule without literals never does.
  double selection_probability = 0.05;
  /// The literals' first temperature. If empty, as kNoNoise is too, min(0.2, 5 / K).
  std::optional<double> temperature = {};
  double selection_temperature = 0.2;  ///< The selection's first temperature.

  /// Returns #temperature or its default.
  [[nodiscard]] double first_temperature() const;
};

/// One reading of a Dnf's weights: noisy in training, exact bits in evaluation.
struct DnfWeights {
  at::Tensor literals;   ///< Each rule's literals: [2 concepts, classes, rules].
  at::Tensor selection;  ///< Which rules are in use: [classes, rules].

  /// Returns the number of conditions in selected rules, \f$\sum_j s_j \sum_i w_{ij}\f$. Add a
  /// small multiple to the loss for short rules; the thesis uses 1e-4.
  [[nodiscard]] at::Tensor regularizer() const;
};

/// A formula in disjunctive normal form for each class: an OR of ANDs of concepts and their
/// negations (Neural DNF, chapter 3).
///
/// @snippet neural_dnf.cpp train
class DnfImpl : public torch::nn::Cloneable<DnfImpl> {
 public:
  /// Makes the layer, with random bits.
  /// @throws c10::ValueError If an option is out of range.
  explicit DnfImpl(const DnfOptions& dnf_options);

  /// Shares weights that are kept elsewhere, as by a Python module.
  /// @throws c10::ValueError Unless they have the shapes that the options call for.
  DnfImpl(const DnfOptions& dnf_options, const BinaryParameter& shared_literals,
          const BinaryParameter& shared_selection);

  /// Maps concepts in [0, 1], [..., concepts], to how far each class fires, [..., classes]. In
  /// evaluation, Boolean concepts give exact zeros and ones.
  [[nodiscard]] at::Tensor forward(const at::Tensor& concepts) const;

  /// Runs the layer with given weights, so that the loss and the regularizer can share one draw.
  [[nodiscard]] at::Tensor forward_with(const at::Tensor& concepts,
                                        const DnfWeights& weights) const;

  /// Reads the weights, with fresh noise in training.
  [[nodiscard]] DnfWeights weights() const { return {literals->forward(), selection->forward()}; }

  /// Returns DnfWeights::regularizer() of a fresh reading.
  [[nodiscard]] at::Tensor regularizer() const { return weights().regularizer(); }

  /// Returns the selected rules as they are; see simplify().
  ///
  /// A layer with one output gives two classes: the rules are for the second, and the first is
  /// the default.
  /// @param atoms The concepts' names. By default c1, c2 and so on.
  /// @param classes The classes' names. By default 0, 1 and so on.
  [[nodiscard]] RuleSet extract_rules(std::vector<std::string> atoms = {},
                                      std::vector<std::string> classes = {}) const;

  /// Sets the bits to compute `rules`, matching atoms and classes by position. The rest of the
  /// pool is deselected.
  /// @throws c10::ValueError If the rules do not fit, leaving the layer as it was.
  void load_rules(const RuleSet& rules);

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  DnfOptions options;  ///< The options that the layer was made with.
  /// W: Each rule's literals: [2 concepts, classes, rules]., negations last.
  BinaryParameter literals = nullptr;
  BinaryParameter selection = nullptr;  ///< S: Which rules are in use: [classes, rules]..
};

/// Holds a DnfImpl. It is spelt out so that `Dnf({.concepts = 8})` compiles.
class Dnf : public torch::nn::ModuleHolder<DnfImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  /// Makes the layer.
  explicit Dnf(const DnfOptions& options) : ModuleHolder(std::make_shared<DnfImpl>(options)) {}
};

/// @}
}  // namespace boat::modules
