#pragma once

#include <cstdint>
#include <functional>

namespace boat::detail {

/// Calls `body(begin, end)` on ranges that cover [0, count), on LibTorch's threads.
///
/// `cost` is the number of array elements that one item touches; small jobs stay on the calling
/// thread. Denormal numbers are flushed to zero meanwhile, because long products and decaying
/// averages pass through them and some CPUs then slow down a hundredfold.
void parallel_for(std::int64_t count, std::int64_t cost,
                  const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace boat::detail
