#include <boat/zoo/data/download.h>

#include <c10/util/Exception.h>
#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <memory>
#include <thread>

#include <boat/detail/files.h>
#include "environment.h"
#include "hugging_face.h"

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr long kSecondsOfSilence = 30;

constexpr int kTries = 4;  ///< At one host, in a row, unless they get on.
constexpr std::int64_t kBytesOfProgress = 1 << 20;
constexpr std::chrono::milliseconds kFirstPause{500};  ///< It doubles with each try.
constexpr std::chrono::seconds kLongestPause{300};

/// What went wrong at a host.
struct Failure {
  enum class Kind : std::uint8_t {
    OfTheFile,  ///< The host lacks the file, or has another under its name.
    Passing,    ///< It is worth another try.
    OfTheHost,  ///< Nothing will come from it for now.
  };

  std::string cause;
  Kind kind = Kind::OfTheFile;
  std::chrono::seconds retry_after{0};  ///< As the host asks.
};

Failure::Kind kind_of(CURLcode status, long response, bool has_connected) {
  if (status == CURLE_HTTP_RETURNED_ERROR)
    return response == 408 || response == 429 || response >= 500 ? Failure::Kind::Passing
                                                                 : Failure::Kind::OfTheFile;
  constexpr std::array kDropped{CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING,       CURLE_RECV_ERROR,
                                CURLE_SEND_ERROR,   CURLE_SSL_CONNECT_ERROR, CURLE_HTTP2,
                                CURLE_HTTP2_STREAM};
  const bool has_stalled = status == CURLE_OPERATION_TIMEDOUT && has_connected;
  return has_stalled || std::ranges::count(kDropped, status) > 0 ? Failure::Kind::Passing
                                                                 : Failure::Kind::OfTheHost;
}

std::int64_t size_or_zero(const fs::path& file) {
  return fs::exists(file) ? static_cast<std::int64_t>(fs::file_size(file)) : 0;
}

bool is_whole(const fs::path& path, const RemoteFile& file) {
  std::error_code absent;
  return std::cmp_equal(fs::file_size(path, absent), file.bytes) && sha256_of(path) == file.sha256;
}

/// Appends what arrives to a partial file.
struct Receiver {
  const RemoteFile* file;
  const DownloadProgress* progress;
  std::ofstream stream;
  std::int64_t received;
  std::exception_ptr error = nullptr;  ///< It must not cross libcurl.

  static std::size_t write(char* data, std::size_t /*one*/, std::size_t count, void* context) {
    auto& self = *static_cast<Receiver*>(context);
    self.received += static_cast<std::int64_t>(count);
    if (self.received > self.file->bytes) return 0;
    if (!self.stream.write(data, static_cast<std::streamsize>(count))) return 0;
    try {
      if (*self.progress) (*self.progress)(*self.file, self.received);
    } catch (...) {
      self.error = std::current_exception();
      return 0;
    }
    return count;
  }
};

/// Completes `partial` from `url`, and returns what went wrong, if anything. It keeps the bytes
/// after a broken connection, and drops those that are known to be wrong.
std::optional<Failure> fetch(const std::string& url, const RemoteFile& file,
                             const fs::path& partial, const DownloadProgress& progress) {
  const auto start = size_or_zero(partial);
  Receiver receiver{&file, &progress, std::ofstream(partial, std::ios::binary | std::ios::app),
                    start};
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  std::array<char, CURL_ERROR_SIZE> cause{};
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_USERAGENT, "boat");
  set(CURLOPT_CONNECTTIMEOUT, kSecondsOfSilence);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kSecondsOfSilence);
  set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(start));
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, &Receiver::write);
  set(CURLOPT_WRITEDATA, &receiver);
  for (const auto* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {  // As the curl command does.
    if (!environment(name).empty()) set(CURLOPT_CAINFO, environment(name).c_str());
  }

  const auto status = start < file.bytes ? curl_easy_perform(curl.get()) : CURLE_OK;
  receiver.stream.close();
  if (receiver.error) std::rethrow_exception(receiver.error);
  TORCH_CHECK_VALUE(receiver.stream, partial.string(), " could not be written. Is the disk full?");
  if (status != CURLE_OK && status != CURLE_RANGE_ERROR && receiver.received <= file.bytes) {
    long response = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &response);
    curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &retry_after);
    return Failure{cause[0] != 0 ? cause.data() : curl_easy_strerror(status),
                   kind_of(status, response, /*has_connected=*/response != 0),
                   std::chrono::seconds(retry_after)};
  }
  if (is_whole(partial, file)) return std::nullopt;
  fs::remove(partial);
  return Failure{fmt::format("it is not the file of {} bytes with the SHA-256 checksum {}",
                             file.bytes, file.sha256)};
}

