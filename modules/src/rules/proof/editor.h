#pragma once

#include <vector>

#include "rules/refine/draft.h"

namespace boat::modules::proof {

inline constexpr double kPriceOfACondition = 0.25;  ///< In errors on rows of the mean weight.

/// Rules under change. The locked ones come first.
struct Candidate {
  std::vector<Rule> rules;
  Policy policy;
};

/// A candidate with a default class, whose errors are quick to count as rules come and go.
class Editor {
 public:
  Editor(Candidate start, const search::Sample& sample)
      : candidate_(std::move(start)), draft_(sample, sample.classes(), candidate_.policy) {
    for (const auto& rule : candidate_.rules)
      held_.push_back(draft_.add(rule.label, rule.conditions));
  }

  [[nodiscard]] const Candidate& candidate() const { return candidate_; }
  [[nodiscard]] std::int64_t count() const { return std::ssize(held_); }
  [[nodiscard]] double errors() const { return draft_.errors(); }
  [[nodiscard]] std::int64_t size() const { return draft_.size(); }
  [[nodiscard]] double loss() const {
    return errors() + kPriceOfACondition * static_cast<double>(size());
  }

  void insert(std::int64_t index, const Rule& rule) {
    candidate_.rules.insert(candidate_.rules.begin() + index, rule);
    held_.insert(held_.begin() + index, draft_.add(rule.label, rule.conditions));
  }

  Rule take(std::int64_t index) {
    auto rule = std::move(candidate_.rules[index]);
    candidate_.rules.erase(candidate_.rules.begin() + index);
    draft_.remove(held_[index]);
    held_.erase(held_.begin() + index);
    return rule;
  }

 private:
  Candidate candidate_;
  search::Draft draft_;
  std::vector<search::Draft::Held> held_;  ///< In the candidate's order.
};

}  // namespace boat::modules::proof
