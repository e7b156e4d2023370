#pragma once

#include <boat/detail/backends.h>
#include "budget.h"
#include "noise.h"
#include "power.h"
#include "step.h"

namespace boat::kernels {

/// One implementation of the functors, each applied to whole arrays on one kind of device.
struct Kernels {
  void (*noise)(const Noise&);
  void (*step)(const Steps&);
  void (*budget)(const BudgetUpdate&);
  void (*sum_squares)(const SquareSum&);
  void (*follow_power)(const PowerUpdate&);
  bool (*is_capturing)();  ///< Whether launches now go into a CUDA graph.
};

Kernels cuda_kernels();
detail::Backends<Kernels>& backends();

}  // namespace boat::kernels
