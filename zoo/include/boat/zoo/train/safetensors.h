#pragma once

#include <filesystem>

#include <boat/detail/safetensors.h>

namespace boat::zoo {
/// @addtogroup zoo_train
/// @{

/// The contents of a safetensors file, a format that holds data and no code: `tensors` by name, and
/// `metadata`, which is free text by key.
using Safetensors = boat::detail::Safetensors;

/// Replaces `file` in one step, and gives it a checksum. Equal contents give equal bytes.
void write_safetensors(const std::filesystem::path& file, const Safetensors& contents);

/// Reads the tensors onto the CPU, and verifies any checksum.
/// @throws c10::ValueError With the file's name, if it is missing or damaged.
Safetensors read_safetensors(const std::filesystem::path& file);

/// @}
}  // namespace boat::zoo
