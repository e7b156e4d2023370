#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <span>
#include <tuple>

#include <boat/detail/op.h>
#include <boat/modules/logic.h>
#include "kernels/kernels.h"

namespace boat::modules {
namespace {

using detail::as_floats;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Those of the concepts, which is empty unless it was asked for, and of the weights.
using Gradients = std::tuple<at::Tensor, at::Tensor>;

constexpr const char* kOp = "boat::modules::conjunction";

/// The op's inputs, checked, as float32.
struct Inputs {
  Inputs(const at::Tensor& given_concepts, const at::Tensor& given_weights)
      : concepts(as_floats(given_concepts)),
        weights(as_floats(given_weights)),
        boolean(given_concepts.scalar_type() == at::kBool || concepts.numel() == 0) {
    TORCH_CHECK_VALUE(concepts.dim() == 2 && weights.dim() == 2, kOp,
                      ": expected concepts [batch, width] and weights [2 width, rules], got ",
                      concepts.sizes(), " and ", weights.sizes());
    detail::check_tensor(kOp, "weights", given_weights, {2 * concepts.size(1), weights.size(1)},
                         concepts.device());
    if (!boolean && concepts.is_cpu()) inspect_concepts();
  }

  void inspect_concepts() {
    std::int64_t in_range = 0;
    std::int64_t binary = 0;
    for (const float value : std::span(concepts.const_data_ptr<float>(), concepts.numel())) {
      in_range += static_cast<int>(value >= 0) & static_cast<int>(value <= 1);
      binary += static_cast<int>(value == 0) | static_cast<int>(value == 1);
    }
    TORCH_CHECK_VALUE(in_range == concepts.numel(), kOp, ": concepts must be in [0, 1], got ",
                      concepts.min().item<float>(), " to ", concepts.max().item<float>(),
                      ". Pass logits through SemHash first.");
    boolean = binary == concepts.numel();
  }

  /// Describes the inputs to a kernel. `transposed` must outlive the launch.
  [[nodiscard]] kernels::Conjunction for_kernel(const at::Tensor& transposed) const {
    return {.concepts = transposed.const_data_ptr<float>(),
            .weights = weights.const_data_ptr<float>(),
            .batch = concepts.size(0),
            .width = concepts.size(1),
            .rules = weights.size(1)};
  }

