// Library functions that are made of other ops. As ops themselves, torch.compile can trace them.

#include <torch/library.h>

#include <boat/binary_parameter.h>
#include <boat/modules/semhash.h>
#include <boat/sign.h>

namespace boat::python {
namespace {

at::Tensor read(const at::Tensor& weight, const std::optional<at::Tensor>& temperature,
                std::int64_t method, std::int64_t coding, bool training, std::int64_t stream) {
  return read_bits(weight, temperature.value_or(at::Tensor()), static_cast<Method>(method),
                   static_cast<Coding>(coding), training, stream);
}

at::Tensor sign(const at::Tensor& input, std::int64_t estimator) {
  return ste_sign(input, static_cast<Estimator>(estimator));
}

at::Tensor semhash(const at::Tensor& logits, double noise, double hard_fraction, bool saturating,
                   bool training) {
  modules::SemHashImpl module({noise, hard_fraction, saturating});
  module.train(training);
  return module.forward(logits);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(boat, library) {
  library.def(
      "read_bits(Tensor weight, Tensor? temperature, int method, int coding, bool training, int "
      "stream) -> Tensor",
      read);
  library.def("ste_sign(Tensor input, int estimator) -> Tensor", sign);
  library.def(
      "semhash(Tensor logits, float noise, float hard_fraction, bool saturating, bool training) -> "
      "Tensor",
      semhash);
}

}  // namespace boat::python
