#include "table_commands.h"

#include <c10/util/Exception.h>

#include <boat/zoo/tables/detail/numerals.h>
#include "options.h"

namespace boat::cli {
namespace {

/// Splits at the last `=`, since a name may hold one.
std::pair<std::string, std::string> assignment(const std::string& text, const char* form) {
  const auto sign = text.rfind('=');
  TORCH_CHECK_VALUE(sign != std::string::npos, "expected ", form, ", got '", text, "'");
  return {text.substr(0, sign), text.substr(sign + 1)};
}

/// Adds an option that may be repeated.
void add_each(CLI::App& command, const std::string& flag, const std::string& form,
              const std::string& help, const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const std::vector<std::string>& all) {
    std::ranges::for_each(all, take);
  };
  command.add_option_function<std::vector<std::string>>(flag, take_all, help + "; may be repeated")
      ->type_name(form)
      ->allow_extra_args(false);
}

void add_model(CLI::App& command, TableArguments& arguments) {
  command.add_option("MODEL", arguments.model, "A rule file")->required();
}

void add_table(CLI::App& command, TableArguments& arguments) {
  command.add_option("TABLE", arguments.table, "CSV or TSV, gzipped or not, or Parquet")
      ->required();
  const auto set_mark = [&](const std::string& mark) {
    arguments.reading.decimal_mark = mark.front();
  };
  command
      .add_option_function<std::string>("--decimal-mark", set_mark,
                                        "Where the file does not show which")
      ->check(CLI::IsMember({".", ","}));
  auto& format = arguments.reading.format;
  command
      .add_option_function<std::string>(
          "--date-order",
          [&](const auto& name) { format.date_order = tables::parse_date_order(name); },
          "Of dates such as 01/02/2024, where the file does not show it")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}));
  command
      .add_option("--encoding", format.encoding,
                  "Of a text file, such as windows-1252 (default: UTF-8)")
      ->type_name("NAME");
  command.add_flag_callback(
      "--no-header", [&] { format.header = false; },
      "The first row is data; the columns are column1, column2 and so on");
  command
      .add_flag_callback(
          "--header", [&] { format.header = true; },
          "The first row has the names, even if they look like data")
      ->excludes("--no-header");
}

void add_learning(CLI::App& command, TableArguments& arguments) {
  auto& reading = arguments.reading;
  auto& fitting = arguments.fitting;
  add_table(command, arguments);
  command.add_option("--target", reading.target, "The column to predict")
      ->required()
      ->type_name("COLUMN");
  command.add_option("--max-conditions", fitting.max_conditions, "A hard limit on the rules' size")
      ->transform(as_decimal)
      ->check(CLI::Range(0, 1'000'000));
  add_each(command, "--ignore", "COLUMN", "Leave a column out",
           [&](const auto& name) { reading.ignore.push_back(name); });
  add_each(command, "--type", "COLUMN=TYPE",
           "number, boolean, date, time or category, in place of the inferred type",
           [&](const auto& text) {
             const auto [name, type] = assignment(text, "COLUMN=TYPE");
             reading.types[name] = tables::parse_type(type);
           });
  add_each(command, "--exact", "COLUMN", "Categories in which letter case and spelling matter",
           [&](const auto& name) { reading.exact.insert(name); });
  add_each(command, "--class-weight", "balanced|CLASS=WEIGHT", "What an error on a class weighs",
           [&](const auto& text) {
             fitting.balanced = fitting.balanced || text == "balanced";
             if (text == "balanced") return;
             const auto [name, weight] = assignment(text, "balanced or CLASS=WEIGHT");
             TORCH_CHECK_VALUE(tables::read_plain(weight), "a weight must be a number, got '",
                               weight, "'");
             fitting.class_weights[name] = *tables::read_plain(weight);
           });
  command
      .add_option("--start", arguments.start, "Begin with these rules, and keep the locked ones")
      ->type_name("MODEL");
  command
      .add_option("--require", arguments.require,
                  "Prove that the rules obey lines such as 'never if age < 18 then granted'")
      ->type_name("FILE")
      ->check(CLI::ExistingPath);
  command
      .add_option("--cost", fitting.cost,
                  "Above 1 for shorter rules, below for longer (default: 1)")
      ->check(CLI::Range(0.001, 1000.0));
  command
      .add_option("--effort", fitting.effort, "Multiplies the length of the search (default: 1)")
      ->check(CLI::Range(0.001, 1000.0));
  using tables::Stages;
  const auto set_stages = [&](const std::string& name) {
    if (name != "both") fitting.stages = name == "boat" ? Stages::Boat : Stages::Search;
  };
  command
      .add_option_function<std::string>("--stages", set_stages,
                                        "One of them alone, to compare (default: both)")
      ->check(CLI::IsMember({"both", "boat", "search"}));
  command.add_option("--seed", fitting.seed, "Decides all that is random (default: 1)")
      ->transform(as_decimal);
  add_json_flag(command, arguments.json);
}

}  // namespace

