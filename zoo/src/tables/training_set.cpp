#include "training_set.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <boat/modules/detail/rule_syntax.h>

namespace boat::zoo::tables {
namespace {

constexpr std::int64_t kLeastOfAClass = 500;  ///< In a sample, if it has so many.

/// Adds the commonest categories of a column's labelled rows to a field that may have some.
void add_categories(Field& field, const Column& column, const Column& target, std::int64_t most) {
  const auto codes = values_of(column, {{column}});  // Checks them.
  std::vector<std::int64_t> counts(column.categories.size());
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (!std::isnan(codes[row] + target.values[row]))
      ++counts[static_cast<std::size_t>(codes[row])];
  }
  std::vector<std::pair<std::int64_t, std::string_view>> ranked;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] > 0) ranked.emplace_back(-counts[code], column.categories[code]);
  }
  std::ranges::sort(ranked);
  std::set<std::string_view> added;
  for (std::int64_t i = 0; i < std::min(most, std::ssize(ranked)); ++i)
    added.insert(ranked[i].second);
  for (const auto& name : field.categories) added.erase(name);
  field.categories.insert(field.categories.end(), added.begin(), added.end());
}

void add_fields(Model& model, const Table& table, const Column& target) {
  // Of a start's columns, those that no rule uses need not be in this table.
  const auto used = model.used_fields();
  const auto earlier = std::exchange(model.fields, {});
  std::set<std::string_view> names;
  for (const auto& column : table.columns) {
    TORCH_CHECK_VALUE(!column.name.empty() && names.insert(column.name).second,
                      "each column needs a name of its own, unlike '", column.name, "'");
    if (&column != &target) model.fields.push_back({column.name, column.type});
  }
  std::vector<std::int64_t> places(earlier.size());
  for (const auto index : used) {
    std::ignore = values_of(earlier[index], table);  // Checks the name and the type.
    const auto field = std::ranges::find(model.fields, earlier[index].name, &Field::name);
    *field = earlier[index];
    places[index] = field - model.fields.begin();
  }
  for (auto& rule : model.rules) {
    for (auto& condition : rule.conditions) condition.field = places[condition.field];
  }
  for (auto& field : model.fields) {
    if (field.type == Type::Category)
      add_categories(field, table[field.name], target, kMostCategories);
  }
}

/// Where a locked rule fires, its class is the right answer, so that no new rule overrides it.
std::vector<double> labels_under_locks(Model model, const Table& table) {
  auto labels = values_of(model.target, table);
  std::erase_if(model.rules, [](const Rule& rule) { return !rule.locked; });
  const auto decisions = model.predict(table);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (decisions[row].rule && !std::isnan(labels[row]))
      labels[row] = static_cast<double>(decisions[row].label);
  }
  return labels;
}

std::vector<double> asked_weights(const Column& target, const Model& model,
                                  const FitOptions& options) {
  const auto& classes = model.target.categories;
  std::vector<double> weights(classes.size(), 1);
  for (const auto& [name, weight] : options.class_weights) {
    const auto found = std::ranges::find(classes, name);
    TORCH_CHECK_VALUE(found != classes.end() || std::ranges::count(target.categories, name) > 0,
                      "there is no class '", name, "' to weigh.",
                      modules::syntax::suggestion(name, classes));
    TORCH_CHECK_VALUE(weight >= 1e-4 && weight <= 1e4, "the weight of '", name,
                      "' must be from 0.0001 to 10000, got ", weight);
    if (found != classes.end()) weights[found - classes.begin()] = weight;
  }
  return weights;
}

}  // namespace

TrainingSet::TrainingSet(const Table& table, const std::string& target, const FitOptions& options,
                         Model& model) {
  const auto& column = table[target];
  TORCH_CHECK_VALUE(
      column.type == Type::Category, "the target '", target,
      "' must hold categories: rules tell classes apart, and do not estimate numbers");
  TORCH_CHECK_VALUE(table.rows() > 0, "the table has no rows");
  TORCH_CHECK_VALUE(model.target.name == target, "the starting rules predict '", model.target.name,
                    "', not '", target, "'");
  add_categories(model.target, column, column, kMostClasses + 1);
  const auto classes = std::ssize(model.target.categories);
  TORCH_CHECK_VALUE(classes <= kMostClasses, "the target '", target, "' has more than ",
                    kMostClasses, " classes, which is the limit");
  add_fields(model, table, column);

  std::vector<std::vector<std::int64_t>> members(classes);
  double labelled = 0;
  const auto codes = labels_under_locks(model, table);
  for (std::int64_t row = 0; row < std::ssize(codes); ++row) {
    if (std::isnan(codes[row])) continue;
    members[static_cast<std::size_t>(codes[row])].push_back(row);
    ++labelled;
  }
  TORCH_CHECK_VALUE(labelled > 0, "no row has a label in '", target, "'");

  class_weights = asked_weights(column, model, options);
  std::mt19937 random(options.seed);
  std::vector<std::int64_t> chosen;
  for (std::int64_t label = 0; label < classes; ++label) {
    auto& own = members[label];
    const auto count = std::ssize(own);
    if (count == 0) continue;
    const auto share = static_cast<std::int64_t>(count * (kRowsToLearnFrom / labelled));
    const auto kept = std::min(count, std::max(share, kLeastOfAClass));
    for (std::int64_t i = 0; kept < count && i < kept; ++i) {
      std::swap(own[i], own[i + random() % (count - i)]);
    }
    chosen.insert(chosen.end(), own.begin(), own.begin() + kept);
    labels.insert(labels.end(), kept, label);
    const double wanted = options.balanced ? std::min(labelled, 1e4) : static_cast<double>(count);
    class_weights[label] *= wanted / static_cast<double>(kept);
  }
  const auto sample = table.select(chosen);
  for (const auto& field : model.fields) values.push_back(values_of(field, sample));
}

}  // namespace boat::zoo::tables
