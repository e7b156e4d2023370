#include "matrix_form.h"

#include <ATen/ATen.h>

#include "kernels/products.h"

namespace boat::modules {
namespace {

/// Multiplies in true float32. TF32 or autocast would keep three digits of a logarithm near -27.
void multiply(at::Tensor& output, const at::Tensor& left, const at::Tensor& right) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const at::NoTF32Guard no_tf32;
  at::mm_out(output, left, right);
}

}  // namespace

MatrixForm::MatrixForm(const at::Tensor& concepts, const at::Tensor& weights)
    : failing_(at::cat({1 - concepts.detach(), concepts.detach()}, 1)),
      factors_((1 - weights.detach()).clamp_min_(kernels::kSmallestFactor)),
      is_exact_((failing_.square() == failing_).all()) {}

void MatrixForm::forward(at::Tensor output) const {
  multiply(output, failing_, factors_.log());
  output.exp_();
}

void MatrixForm::backward(const at::Tensor& signal, at::Tensor weight_gradient) const {
  multiply(weight_gradient, -failing_.t(), signal.detach());
  weight_gradient.div_(factors_);
}

}  // namespace boat::modules
