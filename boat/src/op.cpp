#include <boat/detail/op.h>

#include <ATen/ATen.h>

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boat::detail {

at::Tensor empty_floats(at::IntArrayRef shape, at::Device device) {
  auto tensor = at::empty(shape, at::device(device).dtype(at::kFloat));
#ifdef __linux__
  constexpr std::size_t kHugePage = 2 << 20;
  void* start = tensor.data_ptr();
  auto bytes = tensor.nbytes();
  if (device.is_cpu() && std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // A refusal only costs time.
  }
#endif
  return tensor;
}

}  // namespace boat::detail
