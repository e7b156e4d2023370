#include <boat/zoo/data/image_folder.h>

#include <algorithm>
#include <ranges>
#include <regex>
#include <set>

#include <boat/detail/errors.h>
#include <boat/zoo/data/archive.h>
#include <boat/zoo/data/image.h>
#include <boat/zoo/train/json.h>
#include "image_set.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kImagesToMeasure = 15;

/// Each image's name, by the part of it that is still to be interpreted.
using Tree = std::map<fs::path, fs::path>;
using Folders = std::map<std::string, Tree>;

/// Splits a tree into its top folders. Files at the top go to `strays`.
Folders folders_of(const Tree& tree, std::vector<fs::path>& strays) {
  Folders folders;
  for (const auto& [rest, name] : tree) {
    if (rest.has_parent_path()) {
      const std::string folder = Json::parse(to_text(rest.begin()->string()));  // As UTF-8.
      folders[folder][rest.lexically_relative(*rest.begin())] = name;
    } else {
      strays.push_back(name);
    }
  }
  return folders;
}

Examples take(ImageSet& images, const Folders& folders, const std::vector<std::string>& classes,
              std::vector<fs::path>& left_out) {
  std::vector<fs::path> names;
  std::vector<std::int64_t> labels;
  for (const auto& [folder, tree] : folders) {
    TORCH_CHECK_VALUE(
        std::ranges::any_of(tree, [](const auto& file) { return is_image_name(file.second); }),
        "the class '", folder, "' has no PNG or JPEG images, but only files such as ",
        tree.begin()->second.string(), ". Convert them, or remove the folder.");
    const auto found = std::ranges::find(classes, folder);
    TORCH_CHECK_VALUE(found != classes.end(), tree.begin()->second.string(), " is of the class '",
                      folder, "', which has no training images");
    for (const auto& [rest, name] : tree) {
      (is_image_name(name) ? names : left_out).push_back(name);
      labels.resize(names.size(), found - classes.begin());
    }
  }
  return images.take(names, labels);
}

bool has_subfolders(const Tree& tree) {
  return std::ranges::any_of(tree, [](const auto& image) { return image.first.has_parent_path(); });
}

/// Removes the first folder of classes whose name has the word, and returns those classes. A class
/// may be called train too, but then its images lie in it directly.
Folders take_split(Folders& folders, const std::string& word, std::vector<fs::path>& strays) {
  const std::regex pattern("(^|[^a-z])" + word, std::regex::icase);
  const auto found = std::ranges::find_if(folders, [&](const auto& folder) {
    return std::regex_search(folder.first, pattern) && has_subfolders(folder.second);
  });
  return found == folders.end() ? Folders() : folders_of(folders.extract(found).mapped(), strays);
}

/// Refuses folders that are splits under names we do not know: they hold the same folders.
void check_are_classes(const Folders& folders) {
  TORCH_CHECK_VALUE(folders.size() >= 2, "it needs PNG or JPEG images in at least two folders, ",
                    "one for each class");
  std::set<std::vector<std::string>> layouts;
  std::vector<fs::path> direct;
  for (const auto& [name, tree] : folders) {
    const auto inner = folders_of(tree, direct);
    const auto names = std::views::keys(inner);
    layouts.emplace(names.begin(), names.end());
  }
  TORCH_CHECK_VALUE(!direct.empty() || layouts.size() > 1 || layouts.begin()->size() < 2,
                    "its folders all hold ", c10::Join(", ", *layouts.begin()),
                    ", so it is unclear which are the classes. Use CLASS/, or train/CLASS/ and ",
                    "test/CLASS/.");
}

/// @param all The files that may be examples, in whatever format, so that no class goes unnoticed.
Dataset arrange(ImageSet& images, const Tree& all, std::vector<fs::path>& left_out) {
  auto folders = folders_of(all, left_out);
  // An archive usually has one folder around everything.
  while (folders.size() == 1) folders = folders_of(folders.begin()->second, left_out);

  Folders test;
  if (auto train = take_split(folders, "train", left_out); !train.empty()) {
    test = take_split(folders, "test", left_out);
    if (test.empty()) test = take_split(folders, "val", left_out);
    for (const auto& [folder, tree] : std::exchange(folders, std::move(train))) {
      for (const auto& [rest, name] : tree) left_out.push_back(name);
    }
  }
  check_are_classes(folders);

  std::vector<std::string> classes;
  classes.reserve(folders.size());
  for (const auto& [folder, tree] : folders) classes.push_back(folder);
  const auto train = take(images, folders, classes, left_out);
  if (test.empty()) return hold_out(train, classes);
  return {.train = train, .test = take(images, test, classes, left_out), .classes = classes};
}

}  // namespace

Dataset read_image_folder(const fs::path& source, std::int64_t side) {
  ImageSet images(side, /*crop=*/false);
  std::vector<fs::path> left_out;
  Tree all;
  std::int64_t count = 0;
  const auto only_count = [&](const fs::path& name) {
    count += is_image_name(name) ? 1 : 0;
    if (is_companion_name(name)) {
      left_out.push_back(name);
    } else {
      all[name] = name;
    }
    return false;
  };
  for_each_file(source, only_count, nullptr);
  detail::with_file_context(source, [&] { images.check_room(count); });
  for_each_file(source, is_image_name,
                [&](const fs::path& name, std::string_view bytes) { images.add(name, bytes); });
  auto data = detail::with_file_context(source, [&] { return arrange(images, all, left_out); });
  if (!left_out.empty()) {
    data.notes.push_back(c10::str("Not used: ", left_out.front().string(), " and ",
                                  left_out.size() - 1, " more. Only PNG and JPEG files in the ",
                                  "classes' folders are, and of one training and one test set."));
  }
  return data;
}

std::int64_t typical_side(const fs::path& source) {
  std::vector<std::int64_t> sides;
  for_each_file(
      source,
      [&](const fs::path& name) { return sides.size() < kImagesToMeasure && is_image_name(name); },
      [&](const fs::path& /*name*/, std::string_view bytes) {
        sides.push_back(std::ranges::min(decode_image(bytes).sizes().slice(1).vec()));
      });
  TORCH_CHECK_VALUE(!sides.empty(), source.string(), " holds no PNG or JPEG images");
  std::ranges::sort(sides);
  return sides[sides.size() / 2];
}

}  // namespace boat::zoo
