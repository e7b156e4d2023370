#pragma once

#include "bans.h"

namespace boat::modules::proof {

/// The rows by which new rules are chosen.
struct WeightedRows {
  const BitMatrix* inputs;
  std::span<const std::int64_t> labels;
  std::span<const double> weights;
};

/// Rewrites rules to obey bans under the policy of the nearest rule, or returns nothing if that
/// would take too many.
///
/// That policy carries a rule's class to every input. So each rule of a class with bans becomes a
/// family: safe terms that together cover all inputs, each joined to the rule's conditions on other
/// atoms. A family's nearest member is then one whose term holds. Where the rule's class is
/// forbidden, the member is for its heir, the most alike class that is allowed.
///
/// @param uses_ties An heir that is preferred to the rule's class need only be as near, so give its
///   member one more condition, to fire less. The result then still needs a proof.
std::optional<std::vector<Rule>> in_families(const RuleSet& rules, Bans& bans,
                                             const WeightedRows& rows, bool uses_ties);

}  // namespace boat::modules::proof
