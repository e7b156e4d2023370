#pragma once

#include <cstdlib>
#include <string>

namespace boat::zoo {

/// Returns an environment variable, which is empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace boat::zoo
