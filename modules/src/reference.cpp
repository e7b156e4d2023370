#include <boat/modules/reference.h>

#include <ATen/ATen.h>

namespace boat::modules::reference {

at::Tensor conjunction(const at::Tensor& concepts, const at::Tensor& weights) {
  const auto failed = at::cat({1 - concepts, concepts}, 1);
  return (1 - failed.unsqueeze(2) * weights).prod(1);
}

at::Tensor disjunction(const at::Tensor& firing, const at::Tensor& selection) {
  return 1 - (1 - firing * selection).prod(2);
}

}  // namespace boat::modules::reference
