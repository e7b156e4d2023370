#include "run_folder.h"

#include <algorithm>
#include <charconv>

namespace boat::zoo {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRuns = "runs";

fs::path numbered(const std::string& benchmark, std::int64_t number) {
  return fs::path(kRuns) / c10::str(benchmark, "-", number);
}

/// Returns the highest number among the benchmark's folders, or 0.
std::int64_t last_number(const std::string& benchmark) {
  std::int32_t last = 0;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(kRuns, absent)) {
    const auto name = entry.path().filename().string();
    std::int32_t number = 0;
    std::from_chars(name.data() + name.rfind('-') + 1, name.data() + name.size(), number);
    if (entry.path() == numbered(benchmark, number)) last = std::max(last, number);
  }
  return last;
}

/// Returns whether the folder is new.
bool make_folder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  TORCH_CHECK_VALUE(!error, "the folder ", folder.string(),
                    " could not be made: ", error.message());
  return made;
}

}  // namespace

fs::path make_run_folder(const Request& request) {
  if (!request.out.empty()) {
    make_folder(request.out);
    return request.out;
  }
  auto number = last_number(request.benchmark) + 1;
  while (!make_folder(numbered(request.benchmark, number))) ++number;  // Another run was quicker.
  return numbered(request.benchmark, number);
}

void check_holds_no_run(const fs::path& folder) {
  for (const auto* file :
       {kCheckpointFile, kModelFile, kWeightsFile, kRulesFile, kMetricsFile, kReportFile}) {
    TORCH_CHECK_VALUE(!fs::exists(folder / file), (folder / file).string(),
                      " already exists. Choose another --out, or go on with --resume.");
  }
}

fs::path find_run_folder(const Request& request) {
  auto folder = request.out;
  if (folder.empty()) {
    const auto number = last_number(request.benchmark);
    TORCH_CHECK_VALUE(number > 0, "there is no run of ", request.benchmark, " in ", kRuns,
                      "/ to resume. Name its folder with --out.");
    folder = numbered(request.benchmark, number);
  }
  TORCH_CHECK_VALUE(fs::exists(folder / kCheckpointFile), (folder / kCheckpointFile).string(),
                    " is missing, so there is nothing to resume");
  return folder;
}

}  // namespace boat::zoo
