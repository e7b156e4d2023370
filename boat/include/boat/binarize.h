#pragma once

#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include <boat/layers.h>

namespace boat {
/// @addtogroup layers
/// @{

/// What binarize() did to a model. Print it for a table.
struct BinarizeReport {
  /// A layer that is now binary.
  struct Converted {
    std::string name;  ///< Its path in the model.
    double error;      ///< How far its weights moved, as a share of their norm.
  };
  /// A module that keeps its float weights.
  struct Left {
    std::string name;    ///< Its path in the model.
    std::string reason;  ///< Why, as in "it is in skip".
  };

  std::int64_t planes = 1;                ///< The bits for each converted weight.
  std::vector<Converted> converted = {};  ///< In the model's order.
  std::vector<Left> left = {};            ///< In the model's order.
  std::int64_t bytes_before = 0;          ///< Of all parameters and buffers.
  std::int64_t bytes_after = 0;           ///< Of the same, once the bits are packed.
};

/// Prints each layer on a line, and then the sizes.
std::ostream& operator<<(std::ostream& stream, const BinarizeReport& report);

/// Returns the binary layer that is closest to a float one, to train on from.
///
/// The first plane keeps the weights' signs, and scales each output by their mean size. Each
/// further plane does the same for what the earlier ones leave. A bit starts the firmer, the larger
/// that remainder was. The result has the layer's device, type and mode, is frozen if that was, and
/// has a copy of its bias.
/// @param planes The bits for each weight, from 1 to 8.
/// @throws c10::ValueError For other planes, or weights that are not finite.
BinaryLinear binarize(const torch::nn::Linear& layer, std::int64_t planes = 1);
/// Returns the binary convolution that is closest to a float one, fitted as a linear layer is.
BinaryConv1d binarize(const torch::nn::Conv1d& layer, std::int64_t planes = 1);
/// Returns the binary convolution that is closest to a float one, fitted as a linear layer is.
BinaryConv2d binarize(const torch::nn::Conv2d& layer, std::int64_t planes = 1);
/// Returns the binary convolution that is closest to a float one, fitted as a linear layer is.
BinaryConv3d binarize(const torch::nn::Conv3d& layer, std::int64_t planes = 1);

/// Replaces the linear layers and convolutions of a `Sequential`, and of any within it, in place.
/// A layer that a module holds as a member cannot change its type, and is left.
/// @param skip Paths of modules to leave, with all that they hold. `*` stands for any text.
/// @throws c10::ValueError Also for a path that matches nothing. The model is then as it was.
///
/// @snippet pretrained.cpp binarize
BinarizeReport binarize(const torch::nn::Sequential& model, std::int64_t planes = 1,
                        const std::vector<std::string>& skip = {});

/// @}
}  // namespace boat
