#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <iostream>

#include <boat/zoo/tasks/benchmark.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/ready_models.h>
#include "benchmark_flags.h"
#include "check.h"
#include "options.h"
#include "table_commands.h"
#include "train.h"
#include "use.h"

namespace boat::cli {
namespace {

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

void describe_train(CLI::App& command, TrainArguments& arguments) {
  auto& request = arguments.request;
  command.add_option("NAME", request.benchmark, "A benchmark from 'boat zoo list'")->required();
  add_data_option(command, request.data);
  command.add_option("--method", request.method, "How the bits are trained (default: boat)")
      ->type_name("boat|ste|real");
  command
      .add_option("--recipe", request.recipe, "Our best settings, or ones that follow the paper")
      ->type_name("default|paper");
  add_setting_flag(command, request.settings,
                   {"epochs", zoo::Flag::Kind::Integer, "Passes over the training data"});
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

  add_benchmark_flags(command, request.settings);
  command.footer(describe_benchmarks());
}

void describe_predict(CLI::App& command, PredictArguments& arguments) {
  command.add_option("MODEL", arguments.model, "A model folder, or a ready model's name")
      ->required();
  command
      .add_option("FILE", arguments.files,
                  "PNG or JPEG images; CSV concepts or puzzles; safetensors features")
      ->required();
  add_concept_values(command, "--correct", arguments.corrections, "Override a concept");
  add_json_flag(command, arguments.json);
}

void describe_eval(CLI::App& command, EvalArguments& arguments) {
  command.add_option("MODEL", arguments.models, "Model folders, or ready models' names")
      ->required();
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
  for (const auto& benchmark : zoo::benchmarks()) {
    auto& entry = entries.emplace_back(zoo::Json{{"name", benchmark.name},
                                                 {"summary", benchmark.summary},
                                                 {"needs_data", benchmark.needs_data()}});
    for (const auto recipe : benchmark.recipes) entry["recipes"].push_back(recipe_name(recipe));
    for (const auto& metric : benchmark.metrics) {
      auto& keys = entry["metrics"];
      if (std::count(keys.begin(), keys.end(), metric.key) == 0) keys.push_back(metric.key);
    }
    text += fmt::format("{:15}{}{}\n", benchmark.name, benchmark.summary,
                        benchmark.needs_data() ? " (needs --data)" : "");
  }
  auto ready = zoo::Json::array();
  for (const auto& model : zoo::ready_models()) {
    if (ready.empty()) text += "\nReady models, as in 'boat zoo predict mnist seven.png':\n";
    ready.push_back({{"name", model.name},
                     {"test_accuracy", model.test_accuracy},
                     {"command", model.command},
                     {"credit", model.credit},
                     {"folder", model.folder}});
    text += fmt::format("{0:15}{1} on the test set, by: {2}\n{3:15}{4}\n", model.name,
                        zoo::percent(model.test_accuracy), model.command, "", model.credit);
  }
  std::cout << (as_json ? zoo::to_text({{"benchmarks", entries}, {"ready_models", ready}}) + '\n'
                        : text);
}

int dispatch(int argc, char** argv) {
  CLI::App app(
      "Learns readable rules, and trains models that mix binary and continuous parameters.",
      "boat");
  app.set_version_flag("--version", BOAT_VERSION);
  TableArguments on_tables;
  add_table_commands(app, on_tables);
  int status = 0;
  add_check_command(app, status);
  auto* zoo = app.require_subcommand(1)->add_subcommand("zoo", "The benchmarks and their recipes");
  zoo->require_subcommand(1);

  bool list_as_json = false;
  TrainArguments training;
  PredictArguments predicting;
  EvalArguments evaluating;
  DeriveArguments deriving;
  const auto add = [&](const char* name, const char* help, std::function<void()> action) -> auto& {
    return *zoo->add_subcommand(name, help)->callback(std::move(action));
  };
  add_json_flag(
      add("list", "List the benchmarks and the ready models", [&] { list(list_as_json); }),
      list_as_json);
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
    return dynamic_cast<const boat::modules::Undecided*>(&error) != nullptr ? boat::cli::kUnknown
                                                                            : 1;
  }
}
