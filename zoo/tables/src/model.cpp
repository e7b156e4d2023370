#include <boat/zoo/tables/model.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <numeric>
#include <set>

#include <boat/zoo/tables/detail/column_reader.h>
#include <boat/zoo/tables/detail/spellings.h>
#include "tested_values.h"

namespace boat::zoo::tables {
namespace {

/// The values of the fields that a model uses; the rest are empty.
std::vector<std::vector<double>> used_values(const Model& model, const Table& table) {
  std::vector<std::vector<double>> values(model.fields.size());
  for (const auto field : model.used_fields()) values[field] = tested_values(model, field, table);
  return values;
}

}  // namespace

bool Condition::holds(double value) const {
  switch (test) {
    case Test::Above:
      return value > values.front();
    case Test::AtLeast:
      return value >= values.front();
    case Test::Below:
      return value < values.front();
    case Test::AtMost:
      return value <= values.front();
    case Test::In:
      return std::ranges::find(values, value) != values.end();
    case Test::NotIn:
      return !std::isnan(value) && std::ranges::find(values, value) == values.end();
    case Test::Missing:
      return std::isnan(value);
    case Test::Present:
      return !std::isnan(value);
  }
  return false;
}

std::vector<double> values_of(const Field& field, const Table& table) {
  const auto& given = table[field.name];
  const auto again = read_again(given, field);
  const auto& column = again ? *again : given;
  auto values = column.values;
  if (field.type != Type::Category) return values;
  const CategoryIndex index(field);
  std::vector<double> codes;
  codes.reserve(column.categories.size());
  for (const auto& name : column.categories)
    codes.push_back(static_cast<double>(index.find(name).value_or(kUnseen)));
  for (auto& value : values) {
    if (std::isnan(value)) continue;
    TORCH_CHECK_VALUE(value >= 0 && value < static_cast<double>(codes.size()), "the column '",
                      field.name, "' has no category of index ", value);
    value = codes[static_cast<std::size_t>(value)];
  }
  return values;
}

std::int64_t Model::conditions() const {
  std::int64_t count = 0;
  for (const auto& rule : rules) {
    for (const auto& condition : rule.conditions) count += condition.size();
  }
  return count;
}

std::vector<std::int64_t> Model::used_fields() const {
  std::set<std::int64_t> used;
  for (const auto& rule : rules) {
    for (const auto& condition : rule.conditions) used.insert(condition.field);
  }
  return {used.begin(), used.end()};
}

std::vector<std::size_t> Model::deciding_order() const {
  std::vector<std::size_t> order(rules.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](auto index) { return std::ranges::find(preference, rules[index].label); });
  return order;
}

std::vector<Decision> Model::decisions() const {
  std::vector<Decision> all(rules.size() + 1, {default_class});
  for (std::size_t index = 0; index < rules.size(); ++index)
    all[index] = {rules[index].label, index};
  return all;
}

std::vector<double> Model::probabilities(const Decision& decision,
                                         std::span<const double> class_weights) const {
  const auto classes = target.categories.size();
  TORCH_CHECK_VALUE(class_weights.empty() || class_weights.size() == classes, "there are ",
                    class_weights.size(), " weights for ", classes, " classes");
  if (classes == 1) return {1};
  const auto [rows, precision, errors] = record_of(decision).value_or(Record());
  const double right = std::round(precision * static_cast<double>(rows));
  std::vector<double> shares(classes);
  if (errors.empty())
    std::ranges::fill(shares,
                      (static_cast<double>(rows) - right) / static_cast<double>(classes - 1));
  for (const auto& [label, count] : errors) shares.at(label) = static_cast<double>(count);
  auto& own = shares.at(decision.label) = right;
  // The weights are scaled so that the rows, and so the one that is added, keep their worth.
  const auto sum = [&] { return std::reduce(shares.begin(), shares.end()); };
  const double unweighted = sum();
  for (std::size_t label = 0; label < class_weights.size(); ++label)
    shares[label] *= class_weights[label];
  const double scale = unweighted > 0 ? unweighted / sum() : 0;
  for (auto& share : shares) share = scale * share + 1 / static_cast<double>(classes);

  // Its small lead grows with its true share, so that such rules keep their order in a ROC curve.
  const double given = std::exchange(own, 0);
  const double rival = std::ranges::max(shares);
  own = given > rival ? given : rival * (1 + 1e-3 * (1 + given / rival));
  const double total = sum();
  for (auto& share : shares) share /= total;
  return shares;
}

std::vector<Decision> Model::predict(const Table& table) const {
  const auto values = used_values(*this, table);
  const auto order = deciding_order();
  std::vector<Decision> answers(table.rows(), {default_class});
  for (std::size_t row = 0; row < answers.size(); ++row) {
    const auto holds = [&](const Condition& each) { return each.holds(values[each.field][row]); };
    const auto first = std::ranges::find_if(
        order, [&](auto index) { return std::ranges::all_of(rules[index].conditions, holds); });
    if (first != order.end()) answers[row] = {rules[*first].label, *first};
  }
  return answers;
}

std::vector<Record> Model::measure(const Table& table) const {
  const auto values = used_values(*this, table);
  const auto labels = values_of(target, table);
  const auto answers = predict(table);
  std::vector<Record> records(rules.size() + 1);
  for (std::size_t row = 0; row < answers.size(); ++row) {
    if (std::isnan(labels[row])) continue;
    const auto [label, decider] = answers[row];
    const auto count = [&](Record& record) {
      ++record.rows;
      if (labels[row] == static_cast<double>(label)) {
        ++record.precision;
      } else if (target.categories.size() > 2 && labels[row] != kUnseen) {
        ++record.errors[static_cast<std::int64_t>(labels[row])];
      }
    };
    if (!decider) count(records.back());
    const auto holds = [&](const Condition& each) { return each.holds(values[each.field][row]); };
    for (auto index = decider.value_or(rules.size()); index < rules.size(); ++index) {
      const auto& rule = rules[index];
      if (rule.label == label && std::ranges::all_of(rule.conditions, holds)) count(records[index]);
    }
  }
  for (auto& [rows, precision, errors] : records) {
    if (rows > 0) precision = std::round(1000 * precision / static_cast<double>(rows)) / 1000;
  }
  return records;
}

Explanation explain(const Model& model, const Table& table, std::int64_t row) {
  TORCH_CHECK_VALUE(row >= 0 && row < table.rows(), "the table has no row of index ", row);
  const auto single = table.select({&row, 1});
  Explanation explanation{model.predict(single).front()};
  if (explanation.decision.rule) return explanation;
  const auto values = used_values(model, single);
  // Among equally near rules, the one that covered most rows says most.
  const auto rank = [&](std::size_t index, const std::vector<Condition>& failed) {
    return std::pair(failed.size(), -model.rules[index].record.value_or(Record()).rows);
  };
  for (std::size_t index = 0; index < model.rules.size(); ++index) {
    if (model.rules[index].label == model.default_class) continue;
    auto failed = model.rules[index].conditions;
    std::erase_if(failed, [&](const auto& each) { return each.holds(values[each.field][0]); });
    if (explanation.nearest &&
        rank(*explanation.nearest, explanation.failed) <= rank(index, failed)) {
      continue;
    }
    explanation.nearest = index;
    explanation.failed = std::move(failed);
  }
  return explanation;
}

}  // namespace boat::zoo::tables
