#include "thrust.h"

namespace boat::kernels {

Kernels cuda_kernels() { return thrust_kernels<detail::CudaLauncher>(); }

}  // namespace boat::kernels
