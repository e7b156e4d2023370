#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace boat::zoo {
/// @addtogroup zoo_data
/// @{

/// A file that can be downloaded and checked.
struct RemoteFile {
  std::string name;        ///< On the host and in the cache.
  std::int64_t bytes = 0;  ///< The file's size.
  std::string sha256;      ///< The file's hash, in lower-case hexadecimal.
};

/// Files that are published together.
struct RemoteFolder {
  std::string name;                ///< Of its folder in the cache.
  std::vector<std::string> hosts;  ///< Addresses that end in a slash, tried in turn.
  std::vector<RemoteFile> files;   ///< The files to fetch.
};

/// Receives a file and how many of its bytes have arrived.
using DownloadProgress = std::function<void(const RemoteFile&, std::int64_t)>;

/// Returns `$BOAT_CACHE`, `$XDG_CACHE_HOME/boat` or `~/.cache/boat`.
std::filesystem::path cache_folder();

/// Returns the folder of `remote` in the cache, after fetching each file that is absent or fails
/// its checksum. A broken download goes on from where it stopped, and a file gets its name only
/// once it is verified. If `$BOAT_MIRROR` is set, the only host is `$BOAT_MIRROR/name/`.
/// docs/data.md says when it tries again, and which of Hugging Face's settings it follows.
/// @throws c10::ValueError With what went wrong at each host.
std::filesystem::path download(const RemoteFolder& remote,
                               const DownloadProgress& progress = nullptr);

/// Returns the SHA-256 checksum of a file.
std::string sha256_of(const std::filesystem::path& file);

/// @}
}  // namespace boat::zoo
