#include <boat/modules/binarize.h>

#include <ATen/ATen.h>

#include <boat/detail/straight_through.h>

namespace boat::modules {
namespace {

at::Tensor binarize_at(const char* op, const at::Tensor& input, double threshold,
                       Estimator estimator) {
  TORCH_CHECK_VALUE(input.is_floating_point(), "boat::modules::", op,
                    ": the input must be floating-point, got ", input.toString());
  return detail::straight_through(input, estimator, [&](at::Tensor& values) {
    values.copy_(at::where(values.isnan(), values, values >= threshold));
  });
}

}  // namespace

at::Tensor binarize_probabilities(const at::Tensor& probabilities) {
  return binarize_at(__func__, probabilities, 0.5, Estimator::Identity);
}

at::Tensor binarize_logits(const at::Tensor& logits, Estimator estimator) {
  return binarize_at(__func__, logits, 0, estimator);
}

}  // namespace boat::modules
