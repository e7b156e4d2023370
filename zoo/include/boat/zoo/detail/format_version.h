#pragma once

#include <c10/util/Exception.h>

#include <boat/zoo/train/json.h>

namespace boat::zoo {

/// Returns the version that a file's JSON states, and requires this release to read it.
inline int format_version(const Json& json, int latest) {
  const auto& version = json.at("format_version");
  TORCH_CHECK_VALUE(version.is_number_integer() && version >= 1 && version <= latest,
                    "it has format version ", version.dump(), ", but this release reads version ",
                    latest, " and earlier");
  return version;
}

}  // namespace boat::zoo
