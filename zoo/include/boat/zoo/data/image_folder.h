#pragma once

#include <filesystem>

#include <boat/zoo/data/dataset.h>

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// Reads PNG and JPEG files from one folder for each class, or from an archive of those. Each is
/// scaled to a square of `side` pixels.
///
/// If the class folders are in folders whose names start with `train` and `test` (or else `val`),
/// that is the split; otherwise a fifth of each class is held out. The notes tell of any file that
/// is left out.
/// @throws c10::ValueError With the name of a damaged image or of a class that has only other
/// formats, or for fewer than two classes.
Dataset read_image_folder(const std::filesystem::path& source, std::int64_t side);

/// Returns the median of the shorter side of the first few images there.
std::int64_t typical_side(const std::filesystem::path& source);

/// @}
}  // namespace boat::zoo
