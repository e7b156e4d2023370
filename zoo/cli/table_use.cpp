// The commands that use a rule file: eval, predict, explain and export.

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include <boat/zoo/tables/export.h>
#include <boat/zoo/tables/rule_file.h>
#include <boat/zoo/tables/scoring.h>
#include <boat/zoo/train/json.h>
#include "output.h"
#include "table_commands.h"

namespace boat::cli {
namespace {

using tables::Batch;
using tables::Model;
using zoo::Json;

tables::BatchOptions columns_for(const Model& model, const TableArguments& arguments) {
  tables::BatchOptions options{
      {}, arguments.keep, arguments.reading.decimal_mark, arguments.reading.format};
  for (const auto index : model.used_fields()) options.fields.push_back(model.fields[index]);
  return options;
}

/// Counts, for each column that is read, the cells that are not as the rules expect.
class Gaps {
 public:
  explicit Gaps(const std::vector<tables::Field>& fields)
      : fields_(fields), counts_(fields.size()) {}

  void add(const Batch& batch) {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      counts_[i].add(fields_[i], batch.table);
      counts_[i].unreadable += batch.unreadable[i];
    }
  }

  /// Says what it has counted on standard error, and returns it.
  /// @param target Its missing and unseen labels are for the caller to report.
  [[nodiscard]] Json report(const std::string& target) const {
    Json json{{"missing", Json::object()}, {"unseen", Json::object()}};
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const auto& name = fields_[i].name;
      auto counts = counts_[i];
      if (name == target) counts.missing = counts.unseen = 0;
      if (counts.missing > 0) json["missing"][name] = counts.missing;
      if (counts.unseen > 0) json["unseen"][name] = counts.unseen;
      if (counts.missing > 0 && counts.unreadable == 0)
        std::cerr << fmt::format("{}: {} missing\n", name, counts.missing);
      for (const auto& note : counts.notes(fields_[i])) std::cerr << note << '\n';
    }
    return json;
  }

 private:
  std::vector<tables::Field> fields_;
  std::vector<tables::Mismatches> counts_;
};

void print_matrix(const tables::Confusion& confusion) {
  const auto& classes = confusion.classes();
  const auto digits = std::to_string(confusion.rows()).size();
  const auto longest = std::ranges::max(classes, {}, &std::string::size).size();
  const auto print_line = [&](const std::string& heading, const auto& cell) {
    std::cout << fmt::format("{:{}}", heading, longest);
    for (std::size_t answer = 0; answer < classes.size(); ++answer) {
      std::cout << fmt::format("  {:>{}}", cell(answer), std::max(digits, classes[answer].size()));
    }
    std::cout << '\n';
  };
  std::cout << "\nLabels down, predictions across:\n";
  print_line("", [&](auto answer) { return classes[answer]; });
  for (std::size_t truth = 0; truth < classes.size(); ++truth) {
    print_line(classes[truth], [&](auto answer) { return confusion(truth, answer); });
  }
}

std::string rule_number(const tables::Decision& decision) {
  return decision.rule ? std::to_string(*decision.rule + 1) : "default";
}

/// Returns each of the conditions with the row's value.
Json with_values(const Model& model, const std::vector<tables::Condition>& conditions,
                 const tables::Table& row) {
  auto found = Json::array();
  for (const auto& condition : conditions) {
    const auto& column = row[model.fields[condition.field].name];
    found.push_back({{"condition", to_text(model, condition)},
                     {"column", column.name},
                     {"value", std::isnan(column.values[0]) ? Json() : Json(column.text(0))}});
  }
  return found;
}

void print_explanation(const Model& model, const tables::Table& row,
                       const TableArguments& arguments) {
  const auto [decision, nearest, failed] = explain(model, row, 0);
  const auto& label = model.target.categories[decision.label];
  const auto& record = model.record_of(decision);
  Json result{{"prediction", label},
              {"rule", nullptr},
              {"confidence", record ? Json(record->precision) : Json()}};
  auto text = fmt::format(
      "Row {} is {}, {}.\n", arguments.row, label,
      decision.rule ? "by rule " + rule_number(decision) : "the default, since no rule fires");
  if (record)
    text += fmt::format("In training that held for {:.1f}% of {} such rows.\n",
                        100 * record->precision, record->rows);
  if (const auto index = decision.rule ? decision.rule : nearest) {
    const auto& rule = model.rules[*index];
    const auto conditions = with_values(model, decision.rule ? rule.conditions : failed, row);
    result.update({{decision.rule ? "rule" : "nearest_rule", *index + 1},
                   {"text", to_text(model, rule)},
                   {decision.rule ? "held" : "failed", conditions}});
    if (!decision.rule) text += fmt::format("The nearest is rule {}:\n", *index + 1);
    text += "  " + to_text(model, rule) + '\n';
    for (const auto& each : conditions) {
      text += fmt::format("  {}: {} ({} is {})\n", decision.rule ? "holds" : "fails",
                          each["condition"].get<std::string>(), each["column"].get<std::string>(),
                          each["value"].is_null() ? "missing" : each["value"].get<std::string>());
    }
  }
  std::cout << (arguments.json ? zoo::to_text(result) + '\n' : text);
}

}  // namespace

