#pragma once

#include <torch/nn/cloneable.h>
#include <torch/nn/pimpl.h>

namespace boat::modules {
/// @addtogroup dnf
/// @{

/// Settings of a SemHash.
struct SemHashOptions {
  double noise = 1;            ///< The deviation of the Gaussian noise on the logits.
  double hard_fraction = 0.5;  ///< The chance that a sample passes as zeros and ones.
  bool saturating = false;     ///< Use clamp(1.2 sigmoid - 0.1, 0, 1) in place of the sigmoid.
};

/// Improved semantic hashing (Kaiser and Bengio, 2018): turns logits into binary concepts, and
/// stays trainable.
///
/// Training adds noise to the logits z. A random part of the batch then passes as [z > 0] and the
/// rest as sigmoid(z); the gradient is always the sigmoid's. Evaluation gives [z > 0].
///
/// @snippet neural_dnf.cpp train
class SemHashImpl : public torch::nn::Cloneable<SemHashImpl> {
 public:
  /// Makes the module, which has no parameters.
  /// @throws c10::ValueError If an option is out of range.
  explicit SemHashImpl(const SemHashOptions& semhash_options = {});

  /// Maps logits, [batch, ...], to concepts in [0, 1] of the same shape and type.
  [[nodiscard]] at::Tensor forward(const at::Tensor& logits) const;

  void reset() override {}
  void pretty_print(std::ostream& stream) const override;

  SemHashOptions options;  ///< The options that the module was made with.
};

/// Holds a SemHashImpl. It is spelt out so that `SemHash({.noise = 0.5})` compiles.
class SemHash : public torch::nn::ModuleHolder<SemHashImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  SemHash() = default;
  /// Makes the module.
  explicit SemHash(const SemHashOptions& options)
      : ModuleHolder(std::make_shared<SemHashImpl>(options)) {}
};

/// @}
}  // namespace boat::modules
