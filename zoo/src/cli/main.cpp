#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <iostream>

#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/train/errors.h>
#include "train.h"

namespace boat::cli {
namespace {

/// Drops the zeros that pad a number, since CLI11 would read 010 as octal.
std::string as_decimal(std::string text) {
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.erase(0, 1);
  return text;
}

/// Adds an option that is short for `--set setting=VALUE`.
template <typename T>
CLI::Option* add_setting(CLI::App& command, zoo::Json& settings, const std::string& setting,
                         const std::string& help) {
  auto flag = "--" + setting;
  std::ranges::replace(flag, '_', '-');
  return command
      .add_option_function<T>(
          flag, [&settings, setting](const T& value) { settings[setting] = value; }, help)
      ->transform(as_decimal);
}

void describe_train(CLI::App& command, TrainArguments& arguments) {
  auto& request = arguments.request;
  command.add_option("NAME", request.benchmark, "A benchmark from 'boat zoo list'")->required();
  command.add_option("--data", request.data, "The folder with the data set's files")
      ->type_name("DIR");
  command.add_option("--method", request.method, "How the bits are trained (default: boat)")
      ->type_name("boat|ste|real");
  command.add_option("--recipe", request.recipe, "Our best settings, or the thesis's")
      ->type_name("default|paper");
  add_setting<std::int64_t>(command, request.settings, "epochs", "Passes over the training data");
  command.add_option("--seed", request.seed, "Decides all that is random (default: 1)")
      ->transform(as_decimal);
  command.add_option("--device", arguments.device, "auto takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  command.add_option("--out", request.out, "The model folder (default: a new runs/NAME-NUMBER)")
      ->type_name("DIR");
  command.add_flag("--resume", request.resume, "Go on from --out, or from the last run of NAME");
  command.add_flag_callback(
      "--validate", [&request] { request.validate = true; },
      "Score on a held-out sixth of the training data, not on the test data");
  command.add_option("--set", arguments.changes, "Change a setting of the recipe; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments.json, "Print the result as one JSON object");

  const std::string group = "Options for synthetic";
  for (const auto& [setting, help] :
       {std::pair{"variables", "Bits in a row (default: 10)"},
        {"terms", "Terms in the formula (default: 5)"},
        {"length", "Literals in a term (default: 3)"},
        {"rows", "Rows, a fifth of them for testing (default: 5000)"}}) {
    add_setting<std::int64_t>(command, request.settings, setting, help)->group(group);
  }
  add_setting<double>(command, request.settings, "label_noise",
                      "The chance that a training label is flipped (default: 0)")
      ->group(group);
}

int list(bool as_json) {
  auto entries = zoo::Json::array();
  std::string text;
  for (const auto& benchmark : zoo::benchmarks()) {
    entries.push_back({{"name", benchmark.name},
                       {"summary", benchmark.summary},
                       {"needs_data", benchmark.reads_files}});
    text += fmt::format("{:12}{}{}\n", benchmark.name, benchmark.summary,
                        benchmark.reads_files ? " (needs --data)" : "");
  }
  std::cout << (as_json ? zoo::Json{{"benchmarks", entries}}.dump() + '\n' : text);
  return 0;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Trains models that mix binary and continuous parameters.", "boat");
  app.set_version_flag("--version", BOAT_VERSION);
  auto* zoo = app.require_subcommand(1)->add_subcommand("zoo", "The benchmarks and their recipes");
  auto* list_command = zoo->require_subcommand(1)->add_subcommand("list", "List the benchmarks");
  bool list_as_json = false;
  list_command->add_flag("--json", list_as_json, "Print one JSON object");
  TrainArguments arguments;
  describe_train(*zoo->add_subcommand("train", "Train a model and print its rules"), arguments);

  CLI11_PARSE(app, argc, argv);
  const int status = list_command->parsed() ? list(list_as_json) : train(arguments);
  TORCH_CHECK(std::cout.flush(), "the result could not be written to standard output");
  return status;
}

}  // namespace
}  // namespace boat::cli

int main(int argc, char** argv) {
  try {
    return boat::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "boat: " << boat::zoo::message_of(error) << '\n';
    return 1;
  }
}
