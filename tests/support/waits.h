#pragma once

#include <ATen/record_function.h>

#include <string>
#include <vector>

namespace boat::test {

/// While it lives, lists the calls that make the host wait for a GPU: those that read a value, or
/// whose result's shape depends on one. It sees them on the CPU too. With a GPU, LibTorch itself
/// also throws at any wait.
class Waits {
 public:
  Waits();
  Waits(const Waits&) = delete;
  Waits& operator=(const Waits&) = delete;
  ~Waits();

  [[nodiscard]] static const std::vector<std::string>& calls();

 private:
  at::CallbackHandle callback_;
};

}  // namespace boat::test
