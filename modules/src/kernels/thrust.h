#pragma once

#include <boat/detail/launchers.h>
#include "kernels.h"

namespace boat::modules::kernels {

template <typename Launcher>
Kernels thrust_kernels() {
  using detail::launch;
  return {
      .conjunction = [](const auto& op) { launch<Launcher>(op.in.batch * op.in.rules, op); },
      .conjunction_backward = [](const auto& op) { launch<Launcher>(op.items(), op); },
      .silence = [](const auto& op) { launch<Launcher>(op.in.batch * op.in.classes, op); },
      .silence_backward = [](const auto& op) { launch<Launcher>(op.in.classes * op.in.rules, op); },
  };
}

}  // namespace boat::modules::kernels
