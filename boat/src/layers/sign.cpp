#include <boat/sign.h>

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <boat/detail/straight_through.h>

namespace boat {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A copy that passes on the gradient only where its input is in [-1, 1].
struct SaturatingCopy : torch::autograd::Function<SaturatingCopy> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input) {
    context->save_for_backward({input});
    return input.clone();
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    return {context->get_saved_variables()[0].detach().abs().le_(1).mul_(gradients[0])};
  }
};

at::Tensor ste_sign_op(const at::Tensor& input, std::int64_t estimator) {
  return ste_sign(input, static_cast<Estimator>(estimator));
}

}  // namespace

at::Tensor detail::straight_through(const at::Tensor& input, Estimator estimator,
                                    c10::function_ref<void(at::Tensor&)> quantize) {
  auto copy = estimator == Estimator::Saturated ? SaturatingCopy::apply(input) : input.clone();
  auto values = copy.detach();
  quantize(values);
  return copy;
}

at::Tensor ste_sign(const at::Tensor& input, Estimator estimator) {
  TORCH_CHECK_VALUE(input.defined() && input.is_floating_point(),
                    "boat::ste_sign: the input must be floating-point, got ", input.toString());
  // Every call stays in the input's type: LibTorch's loops over Boolean tensors are far slower.
  return detail::straight_through(input, estimator, [](at::Tensor& values) {
    values.clamp_(-1, 0).floor_();
    at::add_out(values, values.new_ones({}), values, /*alpha=*/2);
  });
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def("ste_sign(Tensor input, int estimator) -> Tensor", ste_sign_op);
}

}  // namespace boat
