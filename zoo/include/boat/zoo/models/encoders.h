#pragma once

#include <torch/nn/modules/container/sequential.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

/// @file
/// Networks from inputs to concept logits. Those for images take values in [0, 1], and are
/// fastest on channels-last batches.

namespace boat::zoo {
/// @addtogroup zoo_models
/// @{

/// The shape of an encoder.
struct EncoderOptions {
  std::vector<std::int64_t> input_shape;  ///< {features} or {channels, height, width}.
  std::int64_t concepts = 0;              ///< The number of logits for each input.
  std::int64_t width = 32;  ///< The channels of the first convolution; later ones have more.
  /// The starting deviation of the logits, where they are normalised. SemHash's noise has
  /// deviation 1.
  double gain = 3;
  /// Whether the concepts are taught from annotations. Otherwise the logits are batch-normalised,
  /// which keeps a concept from becoming constant before the rules have found a use for it.
  bool annotated = false;
  double dropout = 0;      ///< Before the linear layers, in the encoders that have any.
  std::int64_t depth = 2;  ///< The hidden layers or rounds, where an encoder has no fixed number.
};

/// Layers in sequence. Unlike a `torch::nn::Sequential`, it fits in a `torch::nn::AnyModule`.
class EncoderImpl : public torch::nn::Cloneable<EncoderImpl> {
 public:
  /// Shares the layers.
  explicit EncoderImpl(const torch::nn::Sequential& sequence);

  /// Runs a batch through each layer in turn.
  at::Tensor forward(const at::Tensor& inputs) { return layers->forward(inputs); }
  void reset() override;

  torch::nn::Sequential layers;  ///< The layers, from the first to the last.
};
/// Holds an EncoderImpl.
TORCH_MODULE(Encoder);

/// What an encoder takes, after the batch's dimension.
enum class InputKind : std::uint8_t {
  Vectors,  ///< Floats, [features].
  Images,   ///< Floats in [0, 1], [channels, height, width].
  Boards,   ///< Whole numbers, [cells], as int64.
};

/// An encoder by name, so that a stored model can build it again.
///
/// @snippet own_benchmark.cpp encoder
struct EncoderKind {
  std::string name;                      ///< What Architecture::encoder and stored models call it.
  InputKind inputs = InputKind::Images;  ///< The kind of input that it takes.
  /// Which of `width`, `depth`, `gain` and `dropout` it reads.
  std::vector<std::string> settings = {"width"};
  std::function<Encoder(const EncoderOptions&)> build = nullptr;  ///< Returns a new, untrained one.
  bool has_bits =
      false;  ///< Whether it has binary layers. It then predicts, and is stored, packed.

  /// Returns whether it reads a setting: `width`, `depth`, `gain` or `dropout`.
  [[nodiscard]] bool reads(const std::string& setting) const;
};

/// Makes an encoder known to build() and load_model(). Returns true, so that a constant at the top
/// level of a file can call it before `main`.
/// @throws c10::ValueError If its name is taken, or it has no build function.
bool register_encoder(EncoderKind kind);

/// Lists the registered encoders, sorted by name.
std::vector<EncoderKind> encoders();

/// Returns the registered encoder of this name.
/// @throws c10::ValueError If there is none.
const EncoderKind& find_encoder(const std::string& name);

/// One linear layer on standardised features.
Encoder linear_encoder(const EncoderOptions& options);

/// Two linear layers on standardised features, such as those of a pretrained network.
Encoder adapter_encoder(const EncoderOptions& options);

/// Two convolutions and two linear layers, without normalisation.
Encoder lenet_encoder(const EncoderOptions& options);

/// That network with a batch norm after each layer, which the `paper` recipes use.
Encoder lenet_bn_encoder(const EncoderOptions& options);

/// The LeNet of CL-STE's authors, whose width is 6: two convolutions and three linear layers.
Encoder classic_lenet_encoder(const EncoderOptions& options);

/// EncoderOptions::depth hidden layers of EncoderOptions::width units, with ReLUs.
Encoder mlp_encoder(const EncoderOptions& options);

/// Three convolutions and two linear layers, each batch-normalised: enough for handwriting.
Encoder convnet_encoder(const EncoderOptions& options);

/// Five padded 3 x 3 convolutions and two linear layers, each batch-normalised: for small photos.
Encoder vgg_encoder(const EncoderOptions& options);

/// Seven 3 x 3 convolutions with two shortcuts, and two linear layers. It has
/// half the weights of vgg_encoder(), and with enough epochs is more accurate.
Encoder small_resnet_encoder(const EncoderOptions& options);

/// Three stages of EncoderOptions::depth convolutions whose weights and inputs are binary. Each has
/// a shortcut, as in Bi-Real Net (Liu et al., 2018). Only the first convolution, the batch norms
/// and the last layer are continuous.
Encoder binary_resnet_encoder(const EncoderOptions& options);

/// Two linear layers on a frozen ResNet18, which is its first layer and whose weights are still to
/// be loaded. In place of images it also takes the backbone's features, so that they can be kept.
///
/// For annotated concepts, a softmax takes the place of the ReLU between the two, so that the
/// logits are a mixture of learned patterns. Concepts that are annotated by class come in such
/// patterns.
Encoder resnet18_encoder(const EncoderOptions& options);

/// Applies one encoder to each of `parts` images, which an input holds along its channels, and
/// puts their logits side by side.
Encoder shared_encoder(const Encoder& encoder, std::int64_t parts);

/// Joins the `parts` images of an input into one, each below the last, and gives that to an
/// encoder.
Encoder stacking_encoder(const Encoder& encoder, std::int64_t parts);

/// @}
}  // namespace boat::zoo
