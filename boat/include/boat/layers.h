#pragma once

#include <torch/expanding_array.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <boat/binary_parameter.h>
#include <boat/detail/layer.h>
#include <boat/padding_mode.h>

namespace boat {

namespace detail {
class PackedLayer;
class Packer;
}  // namespace detail

/// @addtogroup layers
/// @{

/// Settings of a BinaryLinear.
struct BinaryLinearOptions {
  /// Scale each sum of n products by a learned gain over \f$\sqrt n\f$, and add a learned bias, so
  /// that the layer can stand in for a continuous one. Before a batch norm, turn it off.
  bool affine = true;
  Coding coding = Coding::PlusMinus;  ///< The weights' two values.
  /// The noise's first temperature. There is none by default: noise shrinks the weights in
  /// training only, which a batch norm's running statistics would then get wrong.
  std::optional<double> temperature = kNoNoise;
  std::optional<bool> bias = {};  ///< Whether to add a learned bias; by default, if #affine.
  /// The bits for each weight. Each plane of bits has gains of its own, and the layer adds their
  /// results, so two planes give a weight four values. More than one needs #affine.
  std::int64_t planes = 1;
};

/// Settings of a BinaryConv over `D` dimensions. One number stands for all of them.
template <std::size_t D>
struct BinaryConvOptions {
  torch::ExpandingArray<D> stride = 1;    ///< The distance between outputs.
  torch::ExpandingArray<D> padding = 0;   ///< What is added on each side.
  torch::ExpandingArray<D> dilation = 1;  ///< The distance between a kernel's points.
  std::int64_t groups = 1;                ///< Blocks of channels that are convolved separately.
  /// What the padding holds. With 1 or -1, inputs that are signs stay binary.
  double padding_value = 0;
  bool affine = true;                 ///< Whether to learn a gain and a bias for each output.
  Coding coding = Coding::PlusMinus;  ///< The weights' two values.
  /// The noise's first scale; by default there is none.
  std::optional<double> temperature = kNoNoise;
  std::optional<bool> bias = {};  ///< Whether to add a learned bias; by default, if #affine.
  PaddingMode padding_mode = PaddingMode::Constant;  ///< Where the padding's values come from.
  /// Pad so that the output has the input's size, in place of #padding. It needs a stride of 1.
  bool same_padding = false;
  std::int64_t planes = 1;  ///< The bits for each weight, as in BinaryLinearOptions::planes.
};

/// What BinaryLinearImpl and BinaryConvImpl share: their parameters, and how they compute.
class BinaryLayer {
 public:
  /// [outputs × planes, inputs / groups, size...], with each output's planes in turn. After pack()
  /// it is empty.
  BinaryParameter kernel = nullptr;
  at::Tensor gain;  ///< [outputs × planes], from 1 / √planes; undefined unless the layer is affine.
  at::Tensor bias;  ///< [outputs], from 0; undefined if the layer has no bias.

 protected:
  /// Gives the module its parameters, with random bits of the given shape.
  void register_parts(torch::nn::Module& module, at::IntArrayRef shape,
                      const BinaryLinearOptions& options);
  /// Runs the layer on an input whose shape has been checked.
  [[nodiscard]] at::Tensor run(const at::Tensor& input, bool is_training) const;
  /// Returns nothing or, after pack(), which kernel runs the layer.
  [[nodiscard]] std::string kernel_note() const {
    return describe_ ? ": " + describe_() + " " : "";
  }

  detail::Window window_;    ///< How the kernel slides; empty for a linear layer.
  std::int64_t groups_ = 1;  ///< Blocks of channels that are convolved separately.

 private:
  friend detail::Packer;
  std::int64_t planes_ = 1;
  std::shared_ptr<const detail::PackedLayer> packed_;
  std::function<std::string()> describe_;  ///< Names the kernel that runs it once it is packed.
};

// NOLINTBEGIN(misc-multiple-inheritance): Cloneable must be a base of each layer, not of all.

/// A linear layer with binary weights, which start at random:
/// \f$y = \mathrm{gain} \cdot Wx / \sqrt{n} + \mathrm{bias}\f$.
///
/// @snippet shortest.cpp train
class BinaryLinearImpl : public BinaryLayer, public torch::nn::Cloneable<BinaryLinearImpl> {
 public:
  /// Makes a layer from `inputs` features to `outputs`.
  /// @throws c10::ValueError If a size is below 1, or the temperature out of range.
  BinaryLinearImpl(std::int64_t inputs, std::int64_t outputs,
                   const BinaryLinearOptions& options = {});

  /// Maps [..., inputs] to [..., outputs].
  /// @throws c10::ValueError For an input of another shape.
  [[nodiscard]] at::Tensor forward(const at::Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& stream) const override {
    stream << this->name() << kernel_note();
  }

 private:
  std::int64_t inputs_;
  std::int64_t outputs_;
  BinaryLinearOptions options_;
};

/// Holds a BinaryLinearImpl. It is spelt out so that options can be given in braces.
class BinaryLinear : public torch::nn::ModuleHolder<BinaryLinearImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  /// Makes the layer.
  BinaryLinear(std::int64_t inputs, std::int64_t outputs, const BinaryLinearOptions& options = {})
      : ModuleHolder(std::make_shared<BinaryLinearImpl>(inputs, outputs, options)) {}
};

/// A convolution over 1, 2 or 3 dimensions with binary weights, scaled as in BinaryLinearImpl.
///
/// @snippet binary_mnist.cpp network
template <std::size_t D>
class BinaryConvImpl : public BinaryLayer, public torch::nn::Cloneable<BinaryConvImpl<D>> {
 public:
  /// Makes a layer from `inputs` channels to `outputs`, with kernels of the given `size`.
  /// @throws c10::ValueError If a size or an option is out of range.
  BinaryConvImpl(std::int64_t inputs, std::int64_t outputs, torch::ExpandingArray<D> size,
                 const BinaryConvOptions<D>& options = {});

  /// Returns the options that the layer was made with.
  [[nodiscard]] const BinaryConvOptions<D>& options() const { return options_; }

  /// Maps [batch, inputs, ...] to [batch, outputs, ...].
  /// @throws c10::ValueError For an input of another shape.
  [[nodiscard]] at::Tensor forward(const at::Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& stream) const override {
    stream << this->name() << kernel_note();
  }

 private:
  std::int64_t inputs_;
  std::int64_t outputs_;
  BinaryConvOptions<D> options_;
};

// NOLINTEND(misc-multiple-inheritance)

/// Holds a BinaryConvImpl. It is spelt out so that options can be given in braces.
template <std::size_t D>
class BinaryConv : public torch::nn::ModuleHolder<BinaryConvImpl<D>> {
 public:
  using torch::nn::ModuleHolder<BinaryConvImpl<D>>::ModuleHolder;
  /// Makes the layer.
  BinaryConv(std::int64_t inputs, std::int64_t outputs, torch::ExpandingArray<D> size,
             const BinaryConvOptions<D>& options = {})
      : torch::nn::ModuleHolder<BinaryConvImpl<D>>(
            std::make_shared<BinaryConvImpl<D>>(inputs, outputs, size, options)) {}
};

using BinaryConv1d = BinaryConv<1>;  ///< For [batch, channels, length].
using BinaryConv2d = BinaryConv<2>;  ///< For [batch, channels, height, width].
using BinaryConv3d = BinaryConv<3>;  ///< For [batch, channels, depth, height, width].

/// Lays out a model's tensors of four and five dimensions with their channels last, which makes
/// convolutions faster. An optimizer's state follows.
void to_channels_last(torch::nn::Module& model);

/// @}
}  // namespace boat
