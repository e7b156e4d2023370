#pragma once

#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/json.h>

namespace boat::zoo {

/// Parses a file. Any error names it.
inline Json read_json(const std::filesystem::path& file) {
  const auto text = read_file(file);
  return with_file_context(file, [&] { return Json::parse(text); });
}

}  // namespace boat::zoo
