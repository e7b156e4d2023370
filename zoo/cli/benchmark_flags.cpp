#include "benchmark_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <boat/zoo/train/ready_models.h>
#include "options.h"

namespace boat::cli {
namespace {

/// A resumed run may be started from another folder. A ready model's name holds in any.
std::string as_absolute(const std::string& path) {
  return path.empty() || zoo::find_model(path) != path ? path
                                                       : std::filesystem::absolute(path).string();
}

template <typename T>
CLI::Option* add_with_value(CLI::App& command, zoo::Json& settings, const zoo::Flag& flag,
                            const std::string& name) {
  const auto set = [&settings, setting = flag.setting](const T& value) {
    settings[setting] = value;
  };
  return command.add_option_function<T>(name, set, flag.help);
}

/// A flag that several benchmarks may have.
struct SharedFlag {
  zoo::Flag flag;
  std::vector<std::string> benchmarks = {};
  std::map<std::string, std::vector<std::string>> by_help = {};
};

}  // namespace

CLI::Option* add_setting_flag(CLI::App& command, zoo::Json& settings, const zoo::Flag& flag) {
  auto name = "--" + flag.setting;
  std::ranges::replace(name, '_', '-');
  switch (flag.kind) {
    case zoo::Flag::Kind::Integer:
      return add_with_value<std::int64_t>(command, settings, flag, name)->transform(as_decimal);
    case zoo::Flag::Kind::Number:
      return add_with_value<double>(command, settings, flag, name)->transform(as_decimal);
    case zoo::Flag::Kind::Text:
      return add_with_value<std::string>(command, settings, flag, name);
    case zoo::Flag::Kind::Path:
      return add_with_value<std::string>(command, settings, flag, name)
          ->transform(as_absolute)
          ->type_name("PATH");
    case zoo::Flag::Kind::Switch:
      break;
  }
  return command.add_flag_callback(
      name, [&settings, setting = flag.setting] { settings[setting] = true; }, flag.help);
}

void add_benchmark_flags(CLI::App& command, zoo::Json& settings) {
  std::vector<SharedFlag> all;
  for (const auto& benchmark : zoo::benchmarks()) {
    for (const auto& flag : benchmark.flags) {
      const auto found =
          std::ranges::find(all, flag.setting, [](const auto& each) { return each.flag.setting; });
      auto& shared = found != all.end() ? *found : all.emplace_back(flag);
      shared.benchmarks.push_back(benchmark.name);
      shared.by_help[flag.help].push_back(benchmark.name);
    }
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const auto& each) { return each.benchmarks.size(); });
  for (auto& [flag, benchmarks, by_help] : all) {
    std::vector<std::string> parts;
    parts.reserve(by_help.size());
    for (const auto& [help, names] : by_help)
      parts.push_back(fmt::format("{}: {}", fmt::join(names, ", "), help));
    if (parts.size() > 1) flag.help = fmt::format("{}", fmt::join(parts, "; "));
    add_setting_flag(command, settings, flag)
        ->group(fmt::format("Options for {}", fmt::join(benchmarks, ", ")));
  }
}

std::string describe_benchmarks() {
  std::string text = "Benchmarks, with their recipes and main metric:";
  for (const auto& benchmark : zoo::benchmarks()) {
    std::vector<std::string> recipes;
    std::ranges::transform(benchmark.recipes, std::back_inserter(recipes), zoo::recipe_name);
    text += fmt::format("\n{}: {}; {}", benchmark.name, fmt::join(recipes, " or "),
                        benchmark.metrics.empty() ? "none" : benchmark.metrics.front().label);
  }
  return text;
}

}  // namespace boat::cli
