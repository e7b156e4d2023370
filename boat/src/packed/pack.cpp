#include <boat/pack.h>

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/pooling.h>

#include <boat/detail/packed_layer.h>
#include <boat/layers.h>
#include <boat/sign.h>

namespace boat::detail {
namespace {

namespace nn = torch::nn;

/// Stands in a Sequential for the modules of a chain, and runs them where the chain cannot answer.
class FusedModules : public nn::Module {
 public:
  FusedModules(std::shared_ptr<const Chain> chain, std::vector<nn::AnyModule> modules)
      : chain_(std::move(chain)), modules_(std::move(modules)) {}

  at::Tensor forward(at::Tensor input) {
    const auto trains = [](const nn::AnyModule& module) { return module.ptr()->is_training(); };
    if (std::ranges::none_of(modules_, trains)) {
      if (auto output = chain_->forward(input, {}, has_channels_last(input))) return *output;
    }
    for (auto& module : modules_) input = module.forward(input);
    return input;
  }

  [[nodiscard]] std::shared_ptr<nn::Module> clone(
      const std::optional<at::Device>& /*device*/) const override {
    C10_THROW_ERROR(ValueError,
                    "boat: a packed model cannot be cloned. Clone it before boat::pack.");
  }

 private:
  std::shared_ptr<const Chain> chain_;
  std::vector<nn::AnyModule> modules_;
};

/// Returns the module if it has just this type. One that is derived from it may compute otherwise.
template <typename Kind>
Kind* exactly(nn::Module& module) {
  return typeid(module) == typeid(Kind) ? dynamic_cast<Kind*>(&module) : nullptr;
}

template <typename... Kinds>
bool is_one_of(nn::Module& module) {
  return ((exactly<Kinds>(module) != nullptr) || ...);
}

Shape list_of(at::IntArrayRef values) { return values.vec(); }

template <std::size_t D, typename Conv, typename Norm, typename Pool>
std::optional<ChainStep> spatial_step(nn::Module& module) {
  if (const auto* norm = exactly<Norm>(module); norm && norm->running_mean.defined()) {
    return steps::BatchNorm{norm->running_mean, norm->running_var, norm->weight, norm->bias,
                            norm->options.eps()};
  }
  if (const auto* pool = exactly<Pool>(module)) {
    const auto& it = pool->options;
    return steps::MaxPool{{list_of(it.kernel_size()), list_of(it.stride()), list_of(it.dilation()),
                           list_of(it.padding()), list_of(it.padding()), PaddingMode::Constant, 0,
                           it.ceil_mode()}};
  }
  const auto* conv = exactly<Conv>(module);
  if (conv == nullptr) return std::nullopt;
  const auto& it = conv->options;
  const auto* padding = std::get_if<torch::ExpandingArray<D>>(&it.padding());
  if (!padding || !std::holds_alternative<torch::enumtype::kZeros>(it.padding_mode()))
    return std::nullopt;
  const Window window{list_of(it.kernel_size()), list_of(it.stride()), list_of(it.dilation()),
                      list_of(*padding), list_of(*padding)};
  return steps::FloatConv{conv->weight,
                          {.window = window, .groups = it.groups(), .bias = conv->bias}};
}

std::optional<ChainStep> library_step(nn::Module& module) {
  if (is_one_of<SignImpl>(module)) return steps::Sign{};
  if (is_one_of<nn::IdentityImpl, nn::DropoutImpl, nn::Dropout2dImpl>(module))
    return steps::Identity{};
  if (is_one_of<nn::ReLUImpl>(module)) return steps::Clamp{0, INFINITY};
  if (const auto* tanh = exactly<nn::HardtanhImpl>(module)) {
    return steps::Clamp{tanh->options.min_val(), tanh->options.max_val()};
  }
  if (const auto* flatten = exactly<nn::FlattenImpl>(module)) {
    if (flatten->options.start_dim() == 1 && flatten->options.end_dim() == -1)
      return steps::Flatten{};
  }
  auto step = spatial_step<1, nn::Conv1dImpl, nn::BatchNorm1dImpl, nn::MaxPool1dImpl>(module);
  if (!step) step = spatial_step<2, nn::Conv2dImpl, nn::BatchNorm2dImpl, nn::MaxPool2dImpl>(module);
  if (!step) step = spatial_step<3, nn::Conv3dImpl, nn::BatchNorm3dImpl, nn::MaxPool3dImpl>(module);
  return step;
}

}  // namespace

/// Packs the layers of one model.
class Packer {
 public:
  void pack(nn::Module& module) {
    auto& layer = dynamic_cast<BinaryLayer&>(module);
    if (layer.packed_) return;
    const auto& bits = *layer.kernel;
    auto& kernel = kernels_[{layer.kernel.ptr(), layer.groups_}];
    if (!kernel) {
      kernel = std::make_shared<PackedKernel>(
          PackedWeights::of(bits.weight, bits.method(), bits.coding(), layer.groups_));
      kernel->eval();
    }
    module.replace_module("kernel", kernel);
    layer.kernel = nullptr;
    layer.packed_ = std::make_shared<PackedLayer>(
        kernel->weights, Layer{layer.window_, layer.groups_, layer.gain, layer.bias,
                               /*is_training=*/false, layer.planes_});
    layer.describe_ = [packed = layer.packed_] { return packed->describe(); };
  }

