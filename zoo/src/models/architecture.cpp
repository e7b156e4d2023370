#include <boat/zoo/models/architecture.h>

#include <algorithm>
#include <array>

#include <boat/zoo/models/encoders.h>

namespace boat::zoo {
namespace {

constexpr std::array kMethodNames{"boat", "ste", "real"};  // In the order of Method.
constexpr double kMostBits = 1e8;

torch::nn::AnyModule make_encoder(const Architecture& architecture) {
  const auto& name = architecture.encoder;
  const EncoderOptions options{.input_shape = architecture.input_shape,
                               .concepts = architecture.dnf.concepts,
                               .width = architecture.width,
                               .gain = architecture.gain};
  if (name == "linear") return torch::nn::AnyModule(linear_encoder(options));
  if (name == "lenet") return torch::nn::AnyModule(lenet_encoder(options));
  if (name == "convnet") return torch::nn::AnyModule(convnet_encoder(options));
  TORCH_CHECK_VALUE(name == "none", "encoder must be none, linear, lenet or convnet, got '", name,
                    "'");
  TORCH_CHECK_VALUE(options.input_shape == std::vector{options.concepts},
                    "without an encoder the inputs are the concepts, but their shape is ",
                    at::IntArrayRef(options.input_shape), ", not [", options.concepts, "]");
  return {};
}

}  // namespace

NeuralDnf build(const Architecture& architecture) {
  const auto& dnf = architecture.dnf;
  const double bits = 2 * static_cast<double>(dnf.concepts) * static_cast<double>(dnf.classes) *
                      static_cast<double>(dnf.rules);
  TORCH_CHECK_VALUE(std::min({dnf.concepts, dnf.classes, dnf.rules}) > 0 && bits <= kMostBits,
                    "concepts, classes and rules must each be at least 1 and make at most ",
                    kMostBits, " bits, got ", dnf.concepts, ", ", dnf.classes, " and ", dnf.rules);
  NeuralDnf network(make_encoder(architecture), dnf);
  set_method(*network, architecture.method);
  return network;
}

std::string method_name(Method method) { return kMethodNames.at(static_cast<std::size_t>(method)); }

Method parse_method(const std::string& name) {
  const auto* found = std::ranges::find(kMethodNames, name);
  TORCH_CHECK_VALUE(found != kMethodNames.end(), "method must be boat, ste or real, got '", name,
                    "'");
  return static_cast<Method>(found - kMethodNames.begin());
}

}  // namespace boat::zoo
