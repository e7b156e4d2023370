#include "thrust_host.h"

#include "boat/src/kernels/thrust.h"
#include "modules/src/kernels/thrust.h"

namespace boat::test {

kernels::Kernels boat_kernels_on_thrust_host() {
  return kernels::thrust_kernels<detail::HostLauncher>();
}

modules::kernels::Kernels module_kernels_on_thrust_host() {
  return modules::kernels::thrust_kernels<detail::HostLauncher>();
}

}  // namespace boat::test
