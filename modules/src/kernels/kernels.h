#pragma once

#include <boat/detail/backends.h>
#include "clauses.h"
#include "errors.h"
#include "products.h"

namespace boat::modules::kernels {

/// One implementation of the functors, each applied to whole arrays on one kind of device.
struct Kernels {
  void (*conjunction)(const ConjunctionForward&);
  void (*conjunction_backward)(const ConjunctionBackward&);
  void (*silence)(const SilenceForward&);
  void (*silence_backward)(const SilenceBackward&);
  void (*dnf_errors)(const DnfErrors&);
  void (*cnf)(const CnfBatch&);
  /// Whether its conjunction takes a short cut on Boolean concepts. If not, large ones go through
  /// LibTorch's matrix product.
  bool has_boolean_kernels = true;
};

/// On Boolean concepts, the CPU's forward pass takes this many samples at a time.
inline constexpr std::int64_t kBooleanSamples = 256;

/// What some concepts on the CPU are.
enum class Concepts : std::uint8_t { Boolean, Soft, OutOfRange };
Concepts inspect(const float* concepts, std::int64_t count);

void cpu_cnf(const CnfBatch& in);
Kernels cuda_kernels();
detail::Backends<Kernels>& backends();

}  // namespace boat::modules::kernels
