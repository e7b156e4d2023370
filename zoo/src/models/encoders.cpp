#include <boat/zoo/models/encoders.h>

#include <torch/nn/init.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/functional.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/pooling.h>

#include <algorithm>
#include <cmath>

#include <boat/layers.h>
#include <boat/sign.h>
#include <boat/zoo/detail/check_range.h>
#include <boat/zoo/models/layers.h>
#include <boat/zoo/models/resnet.h>

namespace boat::zoo {
namespace {

namespace nn = torch::nn;

constexpr std::int64_t kHiddenUnits = 128;
constexpr std::int64_t kUsualSide = 28;
constexpr std::int64_t kLargestSide = 128;
constexpr std::int64_t kLargestPhoto = 512;
constexpr std::int64_t kLargestWidth = 512;

/// Batch normalisation without weights, by the statistics of all the data seen. LibTorch's would
/// wait for a GPU in each step, to read its count.
class StandardiseImpl : public nn::Cloneable<StandardiseImpl> {
 public:
  explicit StandardiseImpl(std::int64_t features) : features_(features) {
    StandardiseImpl::reset();
  }

  void reset() override {
    mean_ = register_buffer("running_mean", at::zeros({features_}));
    variance_ = register_buffer("running_var", at::ones({features_}));
    batches_ = register_buffer("num_batches_tracked", at::zeros({}, at::kLong));
  }

  at::Tensor forward(const at::Tensor& inputs) {
    const auto normalise = [&](const at::Tensor& mean, const at::Tensor& variance) {
      return at::batch_norm(inputs, {}, {}, mean, variance, is_training(), /*momentum=*/1, 1e-5,
                            /*cudnn_enabled=*/false);
    };
    if (!is_training()) return normalise(mean_, variance_);
    const auto mean = at::zeros_like(mean_);
    const auto variance = at::zeros_like(variance_);
    auto outputs = normalise(mean, variance);  // It writes the batch's statistics to them.
    const auto share = batches_.add_(1).type_as(mean).reciprocal();
    mean_.lerp_(mean, share);
    variance_.lerp_(variance, share);
    return outputs;
  }

