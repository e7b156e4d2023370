#include <boat/zoo/models/baseline.h>

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/linear.h>

#include <cmath>
#include <set>

namespace boat::zoo {
namespace {

constexpr std::int64_t kHeadUnits = 64;

/// Returns a linear layer that starts each class at a pattern of signs of its own.
///
/// The encoder learns to give each class the concepts that the signs of its weights ask for. Random
/// weights often ask the same of two classes: 10 classes among 32 patterns do so four times in
/// five. Training then parts the two by SemHash's soft values, which evaluation does not have.
torch::nn::Linear linear_on_distinct_codes(std::int64_t concepts, std::int64_t classes) {
  torch::nn::Linear layer(concepts, classes);
  const at::NoGradGuard no_grad;
  std::set<std::vector<float>> taken;
  for (const auto& weights : layer->weight.unbind()) {
    if (static_cast<double>(taken.size()) >= std::exp2(concepts)) taken.clear();
    const auto* first = weights.const_data_ptr<float>();
    do {
      weights.bernoulli_(0.5).mul_(2).sub_(1);
    } while (!taken.emplace(first, first + concepts).second);
  }
  layer->bias.copy_(-layer->weight.sum(1) / 2);  // Each class then scores its own pattern alike.
  return layer;
}

}  // namespace

BaselineImpl::BaselineImpl(torch::nn::AnyModule concept_encoder,
                           const BaselineOptions& baseline_options,
                           torch::nn::AnyModule relevance_network)
    : options(baseline_options),
      encoder(std::move(concept_encoder)),
      relevance(std::move(relevance_network)) {
  const auto features = encoder.is_empty() ? 2 * options.concepts : options.concepts;
  if (options.head == Head::Linear) {
    head->push_back(options.values == ConceptValues::Binary && !encoder.is_empty()
                        ? linear_on_distinct_codes(features, options.classes)
                        : torch::nn::Linear(features, options.classes));
  } else if (options.head == Head::Mlp) {
    head->push_back(torch::nn::Linear(features, kHeadUnits));
    head->push_back(torch::nn::ReLU());
    head->push_back(torch::nn::Linear(kHeadUnits, options.classes));
  } else {
    TORCH_CHECK_VALUE(options.head != Head::Dnf && options.head != Head::None,
                      "a baseline's head must be linear, mlp, senn or blackbox");
    TORCH_CHECK_VALUE(!encoder.is_empty(), "without an encoder, head must be dnf, linear or mlp");
  }
  TORCH_CHECK_VALUE(relevance.is_empty() == (options.head != Head::Senn),
                    "SENN, and only SENN, takes a network for its relevances");
  if (!encoder.is_empty()) register_module("encoder", encoder.ptr());
  if (!relevance.is_empty()) register_module("relevance", relevance.ptr());
  register_module("semhash", semhash);
  register_module("head", head);
}

at::Tensor BaselineImpl::activate(const at::Tensor& logits) const {
  if (options.values == ConceptValues::Binary) return semhash->forward(logits);
  return options.values == ConceptValues::Probabilities ? logits.sigmoid() : logits;
}

at::Tensor BaselineImpl::relevances(const at::Tensor& inputs) {
  if (relevance.is_empty()) return {};
  return relevance.forward(inputs).to(at::kFloat).tanh().unflatten(1, {options.concepts, -1});
}

at::Tensor BaselineImpl::classify(const at::Tensor& concepts, const at::Tensor& senn_weights) {
  auto values = concepts.to(at::kFloat);
  if (options.head == Head::Blackbox) return values;
  if (options.head == Head::Senn) return (values.unsqueeze(2) * senn_weights).sum(1);
  return head->forward(encoder.is_empty() ? at::cat({values, 1 - values}, 1) : values);
}

at::Tensor BaselineImpl::forward(const at::Tensor& inputs) {
  return classify(encoder.is_empty() ? inputs : activate(encoder.forward(inputs)),
                  relevances(inputs));
}

}  // namespace boat::zoo
