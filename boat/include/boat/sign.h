#pragma once

#include <torch/nn/cloneable.h>
#include <torch/nn/pimpl.h>

#include <cstdint>

namespace boat {
/// @addtogroup layers
/// @{

/// What a sign's gradient is taken to be.
enum class Estimator : std::uint8_t {
  Identity,   ///< The gradient is 1 everywhere.
  Saturated,  ///< 1 where the input is in [-1, 1], and 0 elsewhere.
};

/// Returns 1 where the input is at least 0, and -1 elsewhere, with a straight-through gradient.
/// The shape, type and memory format are the input's, and NaN stays NaN.
/// @throws c10::ValueError Unless the input is floating-point.
at::Tensor ste_sign(const at::Tensor& input, Estimator estimator = Estimator::Saturated);

/// The activation of binary networks: ste_sign() as a module. Normalise its input, since only
/// values in [-1, 1] get a gradient by default.
///
/// @snippet binary_mnist.cpp network
class SignImpl : public torch::nn::Cloneable<SignImpl> {
 public:
  /// Chooses the gradient.
  explicit SignImpl(Estimator estimator = Estimator::Saturated) : estimator_(estimator) {}

  /// Returns the signs, in the input's shape.
  [[nodiscard]] at::Tensor forward(const at::Tensor& input) { return ste_sign(input, estimator_); }

  void reset() override {}

 private:
  Estimator estimator_;
};
/// Holds a SignImpl.
TORCH_MODULE(Sign);

/// @}
}  // namespace boat
