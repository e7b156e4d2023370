#pragma once

#include <boat/detail/backends.h>
#include "products.h"

namespace boat::modules::kernels {

/// One implementation of the functors, each applied to whole arrays on one kind of device.
struct Kernels {
  void (*conjunction)(const ConjunctionForward&);
  void (*conjunction_backward)(const ConjunctionBackward&);
  void (*silence)(const SilenceForward&);
  void (*silence_backward)(const SilenceBackward&);
};

Kernels cuda_kernels();
detail::Backends<Kernels>& backends();

}  // namespace boat::modules::kernels
