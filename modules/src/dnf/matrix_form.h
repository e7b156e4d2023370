#pragma once

#include <ATen/core/Tensor.h>

namespace boat::modules {

/// The conjunction of Boolean concepts c as a matrix product, which on a GPU is cuBLAS's. With
/// f = (1 - c, c) for the literals that fail:
///
///     r = exp(f log(1 - W))        dL/dW = -f^T (r dL/dr) / (1 - W)
///
/// To learn whether the concepts are Boolean, the host would have to wait. So it always works these
/// out, and a flag on the device tells the general kernels whether to replace them.
class MatrixForm {
 public:
  /// Takes float32: concepts, [batch, width], and weights, [2 width, rules].
  MatrixForm(const at::Tensor& concepts, const at::Tensor& weights);

  /// Returns that flag: whether all concepts are 0 or 1.
  [[nodiscard]] const bool* is_exact() const { return is_exact_.const_data_ptr<bool>(); }

  void forward(at::Tensor output) const;
  /// @param signal r dL/dr
  void backward(const at::Tensor& signal, at::Tensor weight_gradient) const;

 private:
  at::Tensor failing_;
  at::Tensor factors_;  ///< 1 - W, floored as in the kernels.
  at::Tensor is_exact_;
};

}  // namespace boat::modules