/// Calls fetch() until it succeeds or is no longer worth trying.
std::optional<Failure> fetch_patiently(const std::string& url, const RemoteFile& file,
                                       const fs::path& partial, const DownloadProgress& progress) {
  bool has_restarted = false;
  for (int tries = 1;; ++tries) {
    const auto before = size_or_zero(partial);
    auto failure = fetch(url, file, partial, progress);
    if (!failure) return failure;
    // The earlier bytes were wrong, or this host cannot send a part.
    if (before > 0 && !fs::exists(partial) && !std::exchange(has_restarted, true)) continue;
    if (failure->kind != Failure::Kind::Passing) return failure;
    if (size_or_zero(partial) - before >= kBytesOfProgress) tries = 1;
    if (failure->retry_after > kLongestPause)
      failure->cause +=
          fmt::format(", and it asks for a wait of {} seconds", failure->retry_after.count());
    if (tries >= kTries || failure->retry_after > kLongestPause) return failure;
    std::this_thread::sleep_for(std::max<std::chrono::milliseconds>(
        failure->retry_after, kFirstPause * (1 << (tries - 1))));
  }
}

/// Gets a file from the first host that has it. A host that is down goes to the end of `hosts`.
void download_file(std::vector<std::string>& hosts, const RemoteFile& file, const fs::path& folder,
                   const DownloadProgress& progress) {
  const auto partial = folder / (file.name + ".partial");
  std::vector<std::string> failures;
  for (const auto& host : std::vector(hosts)) {
    const auto address = hugging_face::address_of(host);
    const auto failure = address
                             ? fetch_patiently(*address + file.name, file, partial, progress)
                             : Failure{"HF_HUB_OFFLINE is set, and Hugging Face's cache lacks it"};
    if (!failure) {
      fs::rename(partial, folder / file.name);
      return;
    }
    if (fs::exists(partial) && fs::is_empty(partial)) fs::remove(partial);
    failures.push_back(fmt::format("{}{}: {}", address.value_or(host), file.name, failure->cause));
    if (failure->kind != Failure::Kind::OfTheFile)
      std::ranges::stable_partition(hosts, [&](const auto& other) { return other != host; });
  }
  C10_THROW_ERROR(ValueError,
                  fmt::format("{} could not be downloaded ({}). Try again, or put it in {}",
                              file.name, fmt::join(failures, "; "), folder.string()));
}

/// Copies a file from Hugging Face's cache, and returns whether that has it.
bool copy_from_hub_cache(const RemoteFolder& remote, const RemoteFile& file,
                         const fs::path& folder) {
  for (const auto& host : remote.hosts) {
    for (const auto& copy : hugging_face::cached_copies(host, file.name)) {
      if (!is_whole(copy, file)) continue;
      detail::write_file(folder / file.name, detail::read_file(copy));
      return true;
    }
  }
  return false;
}

}  // namespace

fs::path cache_folder() {
  if (auto chosen = environment("BOAT_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path shared = environment("XDG_CACHE_HOME"); shared.is_absolute()) {
    return shared / "boat";
  }
  TORCH_CHECK_VALUE(!environment("HOME").empty(), "downloads need BOAT_CACHE or HOME to be set");
  return fs::path(environment("HOME")) / ".cache" / "boat";
}

fs::path download(const RemoteFolder& remote, const DownloadProgress& progress) {
  auto folder = cache_folder() / remote.name;
  const auto mirror = environment("BOAT_MIRROR");
  auto hosts = mirror.empty()
                   ? remote.hosts
                   : std::vector{mirror + (mirror.ends_with('/') ? "" : "/") + remote.name + '/'};
  std::error_code error;
  fs::create_directories(folder, error);
  TORCH_CHECK_VALUE(!error, "the cache ", folder.string(), " could not be made: ", error.message());
  const detail::FolderLock lock(folder, detail::FolderLock::IfBusy::Wait);
  for (const auto& file : remote.files) {
    if (!is_whole(folder / file.name, file) && !copy_from_hub_cache(remote, file, folder))
      download_file(hosts, file, folder, progress);
  }
  return folder;
}

std::string sha256_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  TORCH_CHECK_VALUE(stream, file.string(), " could not be opened");
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), EVP_sha256());
  std::string block(1 << 20, '\0');
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    EVP_DigestUpdate(hash.get(), block.data(), stream.gcount());
  }
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(hash.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace boat::zoo