  /// Replaces what the Sequential calls. Its children, which name its tensors, stay as they are.
  static void fuse(nn::SequentialImpl& sequence) {
    for (auto first = sequence.begin(); first != sequence.end();) {
      const auto chain = longest_chain({first, sequence.end()});
      const auto end =
          first + std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(chain->length()), 1);
      if (chain->length() > 1) {
        for (const auto& [place, text] : chain->describe()) {
          auto* layer =
              dynamic_cast<BinaryLayer*>(first[static_cast<std::ptrdiff_t>(place)].ptr().get());
          if (layer == nullptr) continue;
          layer->describe_ = [chain, key = place] { return chain->describe().at(key); };
        }
        auto fused = std::make_shared<FusedModules>(chain, std::vector(first, end));
        std::fill(first, end, nn::AnyModule(nn::Identity()));
        *first = nn::AnyModule(fused);
      }
      first = end;
    }
  }

 private:
  /// Looks only well past the chain's end, so that a deep model takes linear time.
  static std::shared_ptr<const Chain> longest_chain(std::span<nn::AnyModule> modules) {
    for (std::size_t reach = 16;; reach *= 2) {
      std::vector<ChainStep> found;
      for (auto& module : modules.first(std::min(reach, modules.size()))) {
        const auto step = step_of(*module.ptr());
        if (!step) break;
        found.push_back(*step);
      }
      auto chain = std::make_shared<const Chain>(std::move(found));
      if (2 * chain->length() < reach) return chain;
    }
  }

  static std::optional<ChainStep> step_of(nn::Module& module) {
    if (is_one_of<BinaryLinearImpl, BinaryConvImpl<1>, BinaryConvImpl<2>, BinaryConvImpl<3>>(
            module)) {
      return dynamic_cast<BinaryLayer&>(module).packed_->step();
    }
    return library_step(module);
  }

  /// Layers that share their bits go on sharing them.
  std::map<std::pair<std::shared_ptr<BinaryParameterImpl>, std::int64_t>,
           std::shared_ptr<PackedKernel>>
      kernels_;
};

}  // namespace boat::detail

namespace boat {

void pack(torch::nn::Module& model) {
  for (const auto& [prefix, bits] : binary_parameters(model)) {
    bits->check_state(c10::str("boat::pack: '", prefix, "weight'"), bits->weight,
                      bits->temperature);
  }
  model.eval();
  std::vector<torch::nn::Module*> layers;
  std::vector<torch::nn::SequentialImpl*> sequences;
  model.apply([&](torch::nn::Module& module) {
    if (dynamic_cast<BinaryLayer*>(&module) != nullptr) layers.push_back(&module);
    if (auto* sequence = module.as<torch::nn::SequentialImpl>()) sequences.push_back(sequence);
  });
  detail::Packer packer;
  for (auto* layer : layers) packer.pack(*layer);
  for (const auto& parameter : model.parameters()) parameter.set_requires_grad(false);
  if (layers.empty()) return;
  for (auto* sequence : sequences) detail::Packer::fuse(*sequence);
}

}  // namespace boat
