#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <cstdint>
#include <memory>

#include <boat/detail/host_device.h>

#ifdef __CUDACC__
#include <cub/device/device_segmented_reduce.cuh>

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

/// Returns an iterator over `functor(0)`, `functor(1)` and so on.
template <typename Functor>
auto values_of(const Functor& functor) {
  return thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), functor);
}

/// For each i in [0, count), writes to `sums[i]` the sum of `term(j)` over all j below i.
template <typename Launcher, typename Functor>
void scan(std::int64_t count, const Functor& term, std::int64_t* sums) {
  const auto terms = values_of(term);
  thrust::exclusive_scan(Launcher::policy(), terms, terms + count, sums);
}

/// Runs a functor once for each of the items that it counts itself.
template <typename Launcher, typename Functor>
void launch_items(const Functor& functor) {
  launch<Launcher>(functor.items(), functor);
}

/// For each i in [0, count), a sum of `term(j)` over the j from `begin(i)` up to `end(i)`. As a
/// functor, each item adds up one of them.
template <typename Number, typename Begin, typename End, typename Term>
struct SegmentSums {
  std::int64_t count;
  Begin begin;
  End end;
  Term term;
  Number* sums;

  [[nodiscard]] std::int64_t items() const { return count; }

  BOAT_HOST_DEVICE void operator()(std::int64_t i) const {
    Number sum = 0;
    for (auto j = begin(i), past = end(i); j < past; ++j) sum += term(j);
    sums[i] = sum;
  }
};

/// Works out such sums, each in an order that is the same in every run.
/// @param longest A bound on their lengths.
template <typename Launcher, typename... Parts>
void sum_segments(const SegmentSums<Parts...>& segments, std::int64_t longest) {
  constexpr std::int64_t kLongestForAThread = 128;  // CUB gives each one a whole block of threads.
  if (longest <= kLongestForAThread || segments.count == 0) {
    launch_items<Launcher>(segments);
  } else {
    Launcher::sum_long_segments(segments);
  }
}

/// Adds to a count that other items of the launch add to as well. Integers sum alike in any order.
BOAT_HOST_DEVICE inline void add_count(std::int64_t* count, std::int64_t more) {
  if (more == 0) return;
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(count), more);
#else
  *count += more;  // The host back end is serial.
#endif
}

/// A GPU runs this many neighbouring items of a launch_large() together.
inline constexpr int kWarp = 32;

/// Gives each item of a warp the sum of `part(lane)` over its lanes. All of them must call it.
template <typename Part>
BOAT_HOST_DEVICE float sum_over_warp([[maybe_unused]] std::int64_t lane, const Part& part) {
#ifdef __CUDA_ARCH__
  float sum = part(lane);
  for (int half = kWarp / 2; half > 0; half /= 2) sum += __shfl_xor_sync(~0U, sum, half);
  return sum;
#else
  float parts[kWarp];
  for (int each = 0; each < kWarp; ++each) parts[each] = part(each);
  return sum_by_halves(parts);
#endif
}

/// Does as add_count(), with one atomic addition for a whole warp. All its items must call it.
BOAT_HOST_DEVICE inline void add_count_by_warp(std::int64_t* count,
                                               [[maybe_unused]] std::int64_t lane, int more) {
#ifdef __CUDA_ARCH__
  if (!__any_sync(~0U, more != 0)) return;
  for (int half = kWarp / 2; half > 0; half /= 2) more += __shfl_xor_sync(~0U, more, half);
  if (lane != 0) return;
#endif
  add_count(count, more);
}

/// Is true for one item of a warp, once all have got this far: that one may overwrite what all have
/// read. All of them must call it.
BOAT_HOST_DEVICE inline bool is_last_in_warp(std::int64_t lane) {
#ifdef __CUDA_ARCH__
  __syncwarp();
#endif
  return lane == kWarp - 1;  // The host back end is serial.
}

struct HostLauncher {
  static auto policy() { return thrust::host; }
  static bool is_capturing() { return false; }

  template <typename Functor>
  static void launch_large(const Functor& functor) {
    launch_items<HostLauncher>(functor);
  }

  /// Reads through the same iterators as CUB does.
  template <typename Segments>
  static void sum_long_segments(const Segments& segments) {
    const auto terms = values_of(segments.term);
    for (std::int64_t i = 0; i < segments.count; ++i) {
      segments.sums[i] = thrust::reduce(policy(), terms + values_of(segments.begin)[i],
                                        terms + values_of(segments.end)[i]);
    }
  }

  template <typename T>
  static auto scratch(std::int64_t count) {
    return std::make_unique<T[]>(count);
  }
};

#ifdef __CUDACC__
template <typename Functor>
__global__ void call_in_place(std::int64_t count, const __grid_constant__ Functor functor) {
  const auto item = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item < count) functor(item);
}

/// Gives Thrust its temporary memory from LibTorch's cache. Its own allocator would wait.
struct CachedAllocator {
  using value_type = char;
  static char* allocate(std::ptrdiff_t bytes) { return static_cast<char*>(allocate_cuda(bytes)); }
  static void deallocate(char* memory, std::size_t /*bytes*/) { release_cuda(memory); }
};

/// Queues work on LibTorch's current stream, and never waits for it.
struct CudaLauncher {
  static cudaStream_t stream() { return static_cast<cudaStream_t>(current_cuda_stream()); }
  static auto policy() { return thrust::cuda::par_nosync(CachedAllocator()).on(stream()); }

  static bool is_capturing() {
    cudaStreamCaptureStatus status{};
    check_cuda(cudaStreamIsCapturing(stream(), &status));
    return status != cudaStreamCaptureStatusNone;
  }

  /// For a functor of kilobytes, which Thrust would copy onto each thread's stack.
  template <typename Functor>
  static void launch_large(const Functor& functor) {
    constexpr int kThreads = 128;
    const auto count = functor.items();
    if (count == 0) return;
    call_in_place<<<tiles_of(count, kThreads), kThreads, 0, stream()>>>(count, functor);
    check_cuda(cudaGetLastError());
  }

  template <typename Segments>
  static void sum_long_segments(const Segments& segments) {
    std::size_t bytes = 0;
    const auto sum = [&](void* memory) {
      check_cuda(cub::DeviceSegmentedReduce::Sum(
          memory, bytes, values_of(segments.term), segments.sums, segments.count,
          values_of(segments.begin), values_of(segments.end), stream()));
    };
    sum(nullptr);  // That only asks how much memory it needs.
    sum(scratch<char>(static_cast<std::int64_t>(bytes) + 1).get());
  }

  template <typename T>
  static auto scratch(std::int64_t count) {
    return std::unique_ptr<T[], void (*)(void*)>(static_cast<T*>(allocate_cuda(count * sizeof(T))),
                                                 release_cuda);
  }
};
#endif

}  // namespace boat::detail
