#pragma once

#include <boat/modules/refine.h>
#include "condition_index.h"

namespace boat::zoo::tables {

/// The tests that rules are built from, as the Boolean atoms of a modules::RuleSet.
///
/// A missing value fails both `x <= 5` and `x > 5`. So in a column with missing values each is an
/// atom, and neither may be negated.
class Atoms {
 public:
  /// Finds the tests, and adds those of the model's rules.
  Atoms(const Model& model, const TrainingSet& data);

  [[nodiscard]] const std::vector<modules::AtomUse>& uses() const { return uses_; }
  /// Returns the few of each column that a DNF trains on; the search has them all.
  [[nodiscard]] const std::vector<std::int64_t>& coarse() const { return coarse_; }

  [[nodiscard]] const ConditionIndex& tests() const { return tests_; }

  /// Returns a literal that rules may use in place of this one. They differ on missing values.
  [[nodiscard]] modules::Literal allowed(modules::Literal literal) const;

 private:
  void add(const Condition& test, bool has_gaps, bool is_coarse);
  void add_numbers(const TrainingSet& data, std::int64_t field, std::size_t count, bool has_gaps);
  void add_categories(const Field& field, const TrainingSet& data, std::int64_t index,
                      std::size_t count, bool has_gaps);

  ConditionIndex tests_;
  std::vector<modules::AtomUse> uses_;
  std::vector<std::int64_t> coarse_;
};

}  // namespace boat::zoo::tables
