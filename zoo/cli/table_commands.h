#pragma once

#include <filesystem>

#include <boat/zoo/tables/fit.h>
#include <boat/zoo/tables/reader.h>

namespace CLI {
class App;
}

namespace boat::cli {

namespace tables = zoo::tables;

/// The arguments of the commands on tables. Each uses some.
struct TableArguments {
  std::filesystem::path table = {};
  std::filesystem::path model = {};
  std::filesystem::path out = {};
  std::filesystem::path start = {};
  std::filesystem::path require = {};
  tables::ReadOptions reading = {};
  tables::FitOptions fitting = {};
  std::string folds = "5";
  std::vector<std::int64_t> sizes = {};
  std::vector<std::string> keep = {};
  std::int64_t row = 0;
  std::string format = {};
  std::string name = {};
  std::string dialect = "portable";
  bool json = false;
};

/// Adds fit, cv, eval, predict, explain and export.
void add_table_commands(CLI::App& app, TableArguments& arguments);

void fit_table(const TableArguments& arguments);
void cross_validate_table(const TableArguments& arguments);
void evaluate_table(const TableArguments& arguments);
void predict_table(const TableArguments& arguments);
void explain_row(const TableArguments& arguments);
void export_rules(const TableArguments& arguments);

/// Throws if the output would replace one of the inputs.
void check_output(const TableArguments& arguments);

}  // namespace boat::cli
