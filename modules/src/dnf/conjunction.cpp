#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <tuple>

#include <boat/detail/op.h>
#include <boat/modules/logic.h>
#include "kernels/kernels.h"
#include "matrix_form.h"

namespace boat::modules {
namespace {

using detail::as_floats;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Those of the concepts, which is empty unless it was asked for, and of the weights.
using Gradients = std::tuple<at::Tensor, at::Tensor>;

constexpr const char* kConjunction = "boat::modules::conjunction";

/// The op's inputs, checked, as float32.
struct ConjunctionInputs {
  ConjunctionInputs(const at::Tensor& given_concepts, const at::Tensor& given_weights)
      : concepts(as_floats(given_concepts)),
        weights(as_floats(given_weights)),
        boolean(given_concepts.scalar_type() == at::kBool) {
    TORCH_CHECK_VALUE(concepts.dim() == 2 && weights.dim() == 2, kConjunction,
                      ": expected concepts [batch, width] and weights [2 width, rules], got ",
                      concepts.sizes(), " and ", weights.sizes());
    detail::check_tensor(kConjunction, "weights", given_weights,
                         {2 * concepts.size(1), weights.size(1)}, concepts.device());
    if (!boolean && concepts.is_cpu()) inspect_concepts();
  }

  void inspect_concepts() {
    const auto found = kernels::inspect(concepts.const_data_ptr<float>(), concepts.numel());
    TORCH_CHECK_VALUE(found != kernels::Concepts::OutOfRange, kConjunction,
                      ": concepts must be in [0, 1], got ", concepts.min().item<float>(), " to ",
                      concepts.max().item<float>(), ". Pass logits through SemHash first.");
    boolean = found == kernels::Concepts::Boolean;
  }

  [[nodiscard]] bool is_empty() const { return concepts.numel() == 0 || weights.numel() == 0; }

  /// Concepts with a gradient are seldom Boolean, so the matrix form is not tried on them.
  [[nodiscard]] std::optional<MatrixForm> matrix_form(bool has_gradient) const {
    constexpr std::int64_t kLeastFactors = 1 << 24;  // Below that, its further launches cost more.
    if (has_gradient || concepts.numel() * weights.size(1) < kLeastFactors ||
        detail::kernels_for(kernels::backends(), weights).has_boolean_kernels) {
      return std::nullopt;
    }
    return MatrixForm(concepts, weights);
  }

  [[nodiscard]] kernels::Conjunction for_kernel(const std::optional<MatrixForm>& tried) const {
    return {.concepts = concepts.const_data_ptr<float>(),
            .weights = weights.const_data_ptr<float>(),
            .batch = concepts.size(0),
            .width = concepts.size(1),
            .rules = weights.size(1),
            .boolean = boolean,
            .is_done = tried ? tried->is_exact() : nullptr};
  }

  at::Tensor concepts;
  at::Tensor weights;
  bool boolean;
};

/// Returns float32, which the backward pass needs whatever the weights' type.
at::Tensor conjunction_forward(const at::Tensor& concepts, const at::Tensor& weights) {
  const c10::DeviceGuard guard(weights.device());
  const ConjunctionInputs in(concepts, weights);
  auto output = detail::empty_floats({concepts.size(0), weights.size(1)}, weights.device());
  if (in.is_empty()) return output.fill_(1);
  const auto matrix_form = in.matrix_form(concepts.requires_grad());
  if (matrix_form) matrix_form->forward(output);
  detail::kernels_for(kernels::backends(), output)
      .conjunction({.in = in.for_kernel(matrix_form), .output = output.data_ptr<float>()});
  return output;
}

Gradients conjunction_backward(const at::Tensor& gradient, const at::Tensor& output,
                               const at::Tensor& concepts, const at::Tensor& weights,
                               bool for_concepts) {
  const c10::DeviceGuard guard(weights.device());
  const ConjunctionInputs in(concepts, weights);
  const std::array shape{concepts.size(0), weights.size(1)};
  detail::check_tensor(kConjunction, "gradient", gradient, shape, weights.device());
  detail::check_tensor(kConjunction, "output", output, shape, weights.device());
  const auto concept_gradient =
      for_concepts ? at::empty_like(in.concepts) : in.weights.new_empty({0});
  const auto weight_gradient = detail::empty_floats(weights.sizes(), weights.device());
  if (in.is_empty()) return {concept_gradient.zero_(), weight_gradient.zero_()};
  const auto signal = as_floats(gradient * output);
  const auto matrix_form = in.matrix_form(for_concepts);
  if (matrix_form) matrix_form->backward(signal, weight_gradient);
  detail::kernels_for(kernels::backends(), signal)
      .conjunction_backward(
          {.in = in.for_kernel(matrix_form),
           .signal = signal.const_data_ptr<float>(),
           .weight_gradient = weight_gradient.data_ptr<float>(),
           .concept_gradient = for_concepts ? concept_gradient.data_ptr<float>() : nullptr});
  return {concept_gradient, weight_gradient};
}

at::Tensor call_conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  static const auto op = detail::find_op<decltype(conjunction_forward)>("boat::conjunction");
  return op.call(concepts, weights);
}

struct ConjunctionFunction : torch::autograd::Function<ConjunctionFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& concepts,
                            const at::Tensor& weights) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    auto output = call_conjunction(concepts, weights);
    context->save_for_backward({output, concepts, weights});
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    static const auto op =
        detail::find_op<decltype(conjunction_backward)>("boat::conjunction_backward");
    const auto saved = context->get_saved_variables();
    const bool for_concepts = context->needs_input_grad(0);
    auto [concepts, weights] = op.call(gradients[0], saved[0], saved[1], saved[2], for_concepts);
    return {for_concepts ? concepts : at::Tensor(), weights};
  }
};

at::Tensor conjunction_autograd(const at::Tensor& concepts, const at::Tensor& weights) {
  return ConjunctionFunction::apply(concepts, weights);
}

}  // namespace

at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  return call_conjunction(concepts, weights).to(weights.scalar_type());
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def("conjunction(Tensor concepts, Tensor weights) -> Tensor");
  library.def(
      "conjunction_backward(Tensor gradient, Tensor output, Tensor concepts, Tensor weights, "
      "bool for_concepts) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("conjunction", conjunction_forward);
  library.impl("conjunction_backward", conjunction_backward);
}

TORCH_LIBRARY_IMPL(boat, Autograd, library) {
  library.impl("conjunction", conjunction_autograd);
  library.impl("conjunction_backward", torch::autograd::autogradNotImplementedFallback());
}

}  // namespace boat::modules
