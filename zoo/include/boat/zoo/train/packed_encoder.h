#pragma once

#include <torch/nn/modules/container/any.h>

#include <mutex>
#include <vector>

namespace boat::zoo {

/// Keeps a copy of a binary encoder that runs on the packed kernels, while the encoder itself stays
/// trainable.
/// @ingroup zoo_train
class PackedEncoder {
 public:
  /// Returns the copy, on the CPU. It is made again if the encoder's tensors have been written to.
  torch::nn::AnyModule of(const torch::nn::AnyModule& encoder);

 private:
  std::mutex mutex_;
  /// Where each of the encoder's tensors lay when it was copied, and its count of writes.
  std::vector<std::pair<const void*, std::int64_t>> stamps_;
  torch::nn::AnyModule source_;  ///< Held, so that no other encoder can take its memory.
  torch::nn::AnyModule copy_;
};

}  // namespace boat::zoo
