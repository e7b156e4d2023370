#pragma once

#include <boat/modules/rule_set.h>

namespace boat::modules {
/// @addtogroup rules
/// @{

/// Returns rules that fire and predict as `rules` do on every input, sorted by class and length.
///
/// Contradictory, duplicate and subsumed rules go. So does a condition whose negation another rule
/// covers: (a and b) or (a and not b and c) becomes (a and b) or (a and c). The result is small,
/// though not always the smallest.
RuleSet simplify(const RuleSet& rules);

/// Returns whether each class fires on exactly the same inputs under both, whatever their names
/// and policies.
/// @throws Undecided If the solver has no answer within `seconds`.
bool equivalent(const RuleSet& a, const RuleSet& b, double seconds = kSearchSeconds);

/// Returns the rules with one more class, `name`, that is like `parent` but for some conditions.
///
/// It gets a copy of each of the parent's rules, in which `changes` are added, or replace what the
/// rule asked of those atoms. Where both fire, the new class wins.
/// @throws c10::ValueError If the name is taken, the parent has no rules, or there are no changes
///   or they contradict each other.
RuleSet derive_class(const RuleSet& rules, std::int64_t parent, const std::string& name,
                     const std::vector<Literal>& changes);

/// @}
}  // namespace boat::modules
