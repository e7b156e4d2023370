#pragma once

#include <map>

#include <boat/modules/rule_set.h>
#include "training_set.h"

namespace boat::zoo::tables {

/// Returns the test that passes the values which `condition` fails. Unless either is about missing
/// values, those fail both.
Condition opposite(Condition condition);

/// Returns a model's policy. Classes that its preference lacks, as a start's may, come last.
modules::Policy policy_of(const Model& model);

/// Distinct conditions, numbered as the atoms of a modules::RuleSet.
class ConditionIndex {
 public:
  [[nodiscard]] const std::vector<Condition>& all() const { return tests_; }

  /// Returns a condition's number, which is the next one if it is new.
  std::int64_t add(const Condition& test);
  /// Returns the number of a condition that was added.
  [[nodiscard]] std::int64_t at(const Condition& test) const;

  /// Returns the conditions' values, [rows, atoms]. Any atoms past the conditions are false.
  [[nodiscard]] modules::BitMatrix pack(const TrainingSet& data, std::size_t atoms) const;

  [[nodiscard]] modules::Rule encode(const Rule& rule) const;
  [[nodiscard]] Rule decode(const modules::Rule& rule) const;

 private:
  std::vector<Condition> tests_;
  std::map<std::tuple<std::int64_t, Test, std::vector<double>>, std::int64_t> indices_;
};

}  // namespace boat::zoo::tables
