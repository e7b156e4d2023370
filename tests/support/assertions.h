#pragma once

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <gmock/gmock.h>

#include <string>

#include <boat/state_dict.h>

namespace boat::test {

inline testing::AssertionResult same(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.cpu().equal(expected.cpu())) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got\n" << actual << "\nexpected\n" << expected;
}

inline testing::AssertionResult same(const StateDict& actual, const StateDict& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the names differ";
  for (const auto& [name, tensor] : expected) {
    if (!actual.contains(name) || !same(actual.at(name), tensor)) {
      return testing::AssertionFailure() << "'" << name << "' differs";
    }
  }
  return testing::AssertionSuccess();
}

/// Whether no element is off by more than `tolerance` times the largest expected value, plus
/// `slack`.
inline testing::AssertionResult close(const at::Tensor& actual, const at::Tensor& expected,
                                      double tolerance, double slack = 0) {
  if (actual.sizes() != expected.sizes()) return same(actual, expected);
  const auto wanted = expected.to(at::kCPU, at::kDouble);
  const auto error = (actual.to(at::kCPU, at::kDouble) - wanted).abs().max().item<double>();
  const auto allowed = tolerance * wanted.abs().max().item<double>() + slack;
  if (error <= allowed) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "off by " << error << ", where " << allowed << " is allowed";
}

inline StateDict deep_copy(StateDict state) {
  for (auto& [name, tensor] : state) tensor = tensor.clone();
  return state;
}

/// Returns the message of the error that `action` throws, or "no error".
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  }
  return "no error";
}

}  // namespace boat::test

/// Expects the statement, which comes last so that it may hold commas, to throw this text.
#define EXPECT_ERROR(text, ...)                                              \
  EXPECT_THAT(boat::test::error_of([&] { static_cast<void>(__VA_ARGS__); }), \
              testing::HasSubstr(text))
