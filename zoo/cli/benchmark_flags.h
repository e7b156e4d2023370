#pragma once

#include <boat/zoo/tasks/benchmark.h>

namespace CLI {
class App;
class Option;
}  // namespace CLI

/// The part of `boat zoo train` that the benchmarks' own files decide.
namespace boat::cli {

/// Adds an option that writes its value to `settings`.
CLI::Option* add_setting_flag(CLI::App& command, zoo::Json& settings, const zoo::Flag& flag);

/// Adds the flags of all registered benchmarks, in groups by the benchmarks that have them.
void add_benchmark_flags(CLI::App& command, zoo::Json& settings);

/// Returns a line on each benchmark's recipes and main metric, for the help.
std::string describe_benchmarks();

}  // namespace boat::cli
