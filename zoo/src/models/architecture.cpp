#include <boat/zoo/models/architecture.h>

#include <algorithm>
#include <array>

#include <boat/detail/names.h>
#include <boat/zoo/detail/check_range.h>

namespace boat::zoo {
namespace {

// Each list is in the order of its enumeration.
constexpr std::array kMethodNames{"boat", "ste", "real"};
constexpr std::array kHeadNames{"dnf", "linear", "mlp", "senn", "blackbox", "none"};
constexpr double kMostBits = 1e8;

void check_sizes(const modules::DnfOptions& dnf) {
  const double bits = 2 * static_cast<double>(dnf.concepts) * static_cast<double>(dnf.classes) *
                      static_cast<double>(dnf.rules);
  TORCH_CHECK_VALUE(std::min({dnf.concepts, dnf.classes, dnf.rules}) > 0 && bits <= kMostBits,
                    "concepts, classes and rules must each be at least 1 and make at most ",
                    kMostBits, " bits, got ", dnf.concepts, ", ", dnf.classes, " and ", dnf.rules);
}

torch::nn::AnyModule make_encoder(const Architecture& architecture, std::int64_t outputs) {
  EncoderOptions options{.input_shape = architecture.input_shape,
                         .concepts = outputs,
                         .width = architecture.width,
                         .gain = architecture.gain,
                         .annotated = architecture.annotated,
                         .dropout = architecture.dropout,
                         .depth = architecture.depth};
  auto& shape = options.input_shape;
  if (!architecture.has_encoder()) {
    TORCH_CHECK_VALUE(shape == std::vector{outputs},
                      "without an encoder the inputs are the concepts, but their shape is ",
                      at::IntArrayRef(shape), ", not [", outputs, "]");
    return {};
  }
  const auto& make = find_encoder(architecture.encoder).build;
  const auto parts = architecture.parts;
  if (parts == 1) return torch::nn::AnyModule(make(options));

  TORCH_CHECK_VALUE(parts > 1 && shape.size() == 3 && shape[0] % parts == 0, "inputs of shape ",
                    at::IntArrayRef(shape), " do not hold ", parts, " images");
  TORCH_CHECK_VALUE(!architecture.has_backbone(), "resnet18 takes one image at a time");
  shape[0] /= parts;
  if (architecture.head == Head::Blackbox) {
    shape[1] *= parts;
    return torch::nn::AnyModule(stacking_encoder(make(options), parts));
  }
  TORCH_CHECK_VALUE(outputs % parts == 0, "concepts counts those of all ", parts,
                    " images, so it must be a multiple of ", parts, ", got ", outputs);
  options.concepts /= parts;
  return torch::nn::AnyModule(shared_encoder(make(options), parts));
}

}  // namespace

NeuralDnf build(const Architecture& architecture) {
  TORCH_CHECK_VALUE(architecture.head == Head::Dnf, "build_baseline() builds the head ",
                    head_name(architecture.head));
  check_sizes(architecture.dnf);
  NeuralDnf network(make_encoder(architecture, architecture.dnf.concepts), architecture.dnf);
  set_method(*network, architecture.method);
  return network;
}

Baseline build_baseline(const Architecture& architecture) {
  const auto& dnf = architecture.dnf;
  check_sizes(dnf);
  BaselineOptions options{architecture.head, dnf.concepts, dnf.classes};
  if (!architecture.binarize || architecture.head == Head::Blackbox) {
    options.values = architecture.annotated ? ConceptValues::Probabilities : ConceptValues::Logits;
  }
  auto encoder = make_encoder(architecture, dnf.concepts);
  torch::nn::AnyModule relevance;
  if (architecture.head == Head::Senn && architecture.has_encoder()) {
    TORCH_CHECK_VALUE(!architecture.has_backbone(), "senn needs an encoder other than resnet18");
    auto second = architecture;  // Half as wide, and with outputs that tanh does not saturate.
    second.width = (architecture.width + 1) / 2;
    second.gain = 1;
    relevance = make_encoder(second, dnf.concepts * dnf.classes);
  }
  Baseline network(encoder, options, relevance);
  if (architecture.has_binary_encoder()) set_method(*network, architecture.method);
  return network;
}

Encoder build_headless(const Architecture& architecture) {
  TORCH_CHECK_VALUE(architecture.head == Head::None && architecture.has_encoder(),
                    "build_headless() needs an encoder, and the head none");
  check_range("outputs", architecture.dnf.concepts, 1, 10'000);
  return make_encoder(architecture, architecture.dnf.concepts).get<Encoder>();
}

std::string method_name(Method method) { return kMethodNames.at(static_cast<std::size_t>(method)); }

Method parse_method(const std::string& name) {
  return detail::parse_enum<Method>("method", name, kMethodNames);
}

std::string head_name(Head head) { return kHeadNames.at(static_cast<std::size_t>(head)); }

Head parse_head(const std::string& name) {
  return detail::parse_enum<Head>("head", name, kHeadNames);
}

}  // namespace boat::zoo
