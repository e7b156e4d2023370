#include "hugging_face.h"

#include <algorithm>
#include <regex>

#include <boat/modules/detail/rule_syntax.h>
#include "environment.h"

namespace boat::zoo::hugging_face {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSite = "https://huggingface.co/";

fs::path hub_cache() {
  constexpr std::array<std::array<const char*, 2>, 5> kPlaces{
      {{"HF_HUB_CACHE", ""},
       {"HUGGINGFACE_HUB_CACHE", ""},
       {"HF_HOME", "hub"},
       {"XDG_CACHE_HOME", "huggingface/hub"},
       {"HOME", ".cache/huggingface/hub"}}};
  for (const auto& [variable, below] : kPlaces) {
    auto folder = environment(variable);
    if (folder.starts_with("~/")) folder.replace(0, 1, environment("HOME"));
    if (!folder.empty()) return fs::path(folder) / below;
  }
  return {};
}

}  // namespace

std::optional<std::string> address_of(const std::string& host) {
  if (!host.starts_with(kSite)) return host;
  const auto offline = environment("HF_HUB_OFFLINE");
  for (const auto* word : {"1", "on", "yes", "true"}) {
    if (modules::syntax::spells(offline, word)) return std::nullopt;
  }
  const auto endpoint = environment("HF_ENDPOINT");
  if (endpoint.empty()) return host;
  return endpoint + (endpoint.ends_with('/') ? "" : "/") + host.substr(kSite.size());
}

std::vector<fs::path> cached_copies(const std::string& host, const std::string& file) {
  static const std::regex pattern("(datasets/)?([^/]+)/([^/]+)/resolve/[^/]+/(.*)");
  const auto path = host.starts_with(kSite) ? host.substr(kSite.size()) : "";
  std::smatch parts;
  if (!std::regex_match(path, parts, pattern)) return {};
  const auto repository = (parts[1].matched ? "datasets" : "models") + parts.format("--$2--$3");
  std::vector<fs::path> copies;
  std::error_code absent;
  for (const auto& revision :
       fs::directory_iterator(hub_cache() / repository / "snapshots", absent))
    copies.push_back(revision.path() / (parts.str(4) + file));
  return copies;
}

}  // namespace boat::zoo::hugging_face
