#pragma once

#include <c10/core/Device.h>

#include <functional>

namespace boat::test {

/// Captures `work` without running it, and returns a function that replays it. On a GPU that is a
/// CUDA graph. On the CPU it holds only the optimizer's launches, with the arguments that they had.
std::function<void()> capture(c10::Device device, const std::function<void()>& work);

}  // namespace boat::test
