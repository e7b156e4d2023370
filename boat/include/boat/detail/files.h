#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

/// Each throws a c10::ValueError with the file's name and the cause.
namespace boat::detail {

std::string read_file(const std::filesystem::path& file);

/// A file that is written under a temporary name, and takes its own only once it is whole and
/// synced. A link is followed, and a device or a pipe is written to as it is.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path file);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();  ///< Removes what was not committed.

  void write(std::string_view bytes);
  void commit();

  /// Returns the name that it has until then, which is empty for a device or a pipe.
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

 private:
  void check(bool succeeded) const;

  std::filesystem::path name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;  ///< Empty if there is none to rename.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

/// Copies a file that is about to be replaced by other bytes to the first free name of the form
/// `NAME.earlier-1.ENDING`. Returns that name, or nothing if there is nothing to lose.
std::optional<std::filesystem::path> keep_earlier(const std::filesystem::path& file,
                                                  std::string_view new_bytes);

/// Writes a whole file through a PendingFile.
void write_file(const std::filesystem::path& file, std::string_view bytes);

/// Keeps other runs out of a folder while it lives. The lock ends with the process, even a killed
/// one.
class FolderLock {
 public:
  /// What to do if another run has the folder.
  enum class IfBusy : std::uint8_t {
    Throw,  ///< Give up at once.
    Wait,   ///< Block until it is free.
  };

  /// Takes the lock.
  /// @throws c10::ValueError If the folder is in use, unless told to wait.
  explicit FolderLock(const std::filesystem::path& folder, IfBusy if_busy = IfBusy::Throw);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace boat::detail
