#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <iostream>

#include <boat/zoo/constraints/run.h>
#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/train/errors.h>
#include "options.h"
#include "table_commands.h"
#include "train.h"
#include "use.h"

namespace boat::cli {
namespace {

/// A resumed run may be started from another folder.
std::string as_absolute(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).string();
}

/// Adds an option that is short for `--set setting=VALUE`.
template <typename T>
CLI::Option* add_setting(CLI::App& command, zoo::Json& settings, const std::string& setting,
                         const std::string& help) {
  auto flag = "--" + setting;
  std::ranges::replace(flag, '_', '-');
  auto* option = command.add_option_function<T>(
      flag, [&settings, setting](const T& value) { settings[setting] = value; }, help);
  return std::is_arithmetic_v<T> ? option->transform(as_decimal) : option;
}

void add_data_option(CLI::App& command, std::filesystem::path& data) {
  command.add_option("--data", data, "The data set's files (default: download them)")
      ->type_name("DIR");
}

CLI::Option* add_concept_values(CLI::App& command, const std::string& flag,
                                std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help + "; may be repeated")
      ->type_name("CONCEPT=0|1")
      ->allow_extra_args(false);
}

void describe_constraint_options(CLI::App& command, zoo::Json& settings) {
  const std::string group = "Options for constraint benchmarks";
  for (const auto& [setting, help] :
       {std::pair{"digits", "mnist-add: digits in each number, from 1 to 3 (default: 1)"},
        {"images", "member: images in an example (default: 3)"},
        {"labelled", "sudoku: training puzzles with their solutions (default: 0)"},
        {"unlabelled", "sudoku: training puzzles without (default: 10000)"}}) {
    add_setting<std::int64_t>(command, settings, setting, help)->group(group);
  }
  add_setting<std::string>(command, settings, "network",
                           "convnet or lenet; for sudoku, symmetric or relational")
      ->group(group);
  add_setting<std::string>(command, settings, "lists",
                           "Train on the examples that CL-STE's authors list there")
      ->transform(as_absolute)
      ->type_name("DIR")
      ->group(group);
}

void describe_train(CLI::App& command, TrainArguments& arguments) {
  auto& request = arguments.request;
  command.add_option("NAME", request.benchmark, "A benchmark from 'boat zoo list'")->required();
  add_data_option(command, request.data);
  add_setting<std::string>(command, request.settings, "head", "Rules, or a baseline in their place")
      ->type_name("dnf|linear|mlp|senn|blackbox");
  command.add_option("--method", request.method, "How the bits are trained (default: boat)")
      ->type_name("boat|ste|real");
  command
      .add_option("--recipe", request.recipe, "Our best settings, or ones that follow the paper")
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
  add_json_flag(command, arguments.json);

  const std::string for_images = "Options for images";
  for (const auto& [setting, type, help] :
       {std::tuple{"encoder_from", "DIR", "Take a trained model's encoder, frozen"},
        {"backbone", "DIR", "A folder with a ResNet-18's model.safetensors (default: download it)"},
        {"concept_table", "CSV", "cub, images: which concepts hold for each class"}}) {
    add_setting<std::string>(command, request.settings, setting, help)
        ->transform(as_absolute)
        ->type_name(type)
        ->group(for_images);
  }
  command
      .add_flag_callback(
          "--true-concepts", [&request] { request.settings["true_concepts"] = true; },
          "cub: learn the rules from the concept table, without images")
      ->group(for_images);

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
  describe_constraint_options(command, request.settings);
}

void describe_predict(CLI::App& command, PredictArguments& arguments) {
  command.add_option("MODEL_DIR", arguments.model, "A model folder")->required();
  command
      .add_option("IMAGE", arguments.files,
                  "PNG or JPEG files; CSV files of concepts or of puzzles")
      ->required();
  add_concept_values(command, "--correct", arguments.corrections, "Override a concept");
  add_json_flag(command, arguments.json);
}

void describe_eval(CLI::App& command, EvalArguments& arguments) {
  command.add_option("MODEL_DIR", arguments.models, "Model folders")->required();
  add_data_option(command, arguments.data);
  command.add_option("--figures", arguments.figures, "Plot faithfulness and corrections there")
      ->type_name("DIR");
  add_json_flag(command, arguments.json);
}

void describe_derive(CLI::App& command, DeriveArguments& arguments) {
  command.add_option("MODEL_DIR", arguments.model, "A model folder")->required();
  command.add_option("NAME", arguments.name, "The new class")->required();
  command.add_option("--from", arguments.parent, "The class whose rules it copies")->required();
  add_concept_values(command, "--with", arguments.changes, "How it differs")->required();
}

void list(bool as_json) {
  auto entries = zoo::Json::array();
  std::string text;
  const auto add = [&](const auto& benchmark, bool needs_data) {
    entries.push_back(
        {{"name", benchmark.name}, {"summary", benchmark.summary}, {"needs_data", needs_data}});
    text += fmt::format("{:15}{}{}\n", benchmark.name, benchmark.summary,
                        needs_data ? " (needs --data)" : "");
  };
  for (const auto& benchmark : zoo::benchmarks()) add(benchmark, benchmark.needs_data());
  for (const auto& benchmark : zoo::constraint_benchmarks()) add(benchmark, benchmark.needs_data);
  std::cout << (as_json ? zoo::Json{{"benchmarks", entries}}.dump() + '\n' : text);
}

int dispatch(int argc, char** argv) {
  CLI::App app(
      "Learns readable rules, and trains models that mix binary and continuous parameters.",
      "boat");
  app.set_version_flag("--version", BOAT_VERSION);
  TableArguments on_tables;
  add_table_commands(app, on_tables);
  auto* zoo = app.require_subcommand(1)->add_subcommand("zoo", "The benchmarks and their recipes");
  zoo->require_subcommand(1);
  int status = 0;
  bool list_as_json = false;
  TrainArguments training;
  PredictArguments predicting;
  EvalArguments evaluating;
  DeriveArguments deriving;
  const auto add = [&](const char* name, const char* help, std::function<void()> action) -> auto& {
    return *zoo->add_subcommand(name, help)->callback(std::move(action));
  };
  add_json_flag(add("list", "List the benchmarks", [&] { list(list_as_json); }), list_as_json);
  describe_train(add("train", "Train a model, and print its rules and scores",
                     [&] { status = train(training); }),
                 training);
  describe_predict(add("predict", "Classify images, and say why", [&] { predict(predicting); }),
                   predicting);
  describe_eval(
      add("eval", "Score models, with their rules as edited", [&] { evaluate(evaluating); }),
      evaluating);
  describe_derive(add("derive", "Add a class made from another's rules", [&] { derive(deriving); }),
                  deriving);

  CLI11_PARSE(app, argc, argv);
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
