#include "checkpoint.h"

#include <zlib.h>

#include <boat/zoo/detail/format_version.h>
#include <boat/zoo/tasks/experiment.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/safetensors.h>

namespace boat::zoo {
namespace {

constexpr int kFormatVersion = 2;
constexpr const char* kMetadataKey = "boat_checkpoint";

/// Version 1 had no curves, trained without what these settings add, and did not name its encoder.
void migrate_from_version_1(Json& json) {
  json["history"] = Json::array();
  auto& settings = json.at("plan").at("settings");
  settings.update({{"sharpness", 0}, {"ranking", 0}, {"revive_every", 0}});
  if (!settings.contains("width")) return;
  settings["mixed_precision"] = false;
  settings["encoder"] = json.at("plan").at("recipe") == "paper" ? "lenet" : "convnet";
}

}  // namespace

Checkpoint Checkpoint::read(const std::filesystem::path& file) {
  auto contents = read_safetensors(file);
  return with_file_context(file, [&] {
    TORCH_CHECK_VALUE(contents.metadata.contains(kMetadataKey), "it is not a BOAT checkpoint");
    auto json = Json::parse(contents.metadata.at(kMetadataKey));
    if (format_version(json, kFormatVersion) == 1) migrate_from_version_1(json);
    // A run that was started before this setting existed took the mean, whatever its recipe says
    // now.
    if (auto& settings = json.at("plan").at("settings"); settings.contains("regularization")) {
      settings.emplace("sum_over_batch", false);
    }
    return Checkpoint{.plan = json.at("plan"),
                      .data_folder = json.at("data_folder"),
                      .fingerprint = json.at("fingerprint"),
                      .seconds = json.at("seconds"),
                      .trainer = std::move(contents.tensors),
                      .history = json.at("history")};
  });
}

void Checkpoint::write(const std::filesystem::path& file) const {
  const Json json{
      {"format_version", kFormatVersion}, {"plan", plan},       {"data_folder", data_folder},
      {"fingerprint", fingerprint},       {"seconds", seconds}, {"history", history}};
  write_safetensors(file, {trainer, {{kMetadataKey, to_text(json)}}});
}

std::string fingerprint(const Examples& examples) {
  uLong checksum = 0;
  // Generated floats may differ in their last bit between CPUs; their labels vouch for them.
  for (const auto& tensor : {examples.inputs, examples.labels, examples.concepts}) {
    if (!tensor.defined() || tensor.is_floating_point()) continue;
    const auto dense = tensor.contiguous();
    checksum = crc32_z(checksum, static_cast<const Bytef*>(dense.const_data_ptr()), dense.nbytes());
  }
  return c10::str(examples.inputs.sizes(), " ", checksum);
}

}  // namespace boat::zoo
