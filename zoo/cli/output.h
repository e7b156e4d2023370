#pragma once

#include <optional>

#include <boat/detail/files.h>

namespace boat::cli {

/// Standard output, or a file that appears only when it is whole. If Ctrl-C or a polite kill ends
/// the command before that, nothing is left. There may be one at a time.
class Output {
 public:
  /// @param file Empty for standard output.
  explicit Output(const std::filesystem::path& file);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view text);
  void commit();

 private:
  std::optional<detail::PendingFile> file_;
  std::string temporary_;  ///< For the signal handler.
};

}  // namespace boat::cli
