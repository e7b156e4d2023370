#include <boat/zoo/train/packed_encoder.h>

#include <ATen/CPUGeneratorImpl.h>

#include <boat/pack.h>
#include <boat/state_dict.h>

namespace boat::zoo {

torch::nn::AnyModule PackedEncoder::of(const torch::nn::AnyModule& encoder) {
  decltype(stamps_) stamps;
  for (const auto& [name, tensor] : state_dict(*encoder.ptr())) {
    stamps.emplace_back(tensor.const_data_ptr(), tensor.is_inference() ? 0 : tensor._version());
  }
  const std::scoped_lock lock(mutex_);
  if (copy_.is_empty() || stamps != stamps_) {
    // Cloning draws starting weights, and predicting must not change what a run draws next.
    auto generator = at::detail::getDefaultCPUGenerator();
    const auto state = generator.get_state();
    const auto copy = encoder.clone(at::kCPU);
    generator.set_state(state);
    pack(*copy.ptr());
    copy_ = copy;
    source_ = encoder;
    stamps_ = std::move(stamps);
  }
  return copy_;
}

}  // namespace boat::zoo
