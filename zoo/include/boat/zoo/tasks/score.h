#pragma once

#include <span>

#include <boat/modules/rule_set.h>

namespace boat::zoo {
/// @addtogroup zoo_tasks
/// @{

/// How well rules classify some rows; each is a share of the rows.
struct Score {
  double accuracy = 0;  ///< The share that is right, with the policy breaking ties.
  /// Exactly one class fires. Of two classes, a default without rules fires when the other does
  /// not.
  double exactly_one_fires = 0;
  /// Exactly one class fires and it is the right one: the policy plays no part.
  double accuracy_without_fallback = 0;
};

/// Scores rules on `concepts`, [rows, atoms], against each row's class.
Score score(const modules::RuleSet& rules, const modules::BitMatrix& concepts,
            std::span<const std::int64_t> labels);

/// Returns the rules with their classes preferred in order of precision on these rows.
modules::RuleSet prefer_precise_classes(const modules::RuleSet& rules,
                                        const modules::BitMatrix& concepts,
                                        std::span<const std::int64_t> labels);

/// @}
}  // namespace boat::zoo
