#pragma once

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/thrust_host.h"

namespace boat::test {

/// One way to run the kernels.
struct Backend {
  std::string name;
  at::DeviceType device = at::kCPU;
  bool thrust_on_host = false;
  std::int64_t highway_target = 0;  ///< Zero lets Highway choose.

  friend std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
    return stream << backend.name;
  }
};

/// Highway's best, Thrust on the host, and CUDA if there is a GPU.
std::vector<Backend> backends();

/// Those, and each other instruction set that this CPU has.
std::vector<Backend> backends_and_instruction_sets();

/// Runs one test body on each backend.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static at::Device device() { return GetParam().device; }
  static at::Tensor row(const std::vector<float>& values) {
    return at::tensor(values).to(device());
  }
  static at::Tensor uniform(at::IntArrayRef shape) { return at::rand(shape).to(device()); }
  static at::Tensor normal(at::IntArrayRef shape) { return at::randn(shape).to(device()); }
  static at::Tensor coin_flips(at::IntArrayRef shape) { return uniform(shape).round(); }

 private:
  kernels::Kernels boat_kernels_ = kernels::backends().cpu;
  modules::kernels::Kernels module_kernels_ = modules::kernels::backends().cpu;
};

/// Sets LibTorch's number of threads while it lives.
class ThreadCount {
 public:
  explicit ThreadCount(int count);
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

 private:
  int before_;
};

}  // namespace boat::test

// NOLINTBEGIN(bugprone-macro-parentheses): Suite names a type.
#define BOAT_TEST_ON(Suite, list)        \
  using Suite = boat::test::BackendTest; \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(list), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