 private:
  std::int64_t features_;
  at::Tensor mean_;
  at::Tensor variance_;
  at::Tensor batches_;
};

nn::ReLU relu() { return nn::ReLU(/*inplace=*/true); }

nn::Conv2d convolution(const nn::Conv2dOptions& options) {
  nn::Conv2d layer(options);
  to_channels_last(*layer);
  return layer;
}

void check_images(const EncoderOptions& options, std::int64_t largest_side) {
  const auto& shape = options.input_shape;
  TORCH_CHECK_VALUE(
      shape.size() == 3 && std::ranges::min(shape) > 0 && std::ranges::max(shape) <= largest_side,
      "this encoder takes images, [channels, height, width], of up to ", largest_side,
      " pixels a side, got ", at::IntArrayRef(shape));
  TORCH_CHECK_VALUE(options.width > 0 && options.width <= kLargestWidth, "width must be in [1, ",
                    kLargestWidth, "], got ", options.width);
}

std::int64_t checked_features(const EncoderOptions& options) {
  TORCH_CHECK_VALUE(options.input_shape.size() == 1 && options.input_shape[0] > 0,
                    "this encoder takes vectors, got inputs of shape ",
                    at::IntArrayRef(options.input_shape));
  return options.input_shape[0];
}

/// The first, 5 x 5 convolution. It pads small images, so that the later layers fit.
nn::Conv2dOptions first_convolution(const EncoderOptions& options) {
  check_images(options, kLargestSide);
  const auto& shape = options.input_shape;
  const auto padding = [](auto side) { return std::max<std::int64_t>(0, kUsualSide - side) / 2; };
  return nn::Conv2dOptions(shape[0], options.width, 5)
      .padding({padding(shape[1]), padding(shape[2])});
}

/// Appends a flattening, and returns the number of features that it gives.
std::int64_t flatten(nn::Sequential& layers, const EncoderOptions& options) {
  layers->push_back(nn::Flatten());
  const at::NoGradGuard no_grad;
  layers->eval();
  const auto features = layers->forward(at::zeros(options.input_shape).unsqueeze(0)).size(1);
  layers->train();
  return features;
}

double checked_gain(const EncoderOptions& options) {
  TORCH_CHECK_VALUE(options.gain > 0 && std::isfinite(options.gain),
                    "gain must be finite and above 0, got ", options.gain);
  return options.gain;
}

nn::Dropout dropout(const EncoderOptions& options) {
  check_range("dropout", options.dropout, 0, 0.95);
  return nn::Dropout(options.dropout);
}

/// Appends the last layer, from `features` to the logits.
Encoder finish(nn::Sequential layers, std::int64_t features, const EncoderOptions& options) {
  layers->push_back(nn::Linear(features, options.concepts));
  if (!options.annotated) {
    nn::BatchNorm1d normalization(options.concepts);
    nn::init::constant_(normalization->weight, checked_gain(options));
    layers->push_back(normalization);
  }
  return Encoder(layers);
}

/// Appends a flattening, a batch-normalised hidden layer, and the last layer.
Encoder finish_after_hidden_layer(nn::Sequential layers, std::int64_t hidden,
                                  const EncoderOptions& options) {
  const auto features = flatten(layers, options);
  layers->extend(*nn::Sequential(dropout(options), nn::Linear(features, hidden),
                                 nn::BatchNorm1d(hidden), relu()));
  return finish(layers, hidden, options);
}

nn::Functional stateless(std::function<at::Tensor(at::Tensor)> function) {
  return nn::Functional(std::move(function));
}

/// A padded 3 x 3 convolution with its batch norm and ReLU. Any pooling comes before those two,
/// which leaves them a quarter of the work.
nn::Sequential convolution_block(std::int64_t from, std::int64_t to, bool pools) {
  nn::Sequential layers(convolution(nn::Conv2dOptions(from, to, 3).padding(1).bias(false)));
  if (pools) layers->push_back(MaxPool(/*edges=*/true));
  layers->extend(*nn::Sequential(nn::BatchNorm2d(to), relu()));
  return layers;
}

/// One binary convolution beside a shortcut. One that widens also halves the image.
Residual binary_block(std::int64_t from, std::int64_t to) {
  BinaryConv2d layer(from, to, 3, {.stride = to / from, .padding = 1, .affine = false});
  to_channels_last(*layer);
  return Residual(
      nn::Sequential(nn::BatchNorm2d(from), Sign(), layer, relu(), nn::BatchNorm2d(to)));
}

const std::array kEncoders{
    register_encoder({"linear", InputKind::Vectors, {"gain"}, linear_encoder}),
    register_encoder(
        {"adapter", InputKind::Vectors, {"width", "gain", "dropout"}, adapter_encoder}),
    register_encoder({"mlp", InputKind::Vectors, {"width", "depth"}, mlp_encoder}),
    register_encoder({"lenet", InputKind::Images, {"width"}, lenet_encoder}),
    register_encoder(
        {"lenet-bn", InputKind::Images, {"width", "gain", "dropout"}, lenet_bn_encoder}),
    register_encoder({"classic-lenet", InputKind::Images, {"width"}, classic_lenet_encoder}),
    register_encoder({"convnet", InputKind::Images, {"width", "gain"}, convnet_encoder}),
    register_encoder({"vgg", InputKind::Images, {"width", "gain", "dropout"}, vgg_encoder}),
    register_encoder(
        {"small-resnet", InputKind::Images, {"width", "gain", "dropout"}, small_resnet_encoder}),
    register_encoder({"binary-resnet",
                      InputKind::Images,
                      {"width", "depth", "gain"},
                      binary_resnet_encoder,
                      /*has_bits=*/true}),
    register_encoder(
        {"resnet18", InputKind::Images, {"width", "gain", "dropout"}, resnet18_encoder})};

}  // namespace

EncoderImpl::EncoderImpl(const nn::Sequential& sequence)
    : layers(register_module("layers", sequence)) {}

void EncoderImpl::reset() {
  layers =
      register_module("layers", std::dynamic_pointer_cast<nn::SequentialImpl>(layers->clone()));
}

Encoder linear_encoder(const EncoderOptions& options) {
  const auto features = checked_features(options);
  // Concepts that start alike tend to stay parallel, so they start uncorrelated and balanced.
  nn::Linear layer(features, options.concepts);
  nn::init::orthogonal_(layer->weight, checked_gain(options));
  nn::init::zeros_(layer->bias);
  return Encoder(nn::Sequential(StandardiseImpl(features), layer));
}

Encoder adapter_encoder(const EncoderOptions& options) {
  const auto features = checked_features(options);
  check_range("width", options.width, 1, kLargestWidth);
  const nn::Sequential layers(StandardiseImpl(features), dropout(options),
                              nn::Linear(features, options.width), relu());
  return finish(layers, options.width, options);
}

Encoder lenet_encoder(const EncoderOptions& options) {
  const auto first = first_convolution(options);
  nn::Sequential layers(convolution(first), MaxPool(), relu(),
                        convolution({options.width, 2 * options.width, 5}), MaxPool(), relu());
  const auto features = flatten(layers, options);
  layers->extend(*nn::Sequential(nn::Linear(features, kHiddenUnits), relu(),
                                 nn::Linear(kHiddenUnits, options.concepts)));
  return Encoder(layers);
}

Encoder lenet_bn_encoder(const EncoderOptions& options) {
  const auto first = first_convolution(options).bias(false);
  const auto wide = 2 * options.width;
  nn::Sequential layers(convolution(first), MaxPool(), nn::BatchNorm2d(options.width), relu(),
                        convolution(nn::Conv2dOptions(options.width, wide, 5).bias(false)),
                        MaxPool(), nn::BatchNorm2d(wide), relu());
  return finish_after_hidden_layer(layers, kHiddenUnits, options);
}

Encoder classic_lenet_encoder(const EncoderOptions& options) {
  const auto& shape = options.input_shape;
  TORCH_CHECK_VALUE(
      shape.size() == 3 && shape[1] >= 16 && shape[2] >= 16 && std::ranges::max(shape) <= 128,
      "the classic LeNet takes images of 16 to 128 pixels a side, got ", at::IntArrayRef(shape));
  check_range("width", options.width, 2, kLargestWidth);
  const auto wide = options.width * 8 / 3;
  const auto left = [](std::int64_t side) { return ((side - 4) / 2 - 4) / 2; };
  return Encoder(nn::Sequential(
      nn::Functional([](const at::Tensor& images) { return (images - 0.1307) / 0.3081; }),
      nn::Conv2d(shape[0], options.width, 5), nn::MaxPool2d(2), nn::ReLU(),
      nn::Conv2d(options.width, wide, 5), nn::MaxPool2d(2), nn::ReLU(), nn::Flatten(),
      nn::Linear(wide * left(shape[1]) * left(shape[2]), 120), nn::ReLU(), nn::Linear(120, 84),
      nn::ReLU(), nn::Linear(84, options.concepts)));
}

Encoder mlp_encoder(const EncoderOptions& options) {
  TORCH_CHECK_VALUE(options.input_shape.size() == 1, "mlp takes vectors");
  check_range("width", options.width, 2, kLargestWidth);
  check_range("depth", options.depth, 1, 64);
  nn::Sequential layers;
  auto inputs = options.input_shape.front();
  check_range("the number of inputs", inputs, 1, 10'000);
  for (std::int64_t layer = 0; layer < options.depth; ++layer) {
    layers->extend(*nn::Sequential(nn::Linear(inputs, options.width), nn::ReLU()));
    inputs = options.width;
  }
  layers->push_back(nn::Linear(inputs, options.concepts));
  return Encoder(layers);
}

Encoder convnet_encoder(const EncoderOptions& options) {
  const auto first = first_convolution(options).bias(false);
  const auto wide = 2 * options.width;
  // Pooling comes first, which leaves a quarter of the work to the layers after it.
  nn::Sequential layers(convolution(first), MaxPool(), nn::BatchNorm2d(options.width), relu(),
                        convolution(nn::Conv2dOptions(options.width, wide, 3).bias(false)),
                        nn::BatchNorm2d(wide), relu(),
                        convolution(nn::Conv2dOptions(wide, wide, 3).bias(false)), MaxPool(),
                        nn::BatchNorm2d(wide), relu());
  const auto features = flatten(layers, options);
  layers->extend(
      *nn::Sequential(nn::Linear(features, kHiddenUnits), nn::BatchNorm1d(kHiddenUnits), relu()));
  return finish(layers, kHiddenUnits, options);
}

Encoder vgg_encoder(const EncoderOptions& options) {
  check_images(options, kLargestSide);
  nn::Sequential layers;
  auto channels = options.input_shape[0];
  for (const auto& [times, pools] :
       {std::pair{1, true}, {2, false}, {2, true}, {4, false}, {4, true}}) {
    layers->extend(*convolution_block(channels, times * options.width, pools));
    channels = times * options.width;
  }
  return finish_after_hidden_layer(layers, 2 * kHiddenUnits, options);
}

Encoder small_resnet_encoder(const EncoderOptions& options) {
  check_images(options, kLargestSide);
  const auto width = options.width;
  auto layers = convolution_block(options.input_shape[0], width, /*pools=*/true);
  for (const auto& [from, to] : {std::pair{width, 2 * width}, {2 * width, 3 * width}}) {
    layers->extend(*convolution_block(from, to, /*pools=*/from > width));
    auto branch = convolution_block(to, to, /*pools=*/false);
    branch->extend(*convolution_block(to, to, /*pools=*/false));
    layers->push_back(Residual(branch));
  }
  layers->extend(*nn::Sequential(MaxPool(/*edges=*/true), MaxPool(/*edges=*/true)));
  return finish_after_hidden_layer(layers, kHiddenUnits, options);
}

Encoder binary_resnet_encoder(const EncoderOptions& options) {
  check_images(options, kLargestSide);
  check_range("depth", options.depth, 1, 16);
  auto channels = options.width;
  nn::Sequential layers(
      convolution(nn::Conv2dOptions(options.input_shape[0], channels, 3).padding(1).bias(false)),
      MaxPool(/*edges=*/true), nn::BatchNorm2d(channels));
  for (const auto times : {1, 2, 4}) {
    for (std::int64_t block = 0; block < options.depth; ++block) {
      layers->push_back(binary_block(channels, times * options.width));
      channels = times * options.width;
    }
  }
  layers->extend(
      *nn::Sequential(nn::BatchNorm2d(channels), relu(), nn::AdaptiveAvgPool2d(1), nn::Flatten()));
  return finish(layers, channels, options);
}

Encoder resnet18_encoder(const EncoderOptions& options) {
  check_images(options, kLargestPhoto);
  constexpr auto kFeatures = ResNet18Impl::kFeatures;
  const auto hidden = 32 * options.width;
  const auto standardise =
      stateless([](const at::Tensor& features) { return at::layer_norm(features, {kFeatures}); });
  nn::Sequential layers(ResNet18(), standardise, dropout(options), nn::Linear(kFeatures, hidden));
  if (options.annotated) {
    layers->extend(*nn::Sequential(nn::Softmax(1), nn::Linear(hidden, options.concepts),
                                   nn::BatchNorm1d(options.concepts)));
    return Encoder(layers);
  }
  layers->push_back(relu());
  return finish(layers, hidden, options);
}

Encoder shared_encoder(const Encoder& encoder, std::int64_t parts) {
  const Encoder split(nn::Sequential(nn::Unflatten(nn::UnflattenOptions(1, {parts, -1})),
                                     nn::Flatten(nn::FlattenOptions().start_dim(0).end_dim(1))));
  const Encoder join(
      nn::Sequential(nn::Unflatten(nn::UnflattenOptions(0, {-1, parts})), nn::Flatten()));
  return Encoder(nn::Sequential(split, encoder, join));
}

Encoder stacking_encoder(const Encoder& encoder, std::int64_t parts) {
  const auto stack = [parts](const at::Tensor& inputs) {
    return at::cat(inputs.chunk(parts, 1), 2);
  };
  return Encoder(nn::Sequential(stateless(stack), encoder));
}

}  // namespace boat::zoo
