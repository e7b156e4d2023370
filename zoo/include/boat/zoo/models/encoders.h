#pragma once

#include <torch/nn/modules/container/sequential.h>

#include <cstdint>
#include <vector>

/// @file
/// Networks from inputs to concept logits. Those for images take values in [0, 1], and are
/// fastest on channels-last batches.

namespace boat::zoo {

struct EncoderOptions {
  std::vector<std::int64_t> input_shape;  ///< {features} or {channels, height, width}.
  std::int64_t concepts = 0;
  std::int64_t width = 32;  ///< The channels of the first convolution; later ones have twice that.
  /// The starting deviation of the logits, except in LeNet. SemHash's noise has deviation 1.
  double gain = 3;
};

/// Layers in sequence. Unlike a `torch::nn::Sequential`, it fits in a `torch::nn::AnyModule`.
class EncoderImpl : public torch::nn::Cloneable<EncoderImpl> {
 public:
  explicit EncoderImpl(const torch::nn::Sequential& sequence);

  at::Tensor forward(const at::Tensor& inputs) { return layers->forward(inputs); }
  void reset() override;

  torch::nn::Sequential layers;
};
TORCH_MODULE(Encoder);

/// One linear layer on standardised features.
Encoder linear_encoder(const EncoderOptions& options);

/// Two convolutions and two linear layers, without normalisation, as in the thesis.
Encoder lenet_encoder(const EncoderOptions& options);

/// Three convolutions and two linear layers, each batch-normalised. Normalising the logits keeps
/// a concept from becoming constant before the rules have found a use for it.
Encoder convnet_encoder(const EncoderOptions& options);

}  // namespace boat::zoo
