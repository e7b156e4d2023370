#pragma once

#include <torch/nn/modules/container/any.h>

#include <mutex>

#include <boat/state_dict.h>

namespace boat::zoo {

/// Keeps a copy of a binary encoder that runs on the packed kernels, while the encoder itself stays
/// trainable.
/// @ingroup zoo_train
class PackedEncoder {
 public:
  /// Returns the copy, on the CPU. It is made again if the encoder's tensors have changed.
  torch::nn::AnyModule of(const torch::nn::AnyModule& encoder);

 private:
  std::mutex mutex_;
  StateDict copied_;  ///< The encoder's values, since not every write raises a tensor's version.
  torch::nn::AnyModule copy_;
};

}  // namespace boat::zoo
