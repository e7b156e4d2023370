#pragma once

#include <torch/nn/modules/container/any.h>
#include <torch/nn/modules/container/sequential.h>

#include <boat/modules/semhash.h>

namespace boat::zoo {
/// @addtogroup zoo_models
/// @{

/// What classifies the concepts.
enum class Head : std::uint8_t {
  Dnf,     ///< A DNF layer, which learns rules.
  Linear,  ///< One linear layer.
  Mlp,     ///< One hidden layer of 64 units.
  /// A self-explaining network (Alvarez-Melis and Jaakkola, 2018): linear, with weights in [-1, 1]
  /// that a second network gives for each input.
  Senn,
  Blackbox,  ///< Nothing: the encoder gives a logit for each class.
  None,  ///< There are no concepts: the encoder's logits are the outputs, as in a constraint task.
};

/// What a baseline's head sees of a concept's logit.
enum class ConceptValues : std::uint8_t {
  Binary,         ///< What SemHash makes of it.
  Probabilities,  ///< The logit's sigmoid.
  Logits,         ///< The logit itself.
};

/// The shape of a Baseline.
struct BaselineOptions {
  Head head = Head::Linear;                      ///< What classifies the concepts; not Head::Dnf.
  std::int64_t concepts = 0;                     ///< The head's inputs.
  std::int64_t classes = 0;                      ///< The head's outputs.
  ConceptValues values = ConceptValues::Binary;  ///< What it sees of each.
};

/// The models that Neural DNF is compared with: the same encoder under a continuous head.
class BaselineImpl : public torch::nn::Module {
 public:
  /// Puts a new head after an encoder.
  /// @param concept_encoder As for NeuralDnf. If it is empty, the inputs are the concepts, and the
  ///   head sees their negations too, as a DNF does.
  /// @param relevance_network For Head::Senn: from a batch to [batch, concepts x classes].
  /// @throws c10::ValueError If the head is Head::Dnf, or lacks a network that it needs.
  BaselineImpl(torch::nn::AnyModule concept_encoder, const BaselineOptions& baseline_options,
               torch::nn::AnyModule relevance_network = {});

  /// Returns what the head sees of the encoder's logits, [batch, concepts].
  [[nodiscard]] at::Tensor activate(const at::Tensor& logits) const;

  /// Returns SENN's weights, [batch, concepts, classes]; for other heads, an undefined tensor.
  at::Tensor relevances(const at::Tensor& inputs);

  /// Returns the classes' logits, [batch, classes].
  at::Tensor classify(const at::Tensor& concepts, const at::Tensor& senn_weights);

  /// Maps a batch to the classes' logits, [batch, classes].
  at::Tensor forward(const at::Tensor& inputs);

  BaselineOptions options;         ///< The options that the model was made with.
  torch::nn::AnyModule encoder;    ///< From inputs to the concepts' logits; may be empty.
  torch::nn::AnyModule relevance;  ///< SENN's second network; otherwise empty.
  modules::SemHash semhash;        ///< For ConceptValues::Binary.
  torch::nn::Sequential head;      ///< The layers of Head::Linear or Head::Mlp.
};
/// Holds a BaselineImpl.
TORCH_MODULE(Baseline);

/// @}
}  // namespace boat::zoo
