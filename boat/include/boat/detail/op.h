#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <boat/detail/backends.h>

/// What the entry points of all ops share.
namespace boat::detail {

/// Returns the kernels for the device that holds `tensor`.
template <typename Kernels>
const Kernels& kernels_for(const Backends<Kernels>& backends, const at::Tensor& tensor) {
  if (tensor.is_cpu()) return backends.cpu;
  TORCH_CHECK_VALUE(tensor.is_cuda(), "boat: tensors must be on the CPU or on CUDA, got ",
                    tensor.device());
  TORCH_CHECK(backends.cuda.has_value(),
              "boat: this build has no CUDA kernels. Build it against a LibTorch with CUDA.");
  return *backends.cuda;
}

/// Requires a dense floating-point tensor of this shape on this device.
inline void check_tensor(const char* op, const char* name, const at::Tensor& tensor,
                         at::IntArrayRef shape, at::Device device) {
  TORCH_CHECK_VALUE(tensor.defined(), op, ": ", name, " is undefined");
  TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && tensor.is_floating_point(), op, ": ", name,
                    " must be dense and floating-point, got ", tensor.toString());
  TORCH_CHECK_VALUE(tensor.sizes() == shape, op, ": ", name, " must have shape ", shape, ", got ",
                    tensor.sizes());
  TORCH_CHECK_VALUE(tensor.device() == device, op, ": ", name, " must be on ", device, ", got ",
                    tensor.device());
}

/// Returns `tensor` as kernels read it: float32 and row-major. Copies only if it must.
inline at::Tensor as_floats(const at::Tensor& tensor) {
  return (tensor.scalar_type() == at::kFloat ? tensor : tensor.to(at::kFloat)).contiguous();
}

/// Returns a float32 tensor for a kernel to fill. A large one on the CPU asks for huge pages:
/// faulting in fresh small ones can take longer than the kernel.
at::Tensor empty_floats(at::IntArrayRef shape, at::Device device);

/// Finds a registered op, to call it through LibTorch's dispatcher.
template <typename Signature>
c10::TypedOperatorHandle<Signature> find_op(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

}  // namespace boat::detail
