#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <tuple>

#include <boat/detail/op.h>
#include <boat/modules/logic.h>
#include "kernels/kernels.h"

namespace boat::modules {
namespace {

using detail::as_floats;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr const char* kSilence = "boat::modules::silence";

/// The op's inputs, checked, as float32.
struct SilenceInputs {
  SilenceInputs(const at::Tensor& given_firing, const at::Tensor& given_selection)
      : firing(as_floats(given_firing)), selection(as_floats(given_selection)) {
    TORCH_CHECK_VALUE(firing.dim() == 3, kSilence, ": firing must be [batch, classes, rules], got ",
                      firing.sizes());
    detail::check_tensor(kSilence, "selection", given_selection, firing.sizes().slice(1),
                         firing.device());
  }

  [[nodiscard]] at::IntArrayRef output_shape() const { return firing.sizes().slice(0, 2); }

  [[nodiscard]] kernels::Silence for_kernel() const {
    return {.firing = firing.const_data_ptr<float>(),
            .selection = selection.const_data_ptr<float>(),
            .batch = firing.size(0),
            .classes = firing.size(1),
            .rules = firing.size(2)};
  }

  at::Tensor firing;
  at::Tensor selection;
};

/// Returns float32, which the backward pass needs whatever the selection's type.
at::Tensor silence_forward(const at::Tensor& firing, const at::Tensor& selection) {
  const c10::DeviceGuard guard(firing.device());
  const SilenceInputs in(firing, selection);
  auto output = in.firing.new_empty(in.output_shape());
  detail::kernels_for(kernels::backends(), output)
      .silence({.in = in.for_kernel(), .output = output.data_ptr<float>()});
  return output;
}

std::tuple<at::Tensor, at::Tensor> silence_backward(const at::Tensor& gradient,
                                                    const at::Tensor& output,
                                                    const at::Tensor& firing,
                                                    const at::Tensor& selection) {
  const c10::DeviceGuard guard(firing.device());
  const SilenceInputs in(firing, selection);
  detail::check_tensor(kSilence, "gradient", gradient, in.output_shape(), firing.device());
  detail::check_tensor(kSilence, "output", output, in.output_shape(), firing.device());
  const auto signal = as_floats(gradient * output);
  const auto firing_gradient = detail::empty_floats(firing.sizes(), firing.device());
  const auto selection_gradient = at::empty_like(in.selection);
  detail::kernels_for(kernels::backends(), signal)
      .silence_backward({.in = in.for_kernel(),
                         .signal = signal.const_data_ptr<float>(),
                         .firing_gradient = firing_gradient.data_ptr<float>(),
                         .selection_gradient = selection_gradient.data_ptr<float>()});
  return {firing_gradient, selection_gradient};
}

at::Tensor call_silence(const at::Tensor& firing, const at::Tensor& selection) {
  static const auto op = detail::find_op<decltype(silence_forward)>("boat::silence");
  return op.call(firing, selection);
}

struct SilenceFunction : torch::autograd::Function<SilenceFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& firing,
                            const at::Tensor& selection) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    auto output = call_silence(firing, selection);
    context->save_for_backward({output, firing, selection});
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    static const auto op = detail::find_op<decltype(silence_backward)>("boat::silence_backward");
    const auto saved = context->get_saved_variables();
    auto [firing, selection] = op.call(gradients[0], saved[0], saved[1], saved[2]);
    return {firing, selection};
  }
};

at::Tensor silence_autograd(const at::Tensor& firing, const at::Tensor& selection) {
  return SilenceFunction::apply(firing, selection);
}

}  // namespace

at::Tensor silence(const at::Tensor& firing, const at::Tensor& selection) {
  return call_silence(firing, selection).to(selection.scalar_type());
}

at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection) {
  return (1 - call_silence(firing, selection)).to(selection.scalar_type());
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def("silence(Tensor firing, Tensor selection) -> Tensor");
  library.def(
      "silence_backward(Tensor gradient, Tensor output, Tensor firing, Tensor selection) -> "
      "(Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("silence", silence_forward);
  library.impl("silence_backward", silence_backward);
}

TORCH_LIBRARY_IMPL(boat, Autograd, library) {
  library.impl("silence", silence_autograd);
  library.impl("silence_backward", torch::autograd::autogradNotImplementedFallback());
}

}  // namespace boat::modules
