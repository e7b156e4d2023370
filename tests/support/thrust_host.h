#pragma once

#include "boat/src/kernels/kernels.h"
#include "modules/src/kernels/kernels.h"

namespace boat::test {

kernels::Kernels boat_kernels_on_thrust_host();
modules::kernels::Kernels module_kernels_on_thrust_host();

}  // namespace boat::test