  at::Tensor concepts;
  at::Tensor weights;
  bool boolean;
};

/// 1 - b: [batch, 2 width].
at::Tensor failed_literals(const Inputs& in) { return at::cat({1 - in.concepts, in.concepts}, 1); }

/// 1 - W: the factor that a failed literal contributes.
at::Tensor failure_factors(const Inputs& in) {
  return (1 - in.weights).clamp_min_(kernels::kSmallestFactor);
}

at::Tensor matrix_forward(const Inputs& in) {
  constexpr double kSmallestLog = -80;  // Keeps exp clear of denormals, which are slow.
  return at::mm(failed_literals(in), failure_factors(in).log_()).clamp_min_(kSmallestLog).exp_();
}

// The rows for c and for not c each get their own product. Deriving one from the other, as
// sum(h) - c'h, would cancel.
Gradients matrix_backward(const Inputs& in, const at::Tensor& signal, bool for_concepts) {
  const auto factors = failure_factors(in);
  const auto weight_gradient = at::mm(failed_literals(in).neg_().t(), signal).div_(factors);
  if (!for_concepts) return {signal.new_empty({0}), weight_gradient};

  // Per unit of signal, the slope in c is p - q / (1 - q) at c = 1, and p / (1 - p) - q at c = 0.
  const auto width = in.concepts.size(1);
  const auto slopes = in.weights / factors;
  slopes.narrow(0, 0, width).sub_(in.weights.narrow(0, width, width));
  slopes.narrow(0, width, width).sub_(in.weights.narrow(0, 0, width));
  const auto sums = at::mm(signal, slopes.t());
  return {at::where(in.concepts > 0, -sums.narrow(1, width, width), sums.narrow(1, 0, width)),
          weight_gradient};
}

at::Tensor soft_forward(const Inputs& in) {
  const auto transposed = in.concepts.t().contiguous();
  auto output = in.weights.new_empty({in.concepts.size(0), in.weights.size(1)});
  detail::kernels_for(kernels::backends(), output)
      .conjunction({.in = in.for_kernel(transposed), .output = output.data_ptr<float>()});
  return output;
}

Gradients soft_backward(const Inputs& in, const at::Tensor& signal, bool for_concepts) {
  const auto transposed = in.concepts.t().contiguous();
  const auto concept_gradient = for_concepts ? at::empty_like(transposed) : signal.new_empty({0});
  const auto weight_gradient = at::empty_like(in.weights);
  detail::kernels_for(kernels::backends(), signal)
      .conjunction_backward(
          {.in = in.for_kernel(transposed),
           .signal = signal.const_data_ptr<float>(),
           .weight_gradient = weight_gradient.data_ptr<float>(),
           .concept_gradient = for_concepts ? concept_gradient.data_ptr<float>() : nullptr});
  return {concept_gradient.t().contiguous(), weight_gradient};
}

/// Returns float32, which the backward pass needs whatever the weights' type.
at::Tensor forward_kernel(const at::Tensor& concepts, const at::Tensor& weights) {
  const c10::DeviceGuard guard(weights.device());
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const Inputs in(concepts, weights);
  return in.boolean ? matrix_forward(in) : soft_forward(in);
}

Gradients backward_kernel(const at::Tensor& gradient, const at::Tensor& output,
                          const at::Tensor& concepts, const at::Tensor& weights,
                          bool for_concepts) {
  const c10::DeviceGuard guard(weights.device());
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const Inputs in(concepts, weights);
  const std::array shape{concepts.size(0), weights.size(1)};
  detail::check_tensor(kOp, "gradient", gradient, shape, weights.device());
  detail::check_tensor(kOp, "output", output, shape, weights.device());
  const auto signal = as_floats(gradient * output);
  return in.boolean ? matrix_backward(in, signal, for_concepts)
                    : soft_backward(in, signal, for_concepts);
}

at::Tensor call_op(const at::Tensor& concepts, const at::Tensor& weights) {
  static const auto op = detail::find_op<decltype(forward_kernel)>("boat::conjunction");
  return op.call(concepts, weights);
}

struct ConjunctionFunction : torch::autograd::Function<ConjunctionFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& concepts,
                            const at::Tensor& weights) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    auto output = call_op(concepts, weights);
    context->save_for_backward({output, concepts, weights});
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    static const auto op = detail::find_op<decltype(backward_kernel)>("boat::conjunction_backward");
    const auto saved = context->get_saved_variables();
    const bool for_concepts = context->needs_input_grad(0);
    auto [concepts, weights] = op.call(gradients[0], saved[0], saved[1], saved[2], for_concepts);
    return {for_concepts ? concepts : at::Tensor(), weights};
  }
};

at::Tensor autograd_kernel(const at::Tensor& concepts, const at::Tensor& weights) {
  return ConjunctionFunction::apply(concepts, weights);
}

}  // namespace

at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  return call_op(concepts, weights).to(weights.scalar_type());
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def("conjunction(Tensor concepts, Tensor weights) -> Tensor");
  library.def(
      "conjunction_backward(Tensor gradient, Tensor output, Tensor concepts, Tensor weights, "
      "bool for_concepts) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("conjunction", forward_kernel);
  library.impl("conjunction_backward", backward_kernel);
}

TORCH_LIBRARY_IMPL(boat, Autograd, library) {
  library.impl("conjunction", autograd_kernel);
  library.impl("conjunction_backward", torch::autograd::autogradNotImplementedFallback());
}

}  // namespace boat::modules
