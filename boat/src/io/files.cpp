#include <boat/detail/files.h>

#include <c10/util/Exception.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

namespace boat::detail {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const fs::path& file) {
  std::error_code error;
  const auto size = fs::file_size(file, error);
  TORCH_CHECK_VALUE(!error, file.string(), ": ", error.message());
  std::string bytes(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  TORCH_CHECK_VALUE(stream.read(bytes.data(), std::ssize(bytes)), file.string(), ": ",
                    last_error());
  return bytes;
}

PendingFile::PendingFile(fs::path file) : name_(std::move(file)) {
  std::error_code absent;
  const auto status = fs::status(name_, absent);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    target_ = fs::exists(status) ? fs::canonical(name_) : name_;
    temporary_ = fs::path(target_) += ".partial";
  }
  stream_.reset(std::fopen((temporary_.empty() ? name_ : temporary_).c_str(), "ab"));
  check(stream_ != nullptr);
  if (temporary_.empty()) return;
  // Another writer holds the lock, or had it and has since renamed the file.
  const int descriptor = fileno(stream_.get());
  const bool is_held = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat opened{};
  struct stat named{};
  TORCH_CHECK_VALUE(!is_held && fstat(descriptor, &opened) == 0 &&
                        stat(temporary_.c_str(), &named) == 0 && opened.st_ino == named.st_ino,
                    name_.string(), " is being written by another run");
  check(opened.st_size == 0 || ftruncate(descriptor, 0) == 0);
  if (fs::is_regular_file(status)) fs::permissions(temporary_, status.permissions(), absent);
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::check(bool succeeded) const {
  TORCH_CHECK_VALUE(succeeded, name_.string(), " could not be written: ", last_error());
}

void PendingFile::write(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) == bytes.size());
}

void PendingFile::commit() {
  check(std::fflush(stream_.get()) == 0);
  if (temporary_.empty()) return;
  check(fsync(fileno(stream_.get())) == 0 && std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

std::optional<fs::path> keep_earlier(const fs::path& file, std::string_view new_bytes) {
  if (!fs::is_regular_file(file) || fs::is_empty(file)) return std::nullopt;
  const auto bytes = read_file(file);
  if (bytes == new_bytes) return std::nullopt;
  for (int number = 1;; ++number) {
    auto kept =
        fs::path(file).replace_extension(c10::str(".earlier-", number, file.extension().string()));
    if (fs::exists(fs::symlink_status(kept))) continue;
    write_file(kept, bytes);
    return kept;
  }
}

void write_file(const fs::path& file, std::string_view bytes) {
  PendingFile pending(file);
  pending.write(bytes);
  pending.commit();
}

FolderLock::FolderLock(const fs::path& folder, IfBusy if_busy)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  TORCH_CHECK_VALUE(descriptor_ >= 0, folder.string(), ": ", last_error());
  // Any other failure is a file system without locks, which is no reason not to train.
  if (flock(descriptor_, if_busy == IfBusy::Wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK) {
    close(descriptor_);
    C10_THROW_ERROR(ValueError, folder.string() + " is in use by a run that is still going");
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace boat::detail
