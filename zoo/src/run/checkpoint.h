#pragma once

#include <filesystem>
#include <string>

#include <boat/state_dict.h>

#include <boat/zoo/train/json.h>

namespace boat::zoo {

/// A run in progress, as one file.
struct Checkpoint {
  Json plan;                ///< Plan::to_json().
  std::string data_folder;  ///< Absolute, or empty for generated data.
  std::string fingerprint;  ///< Of the training data.
  double seconds = 0;       ///< Spent so far.
  StateDict trainer = {};
  Json history = Json::array();  ///< History::points().

  static Checkpoint read(const std::filesystem::path& file);
  void write(const std::filesystem::path& file) const;
};

}  // namespace boat::zoo
