#pragma once

#include <vector>

#include "draft.h"

namespace boat::modules::search {

/// Improves whole drafts, by tearing out a few rules and growing others.
class Search {
 public:
  /// @param pool Rules to try beside new ones, such as a Dnf found.
  /// @param limit The most conditions.
  Search(Sample& sample, Rng& rng, std::vector<Rule> pool, double cost, std::int64_t limit,
         bool keeps_policy);

  /// Returns the better of `draft` with the pool as it is, and with only those that pay.
  [[nodiscard]] Draft start(const Draft& draft);

  /// Returns the best draft met, once `work` is spent or no better one comes.
  [[nodiscard]] Draft run(Draft draft, double work, double patience);

  /// Breaks ties between literals toward those that cover more of their class.
  void widen_all(Draft& draft);

  /// What is minimised, in units of conditions.
  [[nodiscard]] double objective(const Draft& draft) const;

 private:
  [[nodiscard]] RuleObjective objective(const Draft& draft, std::int64_t label,
                                        std::int64_t room) const;
  Draft::Held try_adding(Draft& draft, std::int64_t label, const Term* given);
  void polish(Draft& draft, const std::vector<Draft::Held>& rules, std::int64_t limit);
  void trim(Draft& draft);
  std::vector<Draft::Held> remove_random_rules(Draft& draft);
  void change_policy(Draft& draft);
  void step(Draft& draft);
  void set_price(const Draft& draft);
  [[nodiscard]] double length_of_an_error(const Draft& draft, double errors) const;

  Sample* sample_;
  Rng* rng_;
  std::vector<Rule> pool_;
  double rows_;
  double length_of_a_condition_;
  std::int64_t limit_;
  bool keeps_policy_;
  double price_ = 0;
};

}  // namespace boat::modules::search
