#include "support/process.h"

#include <c10/util/Exception.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <utility>

namespace boat::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

}  // namespace

ScratchFolder::ScratchFolder() {
  auto pattern = (fs::temp_directory_path() / "boat-test-XXXXXX").string();
  TORCH_CHECK(mkdtemp(pattern.data()) != nullptr, "could not make ", pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Process::Process(std::vector<std::string> command, const fs::path& working_folder) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const auto output = streams_ / "output";
  const auto errors = streams_ / "errors";
  id_ = fork();
  TORCH_CHECK(id_ >= 0, "could not start ", command.front());
  if (id_ > 0) return;
  dup2(creat(output.c_str(), S_IRWXU), STDOUT_FILENO);
  dup2(creat(errors.c_str(), S_IRWXU), STDERR_FILENO);
  if (chdir(working_folder.c_str()) == 0) execv(arguments.front(), arguments.data());
  _exit(127);
}

Process::~Process() {
  if (id_ == 0) return;
  send(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const {
  if (id_ != 0) kill(id_, signal);
}

Outcome Process::wait() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          .output = contents(streams_ / "output"),
          .errors = contents(streams_ / "errors")};
}

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

}  // namespace boat::test
