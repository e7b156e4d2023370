#pragma once

#include <map>
#include <string>
#include <string_view>

#include <boat/state_dict.h>

namespace boat::detail {

struct Safetensors {
  StateDict tensors;                                 ///< By name.
  std::map<std::string, std::string> metadata = {};  ///< Free text, by key.
};

/// Returns the bytes of a safetensors file, with a checksum among its metadata. Equal contents give
/// equal bytes.
/// @throws c10::ValueError For a tensor of a type that the format lacks.
std::string serialize_safetensors(const Safetensors& contents);

/// Reads such bytes, onto the CPU, and verifies the checksum if they have one.
/// @throws std::exception With the cause, if they are damaged.
Safetensors parse_safetensors(std::string bytes, bool needs_checksum = false);

}  // namespace boat::detail
