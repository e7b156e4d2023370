#pragma once

#include <filesystem>

#include <boat/zoo/data/dataset.h>

/// @file
/// Safetensors files of features that a network of your own has computed; see docs/data.md.

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Reads `features`, [rows, size], with `labels`, [rows], and any `test_features` with
/// `test_labels`. Without those two, a fifth of each class is held out. The metadata's `classes`
/// may hold a JSON list of names, which the labels index; otherwise each label names its class.
/// @throws c10::ValueError With the file's name and the cause.
Dataset read_labelled_features(const std::filesystem::path& file);

/// Reads only the `features` of such a file, as float32.
/// @throws c10::ValueError With the file's name and the cause.
at::Tensor read_features(const std::filesystem::path& file);

/// @}
}  // namespace boat::zoo
