#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace boat::test {

/// A new folder that is removed afterwards.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;  ///< The exit status, or minus the signal that killed the process.
  std::string output;
  std::string errors;
};

/// A child process, which is killed if nobody waits for it.
class Process {
 public:
  Process(std::vector<std::string> command, const std::filesystem::path& working_folder);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void send(int signal) const;
  Outcome wait();

 private:
  ScratchFolder streams_;
  pid_t id_ = 0;
};

std::filesystem::path this_program();

}  // namespace boat::test
