#include <boat/zoo/train/trained_model.h>

#include <ATen/ATen.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kValuesInABatch = 1 << 19;
/// A network without a head may have far more activations than inputs, as Sudoku's have.
constexpr std::int64_t kHeadlessBatch = 128;

void check_shape(const Architecture& architecture, const at::Tensor& inputs) {
  TORCH_CHECK_VALUE(inputs.dim() > 0 && inputs.sizes().slice(1) == architecture.input_shape,
                    "the model takes a batch of inputs of shape ",
                    at::IntArrayRef(architecture.input_shape), ", got ", inputs.sizes());
}

}  // namespace

Readout Readout::slice(std::int64_t begin, std::int64_t end) const {
  const auto part = [&](const at::Tensor& rows) {
    return rows.defined() ? rows.slice(0, begin, end) : rows;
  };
  return {part(logits), part(concepts), part(relevances)};
}

at::Tensor scaled(const at::Tensor& inputs) {
  return inputs.scalar_type() == at::kByte && inputs.dim() == 4 ? inputs / 255 : inputs;
}

TrainedModel build_model(const Architecture& architecture, modules::RuleSet names) {
  TrainedModel model{architecture, nullptr, std::move(names), Json::object(), Json::object()};
  if (architecture.head == Head::Dnf) {
    model.network = build(architecture);
  } else if (architecture.head == Head::None) {
    model.headless = build_headless(architecture);
  } else {
    model.baseline = build_baseline(architecture);
  }
  return model;
}

modules::RuleSet output_names(const std::vector<std::string>& classes) {
  return {classes, classes.empty() ? std::vector<std::string>{"none"} : classes, {}};
}

torch::nn::Module& TrainedModel::module() const {
  if (has_rules()) return *network.ptr();
  if (headless) return *headless.ptr();
  return *baseline.ptr();
}

torch::nn::AnyModule TrainedModel::encoder() const {
  if (headless) return torch::nn::AnyModule(headless);
  return has_rules() ? network->encoder : baseline->encoder;
}

at::Tensor TrainedModel::logits(const at::Tensor& inputs) const {
  check_shape(architecture, inputs);
  return read(inputs).logits;
}

std::vector<std::int64_t> TrainedModel::predict(const at::Tensor& inputs) const {
  check_shape(architecture, inputs);
  TORCH_CHECK_VALUE(!headless || architecture.dnf.classes > 0,
                    "this model's outputs are not classes: call logits()");
  TORCH_CHECK_VALUE(encoder().is_empty() || inputs.is_floating_point(),
                    "the model takes floats, and images in [0, 1], got ", inputs.scalar_type());
  if (inputs.size(0) == 0) return {};
  return classify(read(inputs));
}

Readout TrainedModel::read(const at::Tensor& inputs) const {
  auto network_of_logits = encoder();
  if (network_of_logits.is_empty()) {
    const auto values = inputs.to(at::kCPU, at::kFloat);
    return {values, values};
  }
  const at::NoGradGuard no_grad;
  module().eval();
  const auto device = module().parameters().front().device();
  const bool is_packed = architecture.has_binary_encoder();
  if (is_packed) network_of_logits = packed->of(network_of_logits);
  std::vector<at::Tensor> parts;
  std::vector<at::Tensor> relevances;
  const bool takes_boards =
      headless && find_encoder(architecture.encoder).inputs == InputKind::Boards;
  for (const auto& stored :
       inputs.split(headless ? kHeadlessBatch : 1 + kValuesInABatch / inputs[0].numel())) {
    const auto batch = scaled(stored.to(device)).to(takes_boards ? at::kLong : at::kFloat);
    parts.push_back(network_of_logits.forward(is_packed ? batch.cpu() : batch).cpu());
    if (architecture.head == Head::Senn) {
      relevances.push_back(baseline.ptr()->relevances(batch).cpu());
    }
  }
  const auto all = at::cat(parts);
  if (headless) return {all, all};
  return {.logits = all,
          .concepts = has_rules() ? network->semhash->forward(all) : baseline->activate(all),
          .relevances = relevances.empty() ? at::Tensor() : at::cat(relevances)};
}

std::vector<std::int64_t> TrainedModel::classify(const Readout& readout) const {
  if (has_rules()) return rules.predict(modules::BitMatrix(readout.concepts));
  const auto labels = probabilities(readout).argmax(1);
  const auto* first = labels.const_data_ptr<std::int64_t>();
  return {first, first + labels.size(0)};
}

at::Tensor TrainedModel::probabilities(const Readout& readout) const {
  if (has_rules()) {
    const auto fires = rules.fires(modules::BitMatrix(readout.concepts)).unpack();
    if (const auto& otherwise = rules.policy().default_class) {
      fires.select(1, *otherwise).logical_or_(~fires.any(1));
    }
    return fires.to(at::kDouble);
  }
  if (headless) return readout.concepts.softmax(1, at::kDouble);
  const at::NoGradGuard no_grad;
  const auto device = module().parameters().front().device();
  const auto weights = readout.relevances.defined() ? readout.relevances.to(device) : at::Tensor();
  // In doubles, since a sure prediction's probability would round to 1 whatever changed.
  return baseline.ptr()
      ->classify(readout.concepts.to(device), weights)
      .cpu()
      .softmax(1, at::kDouble);
}

}  // namespace boat::zoo
