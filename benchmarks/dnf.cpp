#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/modules/dnf_loss.h>
#include <boat/modules/reference.h>
#include <boat/modules/semhash.h>
#include "comparison.h"
#include "plain_boat.h"

namespace boat::bench {
namespace {

struct Shape {
  std::int64_t batch;
  std::int64_t concepts;
  std::int64_t classes;
  std::int64_t rules;  ///< For each class.

  [[nodiscard]] std::string name() const {
    return c10::str(batch, "x", concepts, "x", classes * rules);
  }
};

enum class Inputs : std::uint8_t { Boolean, Soft, Half };

modules::Dnf make_layer(Shape shape, at::Device device) {
  modules::Dnf dnf({.concepts = shape.concepts, .classes = shape.classes, .rules = shape.rules});
  dnf->to(device);
  return dnf;
}

at::Tensor plain_layer(const at::Tensor& concepts, const modules::DnfWeights& weights,
                       bool as_matrix) {
  namespace reference = modules::reference;
  const auto conjunction = as_matrix ? reference::matrix_conjunction : reference::conjunction;
  const auto firing = conjunction(concepts.to(at::kFloat), weights.literals.flatten(1));
  return reference::disjunction(firing.unflatten(1, weights.selection.sizes()), weights.selection);
}

/// Forward and backward through the AND and the OR, on the noisy weights of a new layer. Soft
/// concepts come from an encoder and get a gradient; Boolean ones are data and do not.
Work prepare_layer(Shape shape, Inputs kind, const Setup& setup) {
  const auto dnf = make_layer(shape, setup.device);
  const auto drawn = dnf->weights();
  const modules::DnfWeights weights{drawn.literals.detach().requires_grad_(),
                                    drawn.selection.detach().requires_grad_()};
  std::vector inputs{weights.literals, weights.selection};
  const auto logits = at::randn({shape.batch, shape.concepts}, setup.device);
  auto concepts = logits > 0;
  if (kind != Inputs::Boolean) {
    concepts = kind == Inputs::Soft ? logits.sigmoid() : modules::SemHashImpl().forward(logits);
    inputs.push_back(concepts.requires_grad_());
  }
  const auto gradient = at::randn({shape.batch, shape.classes}, setup.device);
  return [=] {
    const auto output = setup.is_fused() ? dnf->forward_with(concepts, weights)
                                         : plain_layer(concepts, weights, setup.path == "matrix");
    auto results = torch::autograd::grad({output}, inputs, {gradient});
    results.push_back(output);
    return results;
  };
}

/// The thesis's algorithm: noise, the layer, the squared error and the regularizer, backward, and
/// the step. The batches are drawn beforehand, and labelled by a formula.
Work prepare_training(Shape shape, const Setup& setup) {
  constexpr modules::DnfLossOptions kThesis{.regularize_until = 1, .sharpness = 0, .ranking = 0};
  constexpr std::int64_t kBatches = 64;
  auto dnf = make_layer(shape, setup.device);
  if (setup.checking) {  // The paths draw different noise.
    for (const auto& bits : {dnf->literals, dnf->selection}) bits->temperature.detach().zero_();
  }
  const auto rows = at::rand({kBatches, shape.batch, shape.concepts}, setup.device) < 0.5;
  const auto labels = rows.narrow(2, 0, 15).unflatten(2, {5, 3}).all(3).any(2, /*keepdim=*/true);
  const auto loss_on = [=](const at::Tensor& concepts, const at::Tensor& targets) {
    if (setup.is_fused()) return dnf_loss(*dnf, dnf->weights(), concepts, targets, 0, kThesis);
    const auto noisy = [](const BinaryParameter& bits) {
      return reference::noise(bits->weight, bits->temperature, at::rand_like(bits->weight));
    };
    const modules::DnfWeights weights{noisy(dnf->literals), noisy(dnf->selection)};
    const auto outputs = plain_layer(concepts, weights, /*as_matrix=*/false);
    return at::mse_loss(outputs, targets).add(weights.regularizer(), kThesis.regularization);
  };
  return [=, step = stepper(*dnf, setup.is_fused()), inputs = rows.to(at::kFloat).unbind(),
          targets = labels.to(at::kFloat).unbind(), done = std::int64_t{0}]() mutable {
    const auto batch = done++ % kBatches;
    dnf->zero_grad();
    const auto loss = loss_on(inputs[batch], targets[batch]);
    loss.backward();
    step();
    return std::vector{loss, dnf->literals->weight.grad(), dnf->selection->weight.grad(),
                       dnf->literals->weight};
  };
}

}  // namespace

std::vector<Comparison> dnf_comparisons() {
  std::vector<Comparison> comparisons;
  for (const auto shape : {Shape{64, 112, 20, 64}, Shape{64, 112, 200, 64}}) {
    const auto layer = [&](Inputs kind) { return std::bind_front(prepare_layer, shape, kind); };
    const auto products = shape.batch * 2 * shape.concepts * shape.classes * shape.rules;
    comparisons.push_back({.work = "dnf_boolean",
                           .shape = shape.name(),
                           .prepare = layer(Inputs::Boolean),
                           .baselines = {"plain", "matrix"},
                           .flops = 4 * static_cast<double>(products)});
    comparisons.push_back({"dnf_soft", shape.name(), layer(Inputs::Soft)});
    comparisons.push_back({"dnf_half", shape.name(), layer(Inputs::Half)});
  }
  const Shape small{128, 100, 1, 64};
  comparisons.push_back({"dnf_training", small.name(), std::bind_front(prepare_training, small)});
  return comparisons;
}

}  // namespace boat::bench
