#include <boat/zoo/models/pool.h>

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "kernels/pool.h"

namespace boat::zoo {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr auto kLayout = at::MemoryFormat::ChannelsLast;

kernels::Pooling describe(const at::Tensor& maps, const at::Tensor& pooled,
                          const at::Tensor& winners) {
  return {.maps = static_cast<std::int16_t*>(maps.data_ptr()),
          .pooled = static_cast<std::int16_t*>(pooled.data_ptr()),
          .winners = winners.data_ptr<std::uint8_t>(),
          .rows = pooled.size(0) * pooled.size(2),
          .columns = pooled.size(3),
          .channels = pooled.size(1)};
}

struct Pool : torch::autograd::Function<Pool> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& maps) {
    auto pooled = at::empty({maps.size(0), maps.size(1), maps.size(2) / 2, maps.size(3) / 2},
                            maps.options(), kLayout);
    const auto winners = at::empty_like(pooled, at::kByte);
    kernels::pool(describe(maps, pooled, winners));
    context->save_for_backward({winners});
    return pooled;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    TORCH_CHECK(!gradients[0].requires_grad(),
                "boat::zoo::max_pool has no second derivative in bfloat16 on the CPU");
    const auto pooled = gradients[0].contiguous(kLayout);
    const auto maps =
        at::empty({pooled.size(0), pooled.size(1), 2 * pooled.size(2), 2 * pooled.size(3)},
                  pooled.options(), kLayout);
    kernels::unpool(describe(maps, pooled, context->get_saved_variables()[0]));
    return {maps};
  }
};

}  // namespace

at::Tensor max_pool(const at::Tensor& maps, bool keep_edges) {
  const bool is_quick = maps.is_cpu() && maps.scalar_type() == at::kBFloat16 && maps.dim() == 4 &&
                        maps.numel() > 0 && maps.size(2) % 2 == 0 && maps.size(3) % 2 == 0 &&
                        maps.is_contiguous(kLayout);
  return is_quick ? Pool::apply(maps) : at::max_pool2d(maps, 2, 2, 0, 1, keep_edges);
}

}  // namespace boat::zoo
