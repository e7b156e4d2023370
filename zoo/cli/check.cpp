#include "check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>
#include <boat/modules/dimacs.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/tables/export.h>
#include <boat/zoo/tables/rule_file.h>

#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/model_folder.h>
#include <boat/zoo/train/ready_models.h>
#include "options.h"
#include "table_commands.h"

namespace boat::cli {
namespace {

struct CheckArguments {
  std::filesystem::path rules;
  std::filesystem::path formula;
  std::filesystem::path out;
  double seconds = modules::kSearchSeconds;
  bool json = false;
};

/// A counterexample, for programs and for people.
struct Refutation {
  zoo::Json json;
  std::string text;
  std::string csv;  ///< What `predict` takes.
};

bool is_about_a_table(const std::string& rules) {
  std::optional<bool> answer;
  modules::syntax::for_each_line(rules, "", [&](modules::syntax::Line& line) {
    if (!answer && !line.at_end()) answer = line.accept("boat") && line.accept("table");
  });
  return answer.value_or(false);
}

std::optional<Refutation> refute(const tables::Model& model, const CheckArguments& arguments) {
  const auto found = check(model, tables::load_requirements(arguments.formula), arguments.seconds);
  if (!found) return std::nullopt;
  const auto& [row, decision, requirement] = *found;
  const auto& answer = model.target.categories[decision.label];
  auto cells = zoo::Json::object();
  for (const auto& column : row.columns)
    cells[column.name] = std::isnan(column.values[0]) ? zoo::Json() : zoo::Json(column.text(0));
  const auto why = decision.rule ? fmt::format("rule {}: {}", *decision.rule + 1,
                                               to_text(model, model.rules[*decision.rule]))
                                 : "default, since no rule fires";
  const auto csv = found->to_csv(model);
  return Refutation{
      {{"requirement", requirement},
       {"prediction", answer},
       {"rule", decision.rule ? zoo::Json(*decision.rule + 1) : zoo::Json()},
       {"counterexample", cells}},
      fmt::format("Broken: {}\nThis row gets {}, by {}\n\n{}", requirement, answer, why, csv),
      csv};
}

std::optional<Refutation> refute(const modules::RuleSet& rules, const CheckArguments& arguments) {
  const auto found = rules.check(modules::read_requirement(arguments.formula), {arguments.seconds});
  if (!found) return std::nullopt;
  const auto& answer = rules.classes()[found->label];
  auto values = zoo::Json::object();
  std::vector<std::string> header;
  std::vector<int> bits;
  for (const auto& atom : rules.atoms()) {
    bits.push_back(found->input[bits.size()] ? 1 : 0);
    values[atom] = bits.back();
    header.push_back(tables::readable_cell(atom));
  }
  const auto csv = fmt::format("{}\n{}\n", fmt::join(header, ","), fmt::join(bits, ","));
  return Refutation{
      {{"requirement", found->description}, {"prediction", answer}, {"counterexample", values}},
      fmt::format("Broken: {}\nThis input gets {}\n\n{}", found->description, answer, csv),
      csv};
}

std::optional<Refutation> refute(const CheckArguments& arguments) {
  const auto place = zoo::find_model(arguments.rules);
  if (is_directory(place)) {
    const auto model = zoo::load_model(place);
    TORCH_CHECK_VALUE(model.has_rules(), arguments.rules.string(), " has no rules");
    return refute(model.rules, arguments);
  }
  const auto text = detail::read_file(place);
  if (is_about_a_table(text)) return refute(tables::parse_model(text, place), arguments);
  return refute(modules::parse_rules(text, place), arguments);
}

int check_rules(const CheckArguments& arguments) {
  check_output({.model = arguments.rules, .out = arguments.out, .require = arguments.formula});
  const auto report = [&](const char* result, const std::string& text, const zoo::Json& more) {
    zoo::Json json{{"result", result}};
    json.update(more);
    std::cout << (arguments.json ? zoo::to_text(json) + '\n' : text);
  };
  try {
    if (const auto found = refute(arguments)) {
      if (!arguments.out.empty()) detail::write_file(arguments.out, found->csv);
      report("broken", found->text, found->json);
      return kBroken;
    }
  } catch (const modules::Undecided& error) {
    const auto why = zoo::message_of(error);
    report("unknown", fmt::format("The answer is {}.\n", why), {{"reason", why}});
    return kUnknown;
  }
  report("proved",
         fmt::format("Proved: the rules obey {} on every input.\n", arguments.formula.string()),
         zoo::Json::object());
  return 0;
}

}  // namespace

void add_check_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<CheckArguments>();
  auto& command = *app.add_subcommand("check", "Prove that rules obey a formula or requirements");
  command.callback([arguments, &status] { status = check_rules(*arguments); });
  command
      .add_option("RULES", arguments->rules, "A rule file, a model folder or a ready model's name")
      ->required();
  command
      .add_option("FORMULA", arguments->formula,
                  "A DIMACS file; for a table, lines such as 'never if age < 18 then granted'")
      ->required();
  command.add_option("--seconds", arguments->seconds, "The limit on the search (default: 60)")
      ->check(CLI::Range(0.0, 1e9));
  command.add_option("-o,--out", arguments->out, "Write any counterexample there, as CSV")
      ->type_name("FILE");
  add_json_flag(command, arguments->json);
  command.footer(
      "Exit status: 0 if proved, 2 with a counterexample, 3 if unknown, 1 for an error.");
}

}  // namespace boat::cli
