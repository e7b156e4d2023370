#pragma once

#include <cstdint>
#include <functional>

namespace boat::modules {

/// Calls `work` with each number below `count`, on LibTorch's threads, for jobs of uneven length.
///
/// If a call throws, or the caller's Interruptible does, the others end at their next
/// poll_interrupt(). Of several exceptions, that of the lowest number is passed on.
void for_each_interruptibly(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace boat::modules
