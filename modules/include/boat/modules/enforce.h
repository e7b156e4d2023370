#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include <boat/modules/rule_set.h>

namespace boat::modules {
/// @addtogroup proofs
/// @{

/// Settings of enforce().
struct EnforceOptions {
  ProofOptions proof = {};  ///< The limit, which is on all the work, and what is given of inputs.
  std::optional<std::int64_t> max_conditions = {};  ///< A hard limit, locked rules included.
  std::vector<double> class_weights = {};           ///< As in RefineOptions.
  std::size_t locked = 0;                ///< So many of the first rules must stay as they are.
  bool keep_policy = false;              ///< Keep the preference and the default class.
  std::vector<std::int64_t> sizes = {};  ///< What each atom counts as; by default one condition.
  /// For each atom that rules may not negate: the atoms of which one holds exactly where it fails.
  std::map<std::int64_t, std::vector<std::int64_t>> opposites = {};
};

/// Returns rules that are proved to obey a formula, as by RuleSet::check(), and that make few
/// errors on some rows. Rules that already obey it are returned as they are.
///
/// It narrows the rules that give a forbidden answer, and adds rules where the policy does. Of
/// several ways to do so it takes the best on the rows; docs/proofs.md lists them. To learn before
/// training whether a formula can be met, pass no rules and no rows.
///
/// @param inputs [rows, atoms]
/// @param labels An index into the classes for each row.
/// @throws c10::ValueError If the formula allows no class on some input, a locked rule breaks it,
///   no rules within the limit on conditions are found, or it has conjunctions.
/// @throws Undecided If the search reaches its limit.
RuleSet enforce(const RuleSet& rules, const Cnf& formula, const BitMatrix& inputs,
                std::span<const std::int64_t> labels, const EnforceOptions& options = {});

/// @}
}  // namespace boat::modules
