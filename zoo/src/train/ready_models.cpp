#include <boat/zoo/train/ready_models.h>

#include <dlfcn.h>

#include <algorithm>

#include <boat/zoo/train/model_folder.h>
#include "read_json.h"

namespace boat::zoo {
namespace {

/// Returns where the ready models are, from the place of the library that holds this code.
std::filesystem::path locate_ready_models() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&locate_ready_models), &library);
  std::error_code ignored;
  return (std::filesystem::canonical(library.dli_fname, ignored).parent_path() / BOAT_READY_MODELS)
      .lexically_normal();
}

// The library's path may be relative, so it is resolved before a program can change its folder.
const auto kReadyFolder = locate_ready_models();  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

std::vector<ReadyModel> ready_models() {
  std::vector<ReadyModel> models;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(kReadyFolder, absent)) {
    const auto& folder = entry.path();
    if (!exists(folder / kAboutFile)) continue;
    const auto about = read_json(folder / kAboutFile);
    models.push_back({.name = folder.filename(),
                      .folder = folder,
                      .command = about.at("command"),
                      .test_accuracy = read_json(folder / kMetricsFile).at("test_accuracy"),
                      .credit = about.at("credit")});
  }
  std::ranges::sort(models, {}, &ReadyModel::name);
  return models;
}

std::filesystem::path find_model(const std::filesystem::path& name_or_folder) {
  const auto ready = kReadyFolder / name_or_folder;
  const bool is_ready = !name_or_folder.has_parent_path() && exists(ready / kAboutFile) &&
                        !exists(name_or_folder / kModelFile) &&
                        !exists(name_or_folder / kCheckpointFile);
  return is_ready ? ready : name_or_folder;
}

}  // namespace boat::zoo
