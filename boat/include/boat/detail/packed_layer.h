#pragma once

#include <boat/detail/chain.h>

namespace boat::detail {

/// A binary layer on packed weights, alone. Unlike a Chain it takes every input that the trained
/// layer does.
class PackedLayer {
 public:
  PackedLayer(PackedWeights weights, Layer layer);

  /// Runs the packed kernels on the CPU. On a GPU, in float64 or for a gradient, it unpacks a block
  /// of outputs at a time for LibTorch's product.
  [[nodiscard]] at::Tensor forward(const at::Tensor& input) const;

  /// Returns the layer as a step to fuse with others. One with several planes is none.
  [[nodiscard]] std::optional<ChainStep> step() const;
  /// Returns the stage that gives each plane's results, for add_planes().
  [[nodiscard]] const Chain& chain() const { return whole_; }
  /// Says which kernel runs the layer when it is fused with nothing.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] std::optional<at::Tensor> on_16_bits(const at::Tensor& input) const;
  [[nodiscard]] at::Tensor on_unpacked_blocks(const at::Tensor& input) const;

  Layer layer_;
  steps::Binary step_;  ///< With its planes apart.
  Chain whole_;
  Chain sums_;  ///< Without the gain and the bias.
};

/// Returns whether a convolution of this input would put its result's channels last in memory.
inline bool has_channels_last(const at::Tensor& input) {
  return is_plain(input) && input.suggest_memory_format() != at::MemoryFormat::Contiguous;
}

}  // namespace boat::detail
