#pragma once

#include <torch/nn/modules/container/sequential.h>

/// @file
/// The layers of the zoo's encoders that LibTorch lacks.

namespace boat::zoo {
/// @addtogroup zoo_models
/// @{

/// max_pool() as a layer.
class MaxPoolImpl : public torch::nn::Cloneable<MaxPoolImpl> {
 public:
  /// @param edges Whether an odd last row or column gets windows of its own.
  explicit MaxPoolImpl(bool edges = false) : keep_edges(edges) {}

  /// Halves the sides of [batch, channels, height, width].
  [[nodiscard]] at::Tensor forward(const at::Tensor& maps);
  void reset() override {}

  bool keep_edges;  ///< Whether an odd last row or column gets windows of its own.
};
/// Holds a MaxPoolImpl.
TORCH_MODULE(MaxPool);

/// Adds a branch's output to its input. The shortcut has no weights: where the branch halves the
/// sides and doubles the channels, it averages each 2 x 2 window and repeats the channels.
class ResidualImpl : public torch::nn::Cloneable<ResidualImpl> {
 public:
  /// Shares the branch's layers.
  explicit ResidualImpl(const torch::nn::Sequential& layers);

  /// Maps [batch, channels, height, width] to the branch's shape.
  at::Tensor forward(const at::Tensor& maps);
  void reset() override;

  torch::nn::Sequential branch;  ///< The layers beside the shortcut.
};
/// Holds a ResidualImpl.
TORCH_MODULE(Residual);

/// @}
}  // namespace boat::zoo
