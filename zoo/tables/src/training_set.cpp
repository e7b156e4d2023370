#include "training_set.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include <boat/detail/names.h>
#include <boat/zoo/tables/detail/column_reader.h>
#include <boat/zoo/tables/detail/spellings.h>
#include "category_stats.h"
#include "tested_values.h"

namespace boat::zoo::tables {
namespace {

constexpr std::int64_t kLeastOfAClass = 500;  ///< In a sample, if it has so many.

/// Adds categories of a table's labelled rows to a field that may have some: the `most` commonest,
/// and all others that tell the class.
void add_categories(Field& field, const Table& table, const Column& target, std::int64_t most) {
  const auto again = read_again(table[field.name], field);
  const auto& column = again ? *again : table[field.name];
  const auto is_in_range = [](const Column& of) {
    return std::ranges::none_of(of.values, [&](double code) {
      return code < 0 || code >= static_cast<double>(of.categories.size());
    });
  };
  TORCH_CHECK_VALUE(is_in_range(column), "the column '", column.name,
                    "' has a value that is not the index of a category");
  const auto stats = category_stats(column.values, column.categories.size(), target.values);
  std::vector<std::pair<std::int64_t, std::size_t>> ranked;
  for (std::size_t code = 0; code < stats.size(); ++code) {
    if (stats[code].rows > 0) ranked.emplace_back(-stats[code].rows, code);
  }
  std::ranges::sort(ranked);
  std::set<std::string_view> chosen;
  for (std::int64_t i = 0; i < std::ssize(ranked); ++i) {
    const auto code = ranked[i].second;
    if (i < most || (stats[code].tells_the_class && &table[field.name] != &target))
      chosen.insert(column.categories[code]);
  }
  CategoryIndex index(field);
  for (const auto name : chosen) {
    if (index.find(name)) continue;
    index.add(name);
    field.categories.emplace_back(name);
  }
  // Earlier rules may list a category in another spelling than this table's commonest.
  std::set<std::string> spellings(field.spellings.begin(), field.spellings.end());
  for (const auto* seen : {&column.spellings, &column.categories}) {
    for (const auto& text : *seen) {
      const auto code = index.find(text);
      if (code && text != field.categories[*code] && !is_ascii(text + field.categories[*code]))
        spellings.insert(text);
    }
  }
  field.spellings.assign(spellings.begin(), spellings.end());
}

/// Returns a column's field, without its categories.
Field bare_field(const Column& column) {
  // A column that was not made by a reader may list two spellings, which its user means to differ.
  CategoryIndex index({});
  const bool lists_two = std::ranges::any_of(
      column.categories, [&](const auto& name) { return index.add(name).has_value(); });
  return {.name = column.name,
          .type = column.type,
          .notation = column.notation,
          .exact = column.exact || lists_two};
}

void add_fields(Model& model, const Table& table, const Column& target) {
  // Of a start's columns, those that no rule uses need not be in this table.
  const auto used = model.used_fields();
  const auto earlier = std::exchange(model.fields, {});
  std::set<std::string_view> names;
  for (const auto& column : table.columns) {
    TORCH_CHECK_VALUE(!column.name.empty() && names.insert(column.name).second,
                      "each column needs a name of its own, unlike '", column.name, "'");
    if (&column != &target) model.fields.push_back(bare_field(column));
  }
  std::vector<std::int64_t> places(earlier.size());
  for (const auto index : used) {
    std::ignore = values_of(earlier[index], table);  // Checks the name and the type.
    const auto field = std::ranges::find(model.fields, earlier[index].name, &Field::name);
    const auto notation = field->type == earlier[index].type ? field->notation : Notation::Usual;
    *field = earlier[index];
    if (notation != Notation::Usual) field->notation = notation;
    places[index] = field - model.fields.begin();
  }
  for (auto& rule : model.rules) {
    for (auto& condition : rule.conditions) condition.field = places[condition.field];
  }
  for (auto& field : model.fields) {
    if (field.type == Type::Category) add_categories(field, table, target, kMostCategories);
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
    const auto found = CategoryIndex(model.target).find(name);
    TORCH_CHECK_VALUE(found || CategoryIndex(target).find(name), "there is no class '", name,
                      "' to weigh.", detail::suggestion(name, classes));
    TORCH_CHECK_VALUE(weight >= 1e-4 && weight <= 1e4, "the weight of '", name,
                      "' must be from 0.0001 to 10000, got ", weight);
    if (found) weights[*found] = weight;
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
  if (!options.start) model.target = bare_field(column);
  add_categories(model.target, table, column, kMostClasses + 1);
  model.target.spellings.clear();  // No export reads the labels.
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
  for (std::int64_t field = 0; field < std::ssize(model.fields); ++field) {
    types.push_back(model.fields[field].type);
    values.push_back(tested_values(model, field, sample));
  }
}

}  // namespace boat::zoo::tables
