#pragma once

#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include <boat/zoo/data/dataset.h>

namespace boat::zoo {

/// Whether a name ends in .png, .jpg or .jpeg, in any case.
bool is_image_name(const std::filesystem::path& name);

/// Returns whether a name is that of notes, labels or code, as come with a set of images.
bool is_companion_name(const std::filesystem::path& name);

/// Square RGB images by name, of up to 8 GiB in all.
class ImageSet {
 public:
  /// @param crop See fit_image().
  ImageSet(std::int64_t side, bool crop);

  /// Throws unless there is room for this many images.
  void check_room(std::int64_t count) const;
  void add(const std::filesystem::path& name, std::string_view bytes);
  [[nodiscard]] bool contains(const std::filesystem::path& name) const;

  /// Moves some images out, into examples whose classes are interleaved.
  Examples take(const std::vector<std::filesystem::path>& names,
                const std::vector<std::int64_t>& labels);

 private:
  std::int64_t side_;
  bool crop_;
  std::map<std::filesystem::path, at::Tensor> images_;
};

}  // namespace boat::zoo
