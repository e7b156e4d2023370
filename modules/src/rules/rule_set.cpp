#include <boat/modules/rule_set.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <string_view>
#include <unordered_set>

#include "kernels/packed_bits.h"

namespace boat::modules {
namespace {

constexpr const char* kRuleSet = "boat::modules::RuleSet";

void check_names(const char* kind, const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> seen;
  for (const auto& name : names) {
    TORCH_CHECK_VALUE(!name.empty(), kRuleSet, ": ", kind, " names cannot be empty");
    TORCH_CHECK_VALUE(seen.insert(name).second, kRuleSet, ": the ", kind, " '", name,
                      "' is named twice");
  }
}

void check_index(const char* kind, std::int64_t index, const std::vector<std::string>& names) {
  TORCH_CHECK_VALUE(index >= 0 && index < std::ssize(names), kRuleSet, ": ", kind,
                    " must be in [0, ", names.size(), "), got ", index);
}

/// Sets the rows of a packed column on which the rule fires.
void fire(const Rule& rule, const BitMatrix& inputs, std::span<BitMatrix::Word> fired) {
  std::vector<kernels::Condition> conditions;
  conditions.reserve(rule.conditions.size());
  for (const auto [atom, negated] : rule.conditions) {
    conditions.push_back({inputs.column(atom).data(), negated ? ~BitMatrix::Word{0} : 0});
  }
  kernels::fire(conditions, fired);
  if (const auto last = inputs.rows() % BitMatrix::kWordBits; last != 0) {
    fired.back() &= (BitMatrix::Word{1} << last) - 1;
  }
}

}  // namespace

bool Rule::is_contradictory() const {
  return std::ranges::adjacent_find(conditions, {}, &Literal::atom) != conditions.end();
}

RuleSet::RuleSet(std::vector<std::string> atoms, std::vector<std::string> classes,
                 std::vector<Rule> rules, Policy policy)
    : atoms_(std::move(atoms)),
      classes_(std::move(classes)),
      rules_(std::move(rules)),
      policy_(std::move(policy)) {
  TORCH_CHECK_VALUE(!classes_.empty(), kRuleSet, ": there must be at least one class");
  check_names("atom", atoms_);
  check_names("class", classes_);
  for (auto& [label, conditions] : rules_) {
    check_index("a rule's class", label, classes_);
    for (const auto& literal : conditions) check_index("a condition's atom", literal.atom, atoms_);
    std::ranges::sort(conditions);
    conditions.erase(std::ranges::unique(conditions).begin(), conditions.end());
  }

  std::vector<std::int64_t> labels(classes_.size());
  std::iota(labels.begin(), labels.end(), 0);
  if (policy_.preference.empty()) {
    policy_.preference = labels;
    std::ranges::sort(policy_.preference, {}, [&](auto label) { return classes_[label]; });
  }
  auto listed = policy_.preference;
  std::ranges::sort(listed);
  TORCH_CHECK_VALUE(listed == labels, kRuleSet, ": the preference must list each of the ",
                    labels.size(), " classes once");
  if (policy_.default_class) check_index("the default class", *policy_.default_class, classes_);
}

std::int64_t RuleSet::conditions() const {
  std::int64_t count = 0;
  for (const auto& rule : rules_) count += std::ssize(rule.conditions);
  return count;
}

void RuleSet::check_columns(const BitMatrix& inputs) const {
  TORCH_CHECK_VALUE(inputs.columns() == std::ssize(atoms_), kRuleSet, ": expected ", atoms_.size(),
                    " columns, one for each atom, got ", inputs.columns());
}

std::vector<BitMatrix::Word> RuleSet::covers(const Rule& rule, const BitMatrix& inputs) const {
  check_columns(inputs);
  for (const auto& literal : rule.conditions)
    check_index("a condition's atom", literal.atom, atoms_);
  std::vector<BitMatrix::Word> holds(inputs.words_per_column());
  fire(rule, inputs, holds);
  return holds;
}

BitMatrix RuleSet::fires(const BitMatrix& inputs) const {
  check_columns(inputs);
  BitMatrix fired(inputs.rows(), std::ssize(classes_));
  for (const auto& rule : rules_) fire(rule, inputs, fired.column(rule.label));
  return fired;
}

std::vector<std::int64_t> RuleSet::predict(const BitMatrix& inputs) const {
  const auto fired = fires(inputs);
  std::vector<std::int64_t> labels(inputs.rows(), policy_.default_class.value_or(0));
  auto open = inputs.full_column();
  for (std::int64_t word = 0; word < std::ssize(open); ++word) {
    const auto label_rows = [&](BitMatrix::Word rows, const auto& label_of) {
      for (; rows != 0; rows &= rows - 1) {
        const auto row = word * BitMatrix::kWordBits + std::countr_zero(rows);
        labels[row] = label_of(row);
      }
    };
    for (const auto label : policy_.preference) {
      label_rows(open[word] & fired.column(label)[word], [&](auto) { return label; });
      open[word] &= ~fired.column(label)[word];
    }
    if (policy_.default_class) continue;
    label_rows(open[word], [&](auto row) { return explain(inputs, row).label; });
  }
  return labels;
}

// A class's distance is the Hamming distance to the inputs on which it fires, so it does not depend
// on how the rules are written, and simplifying them changes no prediction.
Explanation RuleSet::explain(const BitMatrix& inputs, std::int64_t row) const {
  check_columns(inputs);
  TORCH_CHECK_VALUE(row >= 0 && row < inputs.rows(), kRuleSet, ": row must be in [0, ",
                    inputs.rows(), "), got ", row);
  const auto fails = [&](const Literal& literal) {
    return inputs(row, literal.atom) == literal.negated;
  };
  std::vector distances(classes_.size(), std::numeric_limits<std::ptrdiff_t>::max());
  std::vector<std::optional<std::size_t>> nearest(classes_.size());
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    const auto& rule = rules_[i];
    const auto distance = std::ranges::count_if(rule.conditions, fails);
    if (distance >= distances[rule.label] || rule.is_contradictory()) continue;
    distances[rule.label] = distance;
    nearest[rule.label] = i;
  }
  const auto label =
      std::ranges::min(policy_.preference, {}, [&](auto each) { return distances[each]; });
  if (distances[label] > 0 && policy_.default_class) return {*policy_.default_class};
  Explanation explanation{label, nearest[label]};
  if (explanation.rule) {
    std::ranges::copy_if(rules_[*explanation.rule].conditions,
                         std::back_inserter(explanation.failed), fails);
  }
  return explanation;
}

RuleSet RuleSet::with_policy(Policy policy) const {
  return {atoms_, classes_, rules_, std::move(policy)};
}

std::vector<std::string> numbered_names(const std::string& prefix, std::int64_t count,
                                        std::int64_t first) {
  std::vector<std::string> names;
  for (auto number = first; number < first + count; ++number) {
    names.push_back(prefix + std::to_string(number));
  }
  return names;
}

}  // namespace boat::modules
