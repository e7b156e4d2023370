#pragma once

#include <map>

#include <boat/modules/rule_set.h>
#include <boat/zoo/tables/requirements.h>
#include "condition_index.h"
#include "rule_format.h"

namespace boat::zoo::tables {

/// A model and its requirements in Boolean terms, for the solver.
///
/// Each condition is an atom. So that atoms agree as their conditions do, each column has a list of
/// telling_values(), and further atoms that say "the cell is the kth of these, or a later one".
class Logic {
 public:
  /// The model must outlive it.
  /// @throws c10::ValueError As check() does.
  Logic(const Model& model, const Requirements& requirements);

  [[nodiscard]] modules::RuleSet rules() const;
  [[nodiscard]] const modules::Cnf& formula() const { return formula_; }
  /// Returns what holds of the atoms on every row.
  [[nodiscard]] const modules::Cnf& given() const { return given_; }
  /// Returns the conditions, which are the first atoms.
  [[nodiscard]] const ConditionIndex& tests() const { return tests_; }
  /// Returns, for each condition of a requirement, those of which one holds where it fails.
  [[nodiscard]] const auto& opposites() const { return opposites_; }

  /// Returns the row that an input stands for.
  [[nodiscard]] Table row(const std::vector<bool>& input) const;

 private:
  struct Ladder {
    std::vector<double> values;
    std::int64_t first_atom = 0;  ///< That for the second value, since the first needs none.
  };

  void add_ladder(std::int64_t field, const std::vector<std::int64_t>& atoms);
  void add_requirement(const Requirement& requirement);

  const Model* model_;
  ConditionIndex tests_;
  std::map<std::int64_t, std::vector<std::int64_t>> opposites_;

  std::map<std::int64_t, Ladder> ladders_;  ///< By field.
  modules::Cnf given_;
  modules::Cnf formula_;
};

}  // namespace boat::zoo::tables
