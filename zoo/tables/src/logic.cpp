#include "logic.h"

#include <fmt/format.h>

#include <algorithm>

#include <boat/zoo/tables/detail/spellings.h>
#include <boat/zoo/tables/rule_file.h>
#include "telling_values.h"
#include "tested_values.h"

namespace boat::zoo::tables {
namespace {

using modules::CnfLiteral;

/// Returns the text of a category that a field does not list.
std::string unseen_category(const Field& field) {
  const CategoryIndex index(field);
  std::string name = "unseen";
  while (index.find(name)) name += '_';
  return name;
}

}  // namespace

Logic::Logic(const Model& model, const Requirements& requirements) : model_(&model) {
  const auto stated = parse_requirements(model, requirements);
  for (const auto& rule : model.rules) {
    for (const auto& test : rule.conditions) tests_.add(test);
  }
  for (const auto& requirement : stated) {
    for (const auto& test : requirement.rule.conditions) {
      const auto atom = tests_.add(test);
      std::vector others{tests_.add(opposite(test))};
      if (test.test < Test::Missing) others.push_back(tests_.add({test.field, Test::Missing}));
      opposites_[atom] = others;
    }
  }
  std::map<std::int64_t, std::vector<std::int64_t>> by_field;
  for (const auto& test : tests_.all()) {
    by_field[test.field].push_back(given_.add_atom().index());
    formula_.add_atom();
  }
  for (const auto& [field, atoms] : by_field) add_ladder(field, atoms);
  formula_.add_atoms("class", std::ssize(model.target.categories));
  for (const auto& requirement : stated) add_requirement(requirement);
}

void Logic::add_ladder(std::int64_t field, const std::vector<std::int64_t>& atoms) {
  std::set<double> constants;
  for (const auto atom : atoms) {
    const auto& named = tests_.all()[atom].values;
    constants.insert(named.begin(), named.end());
  }
  const auto& [values, first_atom] =
      ladders_[field] = {telling_values(model_->fields[field], constants), given_.atoms()};
  const auto count = std::ssize(values);
  const auto reaches = [first = first_atom](std::int64_t k) { return CnfLiteral(first + k - 1); };
  for (std::int64_t k = 1; k < count; ++k) {
    given_.add_atom();
    if (k > 1) given_.add_implication(reaches(k), reaches(k - 1));
  }
  // One clause for each run of values on which a condition has the same truth.
  for (const auto atom : atoms) {
    const auto& test = tests_.all()[atom];
    for (std::int64_t start = 0, end = 0; start < count; start = end) {
      const bool holds = test.holds(values[start]);
      while (end < count && test.holds(values[end]) == holds) ++end;
      std::vector<CnfLiteral> is_in_run;
      if (start > 0) is_in_run.push_back(reaches(start));
      if (end < count) is_in_run.push_back(!reaches(end));
      given_.add_implication(is_in_run, holds ? CnfLiteral(atom) : !CnfLiteral(atom));
    }
  }
}

void Logic::add_requirement(const Requirement& requirement) {
  const auto& [rule, is_always, place] = requirement;
  std::vector<CnfLiteral> conditions;
  for (const auto& test : rule.conditions) {
    const auto tested = as_tested(*model_, test.field, test.values);
    const auto [written, taken] = std::ranges::mismatch(test.values, tested);
    TORCH_CHECK_VALUE(
        written == test.values.end(), place,
        fmt::format(": {} is a widened 32-bit float, which rules take for {}. Write that.",
                    *written, *taken));
    const auto passes_all = [&](double value) {
      return std::ranges::all_of(rule.conditions, [&](const Condition& each) {
        return each.field != test.field || each.holds(value);
      });
    };
    TORCH_CHECK_VALUE(std::ranges::any_of(ladders_.at(test.field).values, passes_all), place,
                      ": no value of '", model_->fields[test.field].name,
                      "' passes all these conditions, so the line requires nothing");
    conditions.emplace_back(tests_.at(test));
  }
  const CnfLiteral label(std::ssize(tests_.all()) + rule.label);
  formula_.add_implication(conditions, is_always ? label : !label,
                           (is_always ? "always " : "never ") + to_text(*model_, rule));
}

modules::RuleSet Logic::rules() const {
  std::vector<modules::Rule> encoded;
  encoded.reserve(model_->rules.size());
  for (const auto& rule : model_->rules) encoded.push_back(tests_.encode(rule));
  std::vector<std::string> classes;
  for (auto index = std::ssize(tests_.all()); index < formula_.atoms(); ++index)
    classes.push_back(formula_.name(CnfLiteral(index)));
  return {modules::numbered_names("x", given_.atoms(), 1), classes, encoded, policy_of(*model_)};
}

Table Logic::row(const std::vector<bool>& input) const {
  Table table;
  for (const auto& [index, ladder] : ladders_) {
    const auto steps = input.begin() + ladder.first_atom;
    double value = ladder.values[std::count(steps, steps + std::ssize(ladder.values) - 1, true)];
    auto field = model_->fields[index];
    if (field.type == Type::Category && value == kUnseen) {
      value = static_cast<double>(field.categories.size());
      field.categories.push_back(unseen_category(field));
    }
    table.columns.push_back({std::move(field), {value}});
  }
  return table;
}

}  // namespace boat::zoo::tables
