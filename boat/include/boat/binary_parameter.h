#pragma once

#include <torch/nn/cloneable.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boat/budget.h>
#include <boat/coding.h>

namespace boat {
/// @addtogroup layers
/// @{

/// How binary parameters are trained.
enum class Method : std::uint8_t {
  Boat,  ///< The bits themselves, read with noise and flipped by a rule.
  Ste,   ///< Signs of latents in [-1, 1], read with noise; straight-through gradients and Adam.
  Real,  ///< Sigmoids of logits, trained by Adam and thresholded for evaluation.
};

/// In place of a temperature: the bits are read exactly, and no memory goes to temperatures.
inline constexpr std::optional<double> kNoNoise = std::nullopt;

/// Learnable bits, each with its own noise temperature.
///
/// Under Method::Boat, training reads a bit \f$w\f$ as \f$w + (\bar w - w)\,\sigma\epsilon\f$,
/// where
/// \f$\bar w\f$ is its opposite and \f$\epsilon \sim U(0, 1)\f$ (Neural DNF, eq. 4.1). Evaluation
/// reads the exact bits.
///
/// @snippet custom_model.cpp declare
class BinaryParameterImpl : public torch::nn::Cloneable<BinaryParameterImpl> {
 public:
  /// Makes the parameter on the device of its first bits.
  /// @param initial_bits Of any shape: Boolean, or the coding's two values in any type. Copied.
  /// @param initial_temperature The noise scale \f$\sigma\f$, in [0, 0.5], or #kNoNoise.
  /// @param coding The two values that the bits are read as.
  /// @throws c10::ValueError If an argument is out of range.
  explicit BinaryParameterImpl(const at::Tensor& initial_bits,
                               std::optional<double> initial_temperature = 0.2,
                               Coding coding = Coding::ZeroOne);

  /// Makes a parameter that always has as many ones as the budget says.
  /// @throws c10::ValueError Also if the budget cannot be met, or the first bits break it.
  BinaryParameterImpl(const at::Tensor& initial_bits, const Budget& budget,
                      std::optional<double> initial_temperature = 0.2,
                      Coding coding = Coding::ZeroOne);

  /// Shares tensors that are kept elsewhere, as by a Python module. See check_state() to check
  /// them.
  BinaryParameterImpl(const at::Tensor& shared_weight, const at::Tensor& shared_temperature,
                      Method method, Coding coding, const std::optional<Budget>& budget = {});

  /// Returns the weights to compute with. Like dropout, each training call draws new noise; keep
  /// the result to use one draw twice.
  [[nodiscard]] at::Tensor forward() const;

  /// Returns the current bits as a Boolean tensor.
  [[nodiscard]] at::Tensor bits() const;

  /// Returns whether some weights lie between the two bits, as in a moving average of a model. They
  /// read as the nearer bit, which is the majority's, and a tie as the bit that is not set.
  [[nodiscard]] bool is_averaged() const;

  /// Overwrites the bits, under any method.
  /// @throws c10::ValueError Unless `values` have this shape, are Boolean or the coding's, and meet
  /// any budget.
  void set_bits(const at::Tensor& values);

  /// Overwrites the bits where the Boolean `mask` is true. Elsewhere latents keep their values.
  void set_bits(const at::Tensor& values, const at::Tensor& mask);

  /// Says how firm each bit is to start under the default rule, from 0 to 255; see InertiaStep.
  /// Until its first step, #weight then lies between the two bits, nearer its own the firmer it is.
  /// Call it before that step. Under Method::Ste the same weights become the latents.
  /// @throws c10::ValueError For another shape, a NaN, a negative number, or Method::Real.
  void set_firmness(const at::Tensor& firmness);

  /// Returns how many bits are set, if that is fixed.
  [[nodiscard]] const std::optional<Budget>& budget() const { return budget_; }
  /// Returns how the bits are trained; see set_method().
  [[nodiscard]] Method method() const { return method_; }
  /// Returns the two values that the bits are read as.
  [[nodiscard]] Coding coding() const { return coding_; }
  /// Returns whether the bits have noise temperatures.
  [[nodiscard]] bool is_noisy() const { return temperature.defined(); }

  /// Checks that two tensors could serve as #weight and, if it is noisy, #temperature.
  /// @throws c10::ValueError With a message that starts with `context`.
  void check_state(const std::string& context, const at::Tensor& new_weight,
                   const at::Tensor& new_temperature) const;

  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  /// Checks shapes and values, which `torch::load` does not, and keeps the memory format.
  void load(torch::serialize::InputArchive& archive) override;

  /// Temperatures stay in float32, since Adam's steps would vanish in a shorter type.
  void to(at::Device device, at::ScalarType dtype, bool non_blocking = false) override;
  /// Casts the weights to `dtype`; temperatures stay in float32.
  void to(at::ScalarType dtype, bool non_blocking = false) override;
  using Module::to;

  at::Tensor weight;       ///< Bits (Boat), latents (Ste) or logits (Real).
  at::Tensor temperature;  ///< Same shape as #weight; undefined under #kNoNoise.

  /// How much more evidence than a dense layer's these bits need before the default rule flips
  /// them. A module sets it when it makes the parameter. Checkpoints do not hold it.
  double inertia = 1;

 private:
  friend void set_method(torch::nn::Module& model, Method method);
  Method method_ = Method::Boat;
  Coding coding_;
  std::optional<Budget> budget_;
};
/// Holds a BinaryParameterImpl.
TORCH_MODULE(BinaryParameter);

/// Returns what BinaryParameterImpl::forward() would for these tensors.
/// @param temperature Undefined for no noise.
/// @param stream Selects an independent noise stream. Pass the process rank.
at::Tensor read_bits(const at::Tensor& weight, const at::Tensor& temperature, Method method,
                     Coding coding, bool is_training, std::int64_t stream = 0);

/// Chooses how every binary parameter in `model` is trained, and keeps the bits. Call it before
/// making the optimizer.
/// @throws c10::ValueError If the model has no binary parameter, or one with a budget, which needs
/// Method::Boat.
void set_method(torch::nn::Module& model, Method method);

/// Lists the binary parameters in `model`, each once, with the prefix of its tensors' names.
std::vector<std::pair<std::string, BinaryParameterImpl*>> binary_parameters(
    torch::nn::Module& model);

/// @}
}  // namespace boat
