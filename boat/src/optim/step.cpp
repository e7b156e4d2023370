#include <boat/step.h>

#include <ATen/ATen.h>
#include <torch/library.h>

#include <boat/noise.h>
#include "checks.h"
#include "optim/step_batch.h"

namespace boat {
namespace {

template <typename... Parts>
at::Tensor step_alone(const at::Tensor& first, const Parts&... parts) {
  const at::NoGradGuard no_grad;
  detail::StepBatch batch;
  batch.begin_row("", first);
  (batch.add(parts), ...);
  return batch.run_on(first.device())[0];
}

using detail::coding_of;

at::Tensor inertia_step(const at::Tensor& bits, const at::Tensor& gradient,
                        const at::Tensor& firmness, const at::Tensor& power, std::int64_t step,
                        double pace, double inertia, std::int64_t age, bool plus_minus) {
  return fused_step(InertiaStep{bits, gradient, firmness, power, step, pace, inertia, age,
                                coding_of(plus_minus)});
}

at::Tensor bop_step(const at::Tensor& bits, const at::Tensor& gradient, const at::Tensor& momentum,
                    double rate, double threshold, bool plus_minus) {
  return fused_step(BopStep{bits, gradient, momentum, rate, threshold, coding_of(plus_minus)});
}

at::Tensor adam_step(const at::Tensor& values, const at::Tensor& gradient, const at::Tensor& mean,
                     const at::Tensor& square, std::int64_t step, double learning_rate,
                     double beta1, double beta2, double epsilon, double weight_decay, double lowest,
                     double highest, bool count_flips) {
  const AdamOptions options{beta1, beta2, epsilon};
  return fused_step(AdamStep{values, gradient, mean, square, step, learning_rate, options,
                             weight_decay, lowest, highest, count_flips});
}

at::Tensor boat_step(const at::Tensor& bits, const at::Tensor& bits_gradient,
                     const at::Tensor& momentum, double rate, double threshold,
                     const at::Tensor& temperature, const at::Tensor& temperature_gradient,
                     const at::Tensor& mean, const at::Tensor& square, std::int64_t step,
                     double learning_rate, double beta1, double beta2, double epsilon,
                     bool plus_minus) {
  const AdamOptions options{beta1, beta2, epsilon};
  return fused_step(BopStep{bits, bits_gradient, momentum, rate, threshold, coding_of(plus_minus)},
                    AdamStep{temperature, temperature_gradient, mean, square, step, learning_rate,
                             options, /*weight_decay=*/0, /*lowest=*/0, kMaxTemperature});
}

}  // namespace

std::int64_t block_size(at::IntArrayRef shape) {
  constexpr std::int64_t kLongestRow = 8192;  // Both sweeps over a block find it in the cache.
  const auto count = c10::multiply_integers(shape);
  const auto row = shape.empty() || count == 0 ? 0 : count / shape.front();
  // A block's power takes four bytes, which on a large tensor must be a tenth of a byte a weight.
  const std::int64_t shortest_row = count > 16384 ? 40 : 8;
  return row >= shortest_row && row <= kLongestRow ? row : kernels::Step().tile_size;
}

at::Tensor fused_step(const InertiaStep& inertia) { return step_alone(inertia.bits, inertia); }

at::Tensor fused_step(const BudgetStep& budget) { return step_alone(budget.bits, budget); }

at::Tensor fused_step(const BopStep& bop) { return step_alone(bop.bits, bop); }

at::Tensor fused_step(const AdamStep& adam) { return step_alone(adam.values, adam); }

at::Tensor fused_step(const BopStep& bop, const AdamStep& adam) {
  return step_alone(bop.bits, bop, adam);
}

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "inertia_step(Tensor(a!) bits, Tensor gradient, Tensor(b!) firmness, Tensor(c!) power, "
      "int step, float pace, float inertia, int age, bool plus_minus=False) -> Tensor");
  library.def(
      "bop_step(Tensor(a!) bits, Tensor gradient, Tensor(b!) momentum, float rate, "
      "float threshold, bool plus_minus=False) -> Tensor");
  library.def(
      "adam_step(Tensor(a!) values, Tensor gradient, Tensor(b!) mean, Tensor(c!) square, int step, "
      "float learning_rate, float beta1, float beta2, float epsilon, float weight_decay, "
      "float lowest, float highest, bool count_flips) -> Tensor");
  library.def(
      "boat_step(Tensor(a!) bits, Tensor bits_gradient, Tensor(b!) momentum, float rate, "
      "float threshold, Tensor(c!) temperature, Tensor temperature_gradient, Tensor(d!) mean, "
      "Tensor(e!) square, int step, float learning_rate, float beta1, float beta2, "
      "float epsilon, bool plus_minus=False) -> Tensor");
}

TORCH_LIBRARY_IMPL(boat, CompositeExplicitAutograd, library) {
  library.impl("inertia_step", inertia_step);
  library.impl("bop_step", bop_step);
  library.impl("adam_step", adam_step);
  library.impl("boat_step", boat_step);
}

}  // namespace boat
