#include "condition_index.h"

#include <array>

namespace boat::zoo::tables {
namespace {

auto key_of(const Condition& test) { return std::tuple(test.field, test.test, test.values); }

}  // namespace

Condition opposite(Condition condition) {
  constexpr std::array kOpposites{Test::AtMost, Test::Below, Test::AtLeast, Test::Above,
                                  Test::NotIn,  Test::In,    Test::Present, Test::Missing};
  condition.test = kOpposites.at(static_cast<int>(condition.test));
  return condition;
}

modules::Policy policy_of(const Model& model) {
  auto order = model.preference;
  for (auto label = std::ssize(order); label < std::ssize(model.target.categories); ++label) {
    order.push_back(label);
  }
  return {order, model.default_class};
}

std::int64_t ConditionIndex::add(const Condition& test) {
  const auto [place, is_new] = indices_.emplace(key_of(test), tests_.size());
  if (is_new) tests_.push_back(test);
  return place->second;
}

std::int64_t ConditionIndex::at(const Condition& test) const { return indices_.at(key_of(test)); }

modules::BitMatrix ConditionIndex::pack(const TrainingSet& data, std::size_t atoms) const {
  modules::BitMatrix bits(data.rows(), static_cast<std::int64_t>(atoms));
  for (std::int64_t atom = 0; atom < std::ssize(tests_); ++atom) {
    const auto& test = tests_[atom];
    const auto& values = data.values[test.field];
    const auto column = bits.column(atom);
    for (std::size_t row = 0; row < values.size(); ++row) {
      column[row / 64] |= static_cast<modules::BitMatrix::Word>(test.holds(values[row]))
                          << (row % 64);
    }
  }
  return bits;
}

modules::Rule ConditionIndex::encode(const Rule& rule) const {
  modules::Rule encoded{rule.label};
  for (const auto& test : rule.conditions) encoded.conditions.push_back({at(test)});
  return encoded;
}

Rule ConditionIndex::decode(const modules::Rule& rule) const {
  Rule decoded{rule.label};
  for (const auto [atom, negated] : rule.conditions) {
    decoded.conditions.push_back(negated ? opposite(tests_[atom]) : tests_[atom]);
  }
  return decoded;
}

}  // namespace boat::zoo::tables
