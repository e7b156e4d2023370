#pragma once

#include <chrono>

namespace boat::modules {

/// Returns the seconds since some fixed moment.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace boat::modules
