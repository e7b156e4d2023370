#pragma once

namespace CLI {
class App;
}

namespace boat::cli {

/// The exit statuses of a proof. 0 is for one that succeeds, and 1 for any error.
inline constexpr int kBroken = 2;
inline constexpr int kUnknown = 3;

/// Adds `boat check`, which writes its exit status to `status`.
void add_check_command(CLI::App& app, int& status);

}  // namespace boat::cli
