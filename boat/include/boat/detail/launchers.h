#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_reduce.cuh>

#include <boat/detail/cuda_glue.h>
#endif

/// A launcher says where Thrust runs a functor. Launches take it as a template parameter, so the
/// tests run on the host the very launches that run on a GPU.
namespace boat::detail {

/// Calls `functor(i)` for each i in [0, count).
template <typename Launcher, typename Functor>
void launch(std::int64_t count, const Functor& functor) {
  thrust::for_each_n(Launcher::policy(), thrust::counting_iterator<std::int64_t>(0), count,
                     functor);
}

struct HostLauncher {
  static auto policy() { return thrust::host; }

  template <typename T>
  static auto scratch(std::int64_t count) {
    return std::make_unique<T[]>(count);
  }

  template <typename T>
  static void sum(const T* items, std::int64_t count, T* total) {
    *total = std::accumulate(items, items + count, T{});
  }
};

#ifdef __CUDACC__
/// Queues work on LibTorch's current stream, and never waits for it.
struct CudaLauncher {
  static cudaStream_t stream() { return static_cast<cudaStream_t>(current_cuda_stream()); }
  static auto policy() { return thrust::cuda::par_nosync.on(stream()); }

  template <typename T>
  static auto scratch(std::int64_t count) {
    return std::unique_ptr<T[], void (*)(void*)>(static_cast<T*>(allocate_cuda(count * sizeof(T))),
                                                 release_cuda);
  }

  template <typename T>
  static void sum(const T* items, std::int64_t count, T* total) {
    std::size_t bytes = 0;
    const auto reduce = [&](void* workspace) {
      check_cuda(cub::DeviceReduce::Sum(workspace, bytes, items, total, count, stream()));
    };
    reduce(nullptr);  // Only sets `bytes`.
    reduce(scratch<char>(bytes).get());
  }
};
#endif

}  // namespace boat::detail
