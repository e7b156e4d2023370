#pragma once

#include <boat/zoo/models/architecture.h>
#include <boat/zoo/train/json.h>
#include <boat/zoo/train/packed_encoder.h>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

/// All that a head needs to know of some inputs, on the CPU. To correct a concept, change it here.
struct Readout {
  at::Tensor logits;           ///< The encoder's, [rows, concepts]; without one, the inputs.
  at::Tensor concepts;         ///< What the head sees, as floats of the same shape.
  at::Tensor relevances = {};  ///< SENN's weights, [rows, concepts, classes].

  /// Returns the rows from `begin` up to `end`, sharing their memory.
  [[nodiscard]] Readout slice(std::int64_t begin, std::int64_t end) const;
};

/// Any model of the zoo, ready to predict: a Neural DNF, a baseline, or a constraint task's
/// network.
///
/// @snippet reuse_zoo_model.cpp predict
struct TrainedModel {
  Architecture architecture;  ///< What the network was built from.
  NeuralDnf network;          ///< Null unless it is a Neural DNF.
  /// These, not the network's DNF layer, make the predictions. Other models have only the names.
  modules::RuleSet rules;
  Json training;                ///< How it was trained: benchmark, recipe, seed and settings.
  Json metrics;                 ///< The model's scores; see docs/formats.md.
  Baseline baseline = nullptr;  ///< Null unless it is a baseline.
  Encoder headless = nullptr;   ///< Null unless its head is Head::None, as a constraint task's is.
  /// What predicts in the place of an encoder with binary layers.
  std::shared_ptr<PackedEncoder> packed = std::make_shared<PackedEncoder>();

  /// Returns whether it is a Neural DNF.
  [[nodiscard]] bool has_rules() const { return !network.is_empty(); }
  /// Returns #network, #baseline or #headless, whichever it has.
  [[nodiscard]] torch::nn::Module& module() const;
  /// Returns the model's encoder, shared, which may be empty.
  [[nodiscard]] torch::nn::AnyModule encoder() const;

  /// Returns an index into `rules.classes()` for each input of a batch. Images are floats in
  /// [0, 1].
  /// @throws c10::ValueError For inputs of another shape or type, or a model without classes.
  [[nodiscard]] std::vector<std::int64_t> predict(const at::Tensor& inputs) const;

  /// Returns the encoder's logits for any number of inputs, on the CPU. Images may also be bytes.
  /// @throws c10::ValueError For inputs of another shape.
  [[nodiscard]] at::Tensor logits(const at::Tensor& inputs) const;

  /// Returns the concepts of any number of inputs, as the first half of predict(). Images may also
  /// be bytes.
  [[nodiscard]] Readout read(const at::Tensor& inputs) const;

  /// Returns the class of each row of concepts, as the second half of predict().
  [[nodiscard]] std::vector<std::int64_t> classify(const Readout& readout) const;

  /// Returns a baseline's softmax or, from rules, 1 where a class fires, as a default class does
  /// when no other does: [rows, classes].
  [[nodiscard]] at::Tensor probabilities(const Readout& readout) const;
};

/// Returns a new, untrained model of any head, without metrics or a record of training.
/// @param names Of the concepts and the classes, with any rules.
TrainedModel build_model(const Architecture& architecture, modules::RuleSet names);

/// Returns the names for a model with Head::None. Its outputs are the `classes`, if there are any.
modules::RuleSet output_names(const std::vector<std::string>& classes);

/// Turns images stored as bytes into the floats that an encoder takes; leaves other inputs alone.
at::Tensor scaled(const at::Tensor& inputs);

/// @}
}  // namespace boat::zoo