void check_output(const TableArguments& arguments) {
  const auto ending = arguments.out.extension();
  TORCH_CHECK_VALUE(ending != ".gz" && ending != ".parquet" && ending != ".xlsx",
                    "the output is plain text, so its name cannot end in ", ending.string());
  for (const auto& input : {arguments.table, arguments.model, arguments.start, arguments.require}) {
    std::error_code absent;
    TORCH_CHECK_VALUE(!equivalent(arguments.out, input, absent), "the output would replace ",
                      input.string());
  }
}

void add_table_commands(CLI::App& app, TableArguments& arguments) {
  const auto add = [&](const char* name, const char* help,
                       void (*action)(const TableArguments&)) -> auto& {
    return *app.add_subcommand(name, help)->callback([&arguments, action] { action(arguments); });
  };
  const auto add_out = [&](CLI::App& command, const char* help) {
    return command.add_option("-o,--out", arguments.out, help)->type_name("FILE");
  };
  auto& fit = add("fit", "Learn readable rules from a table", fit_table);
  add_learning(fit, arguments);
  add_out(fit, "The rule file to write")->required();

  auto& cv = add("cv", "Estimate their accuracy by cross-validation", cross_validate_table);
  add_learning(cv, arguments);
  cv.add_option("--folds", arguments.folds,
                "Their number (default: 5), or a file with each row's fold")
      ->type_name("N|FILE");
  cv.add_option("--sizes", arguments.sizes,
                "Also show the accuracy under these limits, as in 5,10,20")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(as_decimal)
      ->check(CLI::Range(0, 1'000'000));

  auto& eval = add("eval", "Score a rule file on a labelled table", evaluate_table);
  auto& predict = add("predict", "Classify a table's rows", predict_table);
  auto& explain = add("explain", "Say why a row gets its class", explain_row);
  for (auto* command : {&eval, &predict, &explain}) {
    add_model(*command, arguments);
    add_table(*command, arguments);
  }
  add_json_flag(eval, arguments.json);
  add_each(predict, "--keep", "COLUMN", "Copy a column to the output",
           [&](const auto& name) { arguments.keep.push_back(name); });
  add_out(predict, "The CSV file to write (default: standard output)");
  explain.add_option("--row", arguments.row, "Counted from 1, below the header")
      ->required()
      ->transform(as_decimal);
  add_json_flag(explain, arguments.json);

  auto& convert = add("export", "Write a rule file as SQL, a C header or JSON", export_rules);
  add_model(convert, arguments);
  convert.add_option("--to", arguments.format, "The language")
      ->required()
      ->check(CLI::IsMember({"sql", "c", "json"}));
  convert
      .add_option("--table", arguments.name,
                  "sql: the table (default: data); c: the names' prefix (default: rules)")
      ->type_name("NAME");
  convert
      .add_option("--dialect", arguments.dialect,
                  "sql: sqlite, duckdb or postgresql (default: portable, for all three)")
      ->type_name("NAME");
  add_out(convert, "The file to write (default: standard output)");
}

}  // namespace boat::cli
