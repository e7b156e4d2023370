#pragma once

#include <torch/nn/modules/container/any.h>

#include <boat/modules/dnf.h>
#include <boat/modules/semhash.h>

namespace boat::zoo {
/// @addtogroup zoo_models
/// @{

/// Neural DNF: an encoder gives a logit for each concept, SemHash makes the concepts binary, and a
/// DNF layer classifies them. All of it trains together, from class labels alone.
///
/// @snippet reuse_zoo_model.cpp encoder
class NeuralDnfImpl : public torch::nn::Cloneable<NeuralDnfImpl> {
 public:
  /// Puts SemHash and a new DNF layer after an encoder.
  /// @param concept_encoder Any module from a batch to logits, [batch, concepts]. It is shared,
  ///   not copied. If it is empty, the inputs are the concepts.
  NeuralDnfImpl(torch::nn::AnyModule concept_encoder, const modules::DnfOptions& dnf_options,
                const modules::SemHashOptions& semhash_options = {});

  /// Returns the concepts, [batch, concepts]: in evaluation, exact zeros and ones.
  at::Tensor concepts(const at::Tensor& inputs);

  /// Returns how far each class fires, [batch, classes].
  at::Tensor forward(const at::Tensor& inputs) { return dnf(concepts(inputs)); }

  void reset() override;

  torch::nn::AnyModule encoder;  ///< From inputs to the concepts' logits; may be empty.
  modules::SemHash semhash;      ///< From logits to concepts.
  modules::Dnf dnf;              ///< From concepts to classes.

 private:
  void register_parts();
};
/// Holds a NeuralDnfImpl.
TORCH_MODULE(NeuralDnf);

/// @}
}  // namespace boat::zoo
