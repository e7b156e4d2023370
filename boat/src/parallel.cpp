#include <boat/detail/parallel.h>

#include <ATen/Parallel.h>

#include <algorithm>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace boat::detail {
namespace {

constexpr std::int64_t kElementsWorthAThread = 32768;

/// Flushes denormals on this thread while it lives. Only x86 CPUs are slow on them.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x0040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

void parallel_for(std::int64_t count, std::int64_t cost,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  const auto grain = kElementsWorthAThread / std::max<std::int64_t>(cost, 1) + 1;
  at::parallel_for(0, count, grain, [&](std::int64_t begin, std::int64_t end) {
    [[maybe_unused]] const FlushDenormals guard;
    body(begin, end);
  });
}

}  // namespace boat::detail
