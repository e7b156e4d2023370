#include "thrust.h"

namespace boat::modules::kernels {

Kernels cuda_kernels() { return thrust_kernels<detail::CudaLauncher>(); }

}  // namespace boat::modules::kernels
