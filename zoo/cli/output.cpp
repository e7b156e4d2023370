#include "output.h"

#include <c10/util/Exception.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>

namespace boat::cli {
namespace {

std::atomic<const char*> unfinished_file = nullptr;

extern "C" void remove_unfinished_file(int signal) {
  if (const char* name = unfinished_file)
    unlink(name);  // NOLINT(bugprone-signal-handler): lock-free.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Output::Output(const std::filesystem::path& file) {
  if (file.empty()) return;
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, remove_unfinished_file) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  temporary_ = file_.emplace(file).temporary();
  unfinished_file = temporary_.c_str();
}

Output::~Output() { unfinished_file = nullptr; }

void Output::write(std::string_view text) {
  if (file_) {
    file_->write(text);
  } else {
    TORCH_CHECK(std::cout << text, "the result could not be written to standard output");
  }
}

void Output::commit() {
  if (file_) file_->commit();
  unfinished_file = nullptr;
}

}  // namespace boat::cli
