#pragma once

#include <boat/zoo/tasks/run.h>

namespace boat::zoo {

/// Makes the folder for a new run: the one requested, or the next free `runs/NAME-NUMBER`.
std::filesystem::path make_run_folder(const Request& request);

/// Throws if `folder` holds a file that a new run would overwrite.
void check_holds_no_run(const std::filesystem::path& folder);

/// Returns the folder to resume: the one requested, or the last `runs/NAME-NUMBER`.
std::filesystem::path find_run_folder(const Request& request);

}  // namespace boat::zoo
