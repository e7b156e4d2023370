#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// Follows the settings and the cache of Hugging Face's own client. A host is an address such as
/// `https://huggingface.co/timm/resnet18.a1_in1k/resolve/REVISION/`.
namespace boat::zoo::hugging_face {

/// Returns a host's address under `HF_ENDPOINT`, or nothing under `HF_HUB_OFFLINE`. The address of
/// any other site comes back as it is.
std::optional<std::string> address_of(const std::string& host);

/// Returns where the client's cache may have a host's file, in any revision.
std::vector<std::filesystem::path> cached_copies(const std::string& host, const std::string& file);

}  // namespace boat::zoo::hugging_face
