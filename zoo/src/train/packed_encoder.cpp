#include <boat/zoo/train/packed_encoder.h>

#include <ATen/CPUGeneratorImpl.h>

#include <algorithm>

#include <boat/pack.h>

namespace boat::zoo {

torch::nn::AnyModule PackedEncoder::of(const torch::nn::AnyModule& encoder) {
  const auto now = state_dict(*encoder.ptr());
  const auto is_same = [](const auto& one, const auto& other) {
    return one.first == other.first && one.second.cpu().equal(other.second);
  };
  const std::scoped_lock lock(mutex_);
  if (copy_.is_empty() || !std::ranges::equal(now, copied_, is_same)) {
    // Cloning draws starting weights, and predicting must not change what a run draws next.
    auto generator = at::detail::getDefaultCPUGenerator();
    const auto state = generator.get_state();
    const auto copy = encoder.clone(at::kCPU);
    generator.set_state(state);
    pack(*copy.ptr());
    copy_ = copy;
    copied_.clear();
    for (const auto& [name, tensor] : now) copied_[name] = tensor.cpu().clone();
  }
  return copy_;
}

}  // namespace boat::zoo
