// The commands that learn: fit and cv.

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <iostream>

#include <boat/detail/files.h>
#include <boat/zoo/detail/lines.h>
#include <boat/zoo/detail/text_files.h>
#include <boat/zoo/tables/rule_file.h>
#include <boat/zoo/tables/scoring.h>
#include <boat/zoo/train/errors.h>
#include <boat/zoo/train/json.h>
#include "output.h"
#include "table_commands.h"
#include "table_notes.h"

namespace boat::cli {
namespace {

using zoo::Json;

/// Reads the table and any starting rules, whose columns keep their types.
std::pair<tables::Table, tables::FitOptions> prepare(const TableArguments& arguments) {
  auto reading = arguments.reading;
  auto fitting = arguments.fitting;
  if (!arguments.require.empty()) fitting.require = tables::load_requirements(arguments.require);
  if (!arguments.start.empty()) {
    const auto& start = fitting.start.emplace(tables::load(arguments.start));
    for (const auto index : start.used_fields()) {
      const auto& field = start.fields[index];
      reading.types.emplace(field.name, field.type);
      if (field.exact) reading.exact.insert(field.name);
    }
    reading.types.emplace(reading.target, tables::Type::Category);
    if (start.target.exact) reading.exact.insert(reading.target);
  }
  auto [table, notes] = tables::read_table(arguments.table, reading);
  std::ranges::move(notes_on(table, reading.target), std::back_inserter(notes));
  for (const auto& note : notes) std::cerr << note << '\n';
  return {std::move(table), std::move(fitting)};
}

std::vector<std::int64_t> read_folds(const TableArguments& arguments, const tables::Table& table) {
  const auto& folds = arguments.folds;
  if (!folds.empty() && folds.find_first_not_of("-0123456789") == std::string::npos) {
    return tables::stratified_folds(table[arguments.reading.target],
                                    zoo::parse_numbers(folds, "").at(0), arguments.fitting.seed);
  }
  const auto text = detail::read_file(folds);
  std::vector<std::int64_t> numbers;
  zoo::with_file_context(folds, [&] {
    zoo::for_each_line(text, [&](std::string_view line) {
      std::ranges::copy(zoo::parse_numbers(line, " \t,"), std::back_inserter(numbers));
    });
  });
  return numbers;
}

/// Returns the means over the folds, the accuracy's deviation, and each fold.
Json summary(const std::vector<tables::FoldScore>& scores, bool has_requirements) {
  Json means;
  auto folds = Json::array();
  const auto count = static_cast<double>(scores.size());
  for (const auto& [accuracy, macro_f1, rules, conditions, seconds, unrestricted] : scores) {
    folds.push_back({{"accuracy", accuracy},
                     {"macro_f1", macro_f1},
                     {"rules", rules},
                     {"conditions", conditions},
                     {"fit_seconds", seconds}});
    if (has_requirements) folds.back()["accuracy_without_requirement"] = unrestricted;
  }
  for (const auto& entry : folds.front().items()) {
    double sum = 0;
    for (const auto& fold : folds) sum += fold[entry.key()].get<double>();
    means[entry.key()] = sum / count;
  }
  double squares = 0;
  for (const auto& score : scores)
    squares += std::pow(score.accuracy - means["accuracy"].get<double>(), 2);
  means.update({{"accuracy_deviation", std::sqrt(squares / (count - 1))}, {"folds", folds}});
  return means;
}

void print_row(const std::string& limit, const Json& means) {
  const auto of = [&](const char* key) { return means.at(key).get<double>(); };
  std::cout << fmt::format("{:>5}  {:7.2f}% ± {:<5.2f} {:8.3f} {:6.1f} {:11.1f} {:12.2f}\n", limit,
                           100 * of("accuracy"), 100 * of("accuracy_deviation"), of("macro_f1"),
                           of("rules"), of("conditions"), of("fit_seconds"));
  if (means.contains("accuracy_without_requirement")) {
    std::cout << fmt::format("{:5}  {:7.2f}% without the requirements\n", "",
                             100 * of("accuracy_without_requirement"));
  }
  std::cout << std::flush;
}

}  // namespace

void fit_table(const TableArguments& arguments) {
  check_output(arguments);
  TORCH_CHECK_VALUE(!arguments.out.empty(), "the output needs a name");
  Output out(arguments.out);  // A place that cannot be written is refused at once.
  const auto [table, options] = prepare(arguments);
  const auto& target = arguments.reading.target;
  auto types = Json::object();
  std::size_t width = 0;
  for (const auto& column : table.columns)
    width = std::max(width, std::min<std::size_t>(column.name.size(), 40));
  for (const auto& column : table.columns) {
    types[column.name] = type_name(column.type);
    if (arguments.json) continue;
    std::cout << fmt::format("{:{}}  {}{}\n", column.name, width,
                             column.name == target ? "target: " : "", describe(column));
  }
  std::cout << std::flush;

  const auto start = std::clock();
  const auto [model, unrestricted] = tables::fit_both(table, target, options);
  const auto seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const auto text = to_text(model);
  tables::parse_model(text, "the rules");  // What cannot be read again must not replace a file.
  out.write(text);
  if (is_regular_file(arguments.out) && !tables::is_as_fitted(arguments.out)) {
    if (const auto kept = detail::keep_earlier(arguments.out, text)) {
      std::cerr << fmt::format("{} may hold your own work, so it is kept as {}.\n",
                               arguments.out.string(), kept->string());
    }
  }
  out.commit();

  for (const auto& note : notes_on_locks(model, table)) std::cerr << note << '\n';
  tables::Confusion confusion(model);
  confusion.add(table);
  Json result{{"training_accuracy", confusion.accuracy()},
              {"rules", model.rules.size()},
              {"conditions", model.conditions()},
              {"rows", confusion.rows()},
              {"fit_seconds", seconds},
              {"types", types}};
  std::string cost;
  if (options.require) {
    tables::Confusion before(unrestricted);
    before.add(table);
    result.update({{"proved", true}, {"training_accuracy_without_requirement", before.accuracy()}});
    cost = fmt::format(
        "They are proved to obey {}. That cost {:.2f} points of training accuracy, from {:.2f}%.\n",
        arguments.require.string(), 100 * (before.accuracy() - confusion.accuracy()),
        100 * before.accuracy());
  }
  if (arguments.json) {
    std::cout << zoo::to_text(result) << '\n';
    return;
  }
  std::cout << fmt::format(
                   "\n{}\nWrote {} rules of {} conditions to {}.\nThey get {:.2f}% of the {} "
                   "training rows "
                   "right; "
                   "'boat cv' estimates how they do on new ones.\n",
                   rules_text(model), model.rules.size(), model.conditions(),
                   arguments.out.string(), 100 * confusion.accuracy(), confusion.rows())
            << cost;
}

void cross_validate_table(const TableArguments& arguments) {
  const auto prepared = prepare(arguments);
  const auto& table = prepared.first;
  const auto& options = prepared.second;
  const auto folds = read_folds(arguments, table);
  bool has_heading = arguments.json;
  const auto under = [&](std::optional<std::int64_t> limit) {
    auto limited = options;
    limited.max_conditions = limit;
    auto means = summary(tables::cross_validate(table, arguments.reading.target, folds, limited),
                         options.require.has_value());
    if (!std::exchange(has_heading, true))
      std::cout << "limit  accuracy         macro F1  rules  conditions  fit seconds\n";
    if (!arguments.json) print_row(limit ? std::to_string(*limit) : "none", means);
    return means;
  };
  auto sizes = Json::array();
  for (const auto limit : arguments.sizes) {
    sizes.push_back({{"max_conditions", limit}});
    sizes.back().update(under(limit));
  }
  auto result = under(options.max_conditions);
  if (!sizes.empty()) result["sizes"] = sizes;
  if (arguments.json) std::cout << zoo::to_text(result) << '\n';
}

}  // namespace boat::cli
