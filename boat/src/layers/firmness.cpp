#include "layers/firmness.h"

#include <ATen/ATen.h>

#include "layers/boundary.h"

namespace boat::detail {

at::Tensor with_firmness(const at::Tensor& bits, const at::Tensor& firmness, Coding coding) {
  const auto middle = boundary(Method::Boat, coding);
  const auto kept = firmness.to(at::kFloat).div(4).floor_().clamp_(0, 63).mul_(4).add_(2);
  return at::where(bits, kept, -kept).mul_((1 - middle) / kFullFirmness).add_(middle);
}

at::Tensor carried_firmness(const at::Tensor& weight, Coding coding) {
  const auto middle = boundary(Method::Boat, coding);
  auto firmness =
      weight.detach().to(at::kFloat).sub(middle).abs_().mul_(kFullFirmness / (1 - middle));
  const auto level = (firmness - 2).div_(4);
  return firmness.masked_fill_(level.ne(level.floor()) | firmness.gt(kFullFirmness), 0);
}

}  // namespace boat::detail
