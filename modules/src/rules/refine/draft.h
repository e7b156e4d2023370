#pragma once

#include <memory>
#include <vector>

#include "terms.h"

namespace boat::modules::search {

struct DraftRule {
  std::int64_t label;
  Term term;
  Rows cover;
  std::int64_t rows;  ///< Those that it covers.
  bool locked = false;
};

/// A rule set under a search: cheap to copy, and with each rule's rows at hand.
class Draft {
 public:
  using Held = std::shared_ptr<const DraftRule>;

  /// `sample` and `classes`, the rows of each label, must outlive it. The policy has a default.
  Draft(const Sample& sample, const std::vector<Rows>& classes, Policy first_policy);

  Held add(std::int64_t label, Term term, bool locked = false);
  void add(const Held& rule);
  void remove(const Held& rule);

  [[nodiscard]] const std::vector<Held>& rules() const { return rules_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const std::vector<Rows>& classes() const { return *classes_; }

  /// Returns the rows that it gets wrong.
  [[nodiscard]] Rows mistakes() const;
  [[nodiscard]] double errors() const { return sample_->weigh(mistakes()); }

  /// Returns what a further rule for this class could change. The price and room are left at 0.
  [[nodiscard]] RuleObjective objective(std::int64_t label) const;

  Policy policy;

 private:
  const Sample* sample_;
  const std::vector<Rows>* classes_;
  std::vector<Held> rules_;
  std::vector<Rows> fired_;  ///< For each class.
  std::int64_t size_ = 0;
};

}  // namespace boat::modules::search
