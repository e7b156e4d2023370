#pragma once

#include <optional>
#include <span>
#include <vector>

#include <boat/modules/rule_set.h>

namespace boat::modules {
/// @addtogroup rules
/// @{

/// How refine() may use an atom.
struct AtomUse {
  std::int64_t size = 1;  ///< The conditions that it counts as.
  bool negatable = true;  ///< Whether rules may ask for it to be false.
};

/// Settings of refine().
struct RefineOptions {
  /// Multiplies the errors that a condition must save to be kept. Raise it for shorter rules.
  double cost = 1;
  std::optional<std::int64_t> max_conditions = {};  ///< A hard limit, locked rules included.
  /// What an error on a row of each class weighs. Only their ratios matter; by default all are 1.
  std::vector<double> class_weights = {};
  std::vector<std::size_t> locked = {};  ///< Indices of the starting rules that must stay.
  /// Keep the start's preference and default class. Otherwise the classes that are easiest to
  /// describe come first, and the hardest is the default.
  bool keep_policy = false;
  std::vector<AtomUse> atoms = {};  ///< One for each, or none for the default.
  double effort = 1;                ///< Multiplies the length of the search.
  std::uint32_t seed = 1;           ///< Decides all that is random.
};

/// Improves rules by a local search that counts errors exactly, on packed bits.
///
/// It adds, drops and swaps conditions, and tears out a few rules at a time to grow others. A
/// condition must save a number of errors that grows with those left, so noisy labels get short
/// rules and clean ones exact rules; docs/tables.md has the formula. The result has a default
/// class, and any locked rules first. Rows that are sorted by class go up to twice as fast.
///
/// @param start Such as DnfImpl::extract_rules() gives. It may have no rules.
/// @param inputs [rows, atoms]
/// @param labels An index into the classes for each row.
/// @throws c10::ValueError For a wrong shape, an option out of range, or locked rules that are
///   longer than the limit.
///
/// @snippet table_rules.cpp refine
RuleSet refine(const RuleSet& start, const BitMatrix& inputs, std::span<const std::int64_t> labels,
               const RefineOptions& options = {});

/// @}
}  // namespace boat::modules