void evaluate_table(const TableArguments& arguments) {
  const auto model = tables::load(arguments.model);
  auto options = columns_for(model, arguments);
  options.fields.push_back(model.target);
  tables::Confusion confusion(model);
  Gaps gaps(options.fields);
  std::int64_t rows = 0;
  for_each_batch(arguments.table, options, [&](const Batch& batch) {
    confusion.add(batch.table);
    gaps.add(batch);
    rows += batch.rows;
    return true;
  });
  TORCH_CHECK_VALUE(confusion.rows() > 0, arguments.table.string(), ": no row has a label");
  if (rows > confusion.rows())
    std::cerr << fmt::format("Rows without a label are left out: {} of {}.\n",
                             rows - confusion.rows(), rows);
  const auto& classes = confusion.classes();
  for (const auto& name : std::span(classes).subspan(model.target.categories.size())) {
    std::cerr << fmt::format("The rules have no class '{}', so its rows count as wrong.\n", name);
  }
  const auto [commonest, baseline] = confusion.majority();
  Json result{{"accuracy", confusion.accuracy()}, {"macro_f1", confusion.macro_f1()},
              {"rules", model.rules.size()},      {"conditions", model.conditions()},
              {"rows", confusion.rows()},         {"majority_class", classes[commonest]},
              {"majority_accuracy", baseline},    {"classes", classes}};
  for (std::size_t truth = 0; truth < classes.size(); ++truth) {
    for (std::size_t answer = 0; answer < classes.size(); ++answer)
      result["confusion"][truth].push_back(confusion(truth, answer));
  }
  result.update(gaps.report(model.target.name));
  if (arguments.json) {
    std::cout << zoo::to_text(result) << '\n';
    return;
  }
  std::cout << fmt::format(
      "accuracy           {:.2f}% of {} rows\nmajority baseline  {:.2f}%, by always answering {}\n"
      "macro F1           {:.3f}\nsize               {} rules, {} conditions\n",
      100 * confusion.accuracy(), confusion.rows(), 100 * baseline, classes[commonest],
      confusion.macro_f1(), model.rules.size(), model.conditions());
  print_matrix(confusion);
}

void predict_table(const TableArguments& arguments) {
  const auto model = tables::load(arguments.model);
  check_output(arguments);
  Output output(arguments.out);
  std::string
      text;  // The header waits for the first rows, so that a file that is refused gives nothing.
  for (const auto& name : arguments.keep) text += tables::csv_cell(name) + ',';
  text += "prediction,rule,confidence\n";
  const auto options = columns_for(model, arguments);
  Gaps gaps(options.fields);
  std::vector<std::string> answers;  // The end of a line, for each rule and last for the default.
  for (const auto& decision : model.decisions()) {
    const auto& record = model.record_of(decision);
    answers.push_back(
        fmt::format("{},{},{}\n", tables::csv_cell(model.target.categories[decision.label]),
                    rule_number(decision), record ? fmt::format("{:.3f}", record->precision) : ""));
  }
  for_each_batch(arguments.table, options, [&](const Batch& batch) {
    gaps.add(batch);
    const auto decisions = model.predict(batch.table);
    for (std::size_t row = 0; row < decisions.size(); ++row) {
      for (const auto& kept : batch.kept) text += tables::csv_cell(kept[row]) + ',';
      text += answers[decisions[row].rule.value_or(model.rules.size())];
    }
    output.write(std::exchange(text, {}));
    return true;
  });
  output.write(text);
  output.commit();
  std::ignore = gaps.report(model.target.name);
}

void explain_row(const TableArguments& arguments) {
  TORCH_CHECK_VALUE(arguments.row >= 1, "rows are counted from 1, got ", arguments.row);
  const auto model = tables::load(arguments.model);
  std::int64_t rows = 0;
  for_each_batch(arguments.table, columns_for(model, arguments), [&](const Batch& batch) {
    rows += batch.rows;
    const auto index = arguments.row - 1 - batch.first_row;
    if (index < batch.rows) print_explanation(model, batch.table.select({&index, 1}), arguments);
    return index >= batch.rows;
  });
  TORCH_CHECK_VALUE(arguments.row <= rows, arguments.table.string(), " has only ", rows, " rows");
}

void export_rules(const TableArguments& arguments) {
  const auto model = tables::load(arguments.model);
  const auto name = [&](const char* usual) {
    return arguments.name.empty() ? usual : arguments.name;
  };
  const auto dialect = tables::parse_dialect(arguments.dialect);
  check_output(arguments);
  Output output(arguments.out);
  std::vector<std::string> notes;
  if (arguments.format == "sql") {
    output.write(to_sql(model, name("data"), dialect));
    notes = sql_notes(model);
  } else if (arguments.format == "c") {
    output.write(to_c(model, name("rules")));
    notes = c_notes(model);
  } else {
    output.write(to_json(model));
  }
  for (const auto& note : notes) std::cerr << note << '\n';
  output.commit();
}

}  // namespace boat::cli
