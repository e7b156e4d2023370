#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <boat/modules/dnf.h>
#include <boat/modules/reference.h>
#include "comparison.h"

namespace boat::bench {
namespace {

struct Shape {
  std::int64_t batch;
  std::int64_t concepts;
  std::int64_t classes;
  std::int64_t rules;  ///< For each class.
};

/// Forward and backward through the AND and the OR, on the noisy weights of a new layer. Soft
/// concepts come from an encoder and get a gradient; Boolean ones are data and do not.
Work prepare(Shape shape, bool soft, Path path, at::Device device) {
  modules::Dnf dnf({.concepts = shape.concepts, .classes = shape.classes, .rules = shape.rules});
  dnf->to(device);
  const auto drawn = dnf->weights();
  const modules::DnfWeights weights{drawn.literals.detach().requires_grad_(),
                                    drawn.selection.detach().requires_grad_()};
  std::vector inputs{weights.literals, weights.selection};
  auto concepts = at::rand({shape.batch, shape.concepts}, device);
  if (soft) {
    inputs.push_back(concepts.requires_grad_());
  } else {
    concepts = concepts > 0.5;
  }
  const auto gradient = at::randn({shape.batch, shape.classes}, device);

  const auto plain = [=] {
    const auto firing =
        modules::reference::conjunction(concepts.to(at::kFloat), weights.literals.flatten(1));
    return modules::reference::disjunction(firing.unflatten(1, {shape.classes, shape.rules}),
                                           weights.selection);
  };
  return [=] {
    const auto output = path == Path::Fused ? dnf->forward_with(concepts, weights) : plain();
    auto results = torch::autograd::grad({output}, inputs, {gradient});
    results.push_back(output);
    return results;
  };
}

}  // namespace

std::vector<Comparison> dnf_comparisons() {
  std::vector<Comparison> comparisons;
  for (const auto shape : {Shape{128, 32, 10, 64}, Shape{256, 128, 1, 128}}) {
    const auto name = c10::str(shape.batch, "x", shape.concepts, "x", shape.classes * shape.rules);
    comparisons.push_back({"dnf_boolean", name, std::bind_front(prepare, shape, /*soft=*/false)});
    comparisons.push_back({"dnf_soft", name, std::bind_front(prepare, shape, /*soft=*/true)});
  }
  return comparisons;
}

}  // namespace boat::bench
