#pragma once

#include <c10/util/Exception.h>

#include <filesystem>
#include <string>

namespace boat::zoo {

/// Returns the file `stem + ending` in `folder`, or else the only one named `stem*ending`, or else
/// an empty path.
inline std::filesystem::path find_file(const std::filesystem::path& folder, const std::string& stem,
                                       const std::string& ending) {
  if (auto exact = folder / (stem + ending); std::filesystem::exists(exact)) return exact;
  std::filesystem::path found;
  std::error_code not_a_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, not_a_folder)) {
    const auto name = entry.path().filename().string();
    if (!name.starts_with(stem) || !name.ends_with(ending)) continue;
    TORCH_CHECK_VALUE(found.empty(), folder.string(), " holds both ", found.filename().string(),
                      " and ", name, ". Keep one, or call it ", stem, ending);
    found = entry.path();
  }
  return found;
}

}  // namespace boat::zoo
