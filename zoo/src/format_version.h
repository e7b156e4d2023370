#pragma once

#include <c10/util/Exception.h>

#include <boat/zoo/train/json.h>

namespace boat::zoo {

/// Requires a file's JSON to state the version that this release reads.
inline void check_format_version(const Json& json, int readable) {
  const auto& version = json.at("format_version");
  TORCH_CHECK_VALUE(version == readable, "it has format version ", version.dump(),
                    ", but this release reads version ", readable);
}

}  // namespace boat::zoo
