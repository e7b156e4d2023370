#include <boat/modules/binarize.h>

#include <ATen/ATen.h>

#include <cmath>

namespace boat::modules {
namespace {

/// Returns `bits`, with the estimated gradient of `input`.
at::Tensor straight_through(const char* op, const at::Tensor& bits, const at::Tensor& input,
                            Estimator estimator) {
  TORCH_CHECK_VALUE(input.is_floating_point(), "boat::modules::", op,
                    ": the input must be floating-point, got ", input.toString());
  // Infinities are made finite, so that the bracket is exactly zero. A clamp would not do: its
  // gradient at -1 and 1 depends on LibTorch's release.
  const auto surrogate = estimator == Estimator::Saturated ? input.masked_fill(input.abs() > 1, 0)
                                                           : input.nan_to_num(NAN);
  return bits + (surrogate - surrogate.detach());
}

}  // namespace

at::Tensor binarize_probabilities(const at::Tensor& probabilities) {
  return straight_through(__func__, probabilities >= 0.5, probabilities, Estimator::Identity);
}

at::Tensor binarize_logits(const at::Tensor& logits, Estimator estimator) {
  return straight_through(__func__, logits >= 0, logits, estimator);
}

}  // namespace boat::modules
