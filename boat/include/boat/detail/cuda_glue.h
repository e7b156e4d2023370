#pragma once

#include <cstddef>

/// All that the CUDA kernels need from LibTorch, declared without its headers.
namespace boat::detail {

/// Returns LibTorch's current stream on the current device, a `cudaStream_t`.
void* current_cuda_stream();

/// Borrows device memory from LibTorch's cache, for work on the current stream.
void* allocate_cuda(std::size_t bytes);

/// Gives it back. Work already on the stream may still use it, since reuse is in stream order.
void release_cuda(void* memory);

/// Throws unless `status` is `cudaSuccess`.
void check_cuda(int status);

}  // namespace boat::detail
