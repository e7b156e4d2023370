#include <boat/zoo/models/layers.h>

#include <ATen/ATen.h>

#include <boat/zoo/models/pool.h>

namespace boat::zoo {

// NOLINTNEXTLINE(readability-make-member-function-const): a Sequential cannot hold a const forward.
at::Tensor MaxPoolImpl::forward(const at::Tensor& maps) { return max_pool(maps, keep_edges); }

ResidualImpl::ResidualImpl(const torch::nn::Sequential& layers)
    : branch(register_module("branch", layers)) {}

void ResidualImpl::reset() {
  branch = register_module("branch",
                           std::dynamic_pointer_cast<torch::nn::SequentialImpl>(branch->clone()));
}

at::Tensor ResidualImpl::forward(const at::Tensor& maps) {
  const auto change = branch->forward(maps);
  if (change.size(1) == maps.size(1)) return maps + change;
  const auto smaller = at::avg_pool2d(maps, 2, /*stride=*/2, /*padding=*/0, /*ceil_mode=*/true);
  return at::cat({smaller, smaller}, 1) + change;
}

}  // namespace boat::zoo
