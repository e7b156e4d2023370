#pragma once

#include <boat/modules/rule_set.h>

namespace boat::modules {

/// Returns rules that fire and predict as `rules` do on every input, sorted by class and length.
///
/// Contradictory, duplicate and subsumed rules go. So does a condition whose negation another rule
/// covers: (a and b) or (a and not b and c) becomes (a and b) or (a and c). The result is small,
/// though not always the smallest.
RuleSet simplify(const RuleSet& rules);

/// Returns whether each class fires on exactly the same inputs under both, whatever their names
/// and policies. This is a proof by cases, so its worst time is exponential in the atoms used.
bool equivalent(const RuleSet& a, const RuleSet& b);

}  // namespace boat::modules
