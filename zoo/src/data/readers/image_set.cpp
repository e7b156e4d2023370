#include "image_set.h"

#include <ATen/ATen.h>

#include <algorithm>

#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/data/image.h>
#include <boat/zoo/detail/check_range.h>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMostImageBytes = std::int64_t{8} << 30;

/// Returns whether a name ends in one of these, in any case.
bool has_ending(const fs::path& name, std::initializer_list<std::string_view> endings) {
  const auto ending = name.extension().string();
  return std::ranges::any_of(endings,
                             [&](auto each) { return modules::syntax::spells(ending, each); });
}

}  // namespace

bool is_image_name(const fs::path& name) {
  return has_ending(name, {".png", ".jpg", ".jpeg", ".jpe", ".jfif"});
}

bool is_companion_name(const fs::path& name) {
  return name.stem() == "README" || name.stem() == "LICENSE" ||
         has_ending(name, {".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml",
                           ".yml", ".html", ".ini", ".db", ".log", ".py", ".ipynb", ".sh"});
}

ImageSet::ImageSet(std::int64_t side, bool crop) : side_(side), crop_(crop) {
  check_range("size", side, 1, 512);
}

void ImageSet::check_room(std::int64_t count) const {
  TORCH_CHECK_VALUE(count <= kMostImageBytes / (3 * side_ * side_), count, " images of ", side_,
                    " pixels a side are past the limit of 8 GiB. Lower the setting 'size'.");
}

void ImageSet::add(const fs::path& name, std::string_view bytes) {
  check_room(std::ssize(images_) + 1);
  images_[name] = fit_image(decode_image(bytes), {3, side_, side_}, crop_);
}

bool ImageSet::contains(const fs::path& name) const { return images_.contains(name); }

Examples ImageSet::take(const std::vector<fs::path>& names,
                        const std::vector<std::int64_t>& labels) {
  const auto given = at::tensor(labels);
  const auto order = interleave(given);
  const auto inputs = at::empty({std::ssize(names), 3, side_, side_}, at::kByte);
  for (std::int64_t row = 0; row < inputs.size(0); ++row) {
    const auto& name = names[order[row].item<std::int64_t>()];
    const auto entry = images_.extract(name);
    TORCH_CHECK_VALUE(!entry.empty(), name.string(), " is listed twice");
    inputs[row].copy_(entry.mapped());
  }
  return {inputs, given.take(order)};
}

}  // namespace boat::zoo
