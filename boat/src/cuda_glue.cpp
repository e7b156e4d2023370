#include <boat/detail/cuda_glue.h>

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

namespace boat::detail {

void* current_cuda_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

void* allocate_cuda(std::size_t bytes) { return c10::cuda::CUDACachingAllocator::raw_alloc(bytes); }

void release_cuda(void* memory) { c10::cuda::CUDACachingAllocator::raw_delete(memory); }

void check_cuda(int status) { C10_CUDA_CHECK(static_cast<cudaError_t>(status)); }

}  // namespace boat::detail
