#include "draft.h"

#include <algorithm>
#include <ranges>

namespace boat::modules::search {

Draft::Draft(const Sample& sample, const std::vector<Rows>& classes, Policy first_policy)
    : policy(std::move(first_policy)),
      sample_(&sample),
      classes_(&classes),
      fired_(classes.size(), Rows(sample.all().size())) {}

Draft::Held Draft::add(std::int64_t label, Term term, bool locked) {
  auto cover = sample_->covered(term);
  const auto rows = kernels::count_both(cover, cover);
  add(std::make_shared<DraftRule>(
      DraftRule{label, std::move(term), std::move(cover), rows, locked}));
  return rules_.back();
}

void Draft::add(const Held& rule) {
  rules_.push_back(rule);
  size_ += sample_->size(rule->term);
  fired_[rule->label] = either(std::move(fired_[rule->label]), rule->cover);
}

void Draft::remove(const Held& rule) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): erasing may destroy the argument.
  const auto gone = rule;
  std::erase(rules_, gone);
  size_ -= sample_->size(gone->term);
  auto& fired = fired_[gone->label];
  std::ranges::fill(fired, 0);
  for (const auto& other : rules_) {
    if (other->label == gone->label) fired = either(std::move(fired), other->cover);
  }
}

Rows Draft::mistakes() const {
  // From the last resort up, each class overrides those after it where it fires.
  auto wrong = without(sample_->all(), classes()[*policy.default_class]);
  std::vector<kernels::Verdict> verdicts;
  verdicts.reserve(policy.preference.size());
  for (const auto label : std::views::reverse(policy.preference))
    verdicts.push_back({fired_[label].data(), classes()[label].data()});
  kernels::overrule(wrong, verdicts);
  return wrong;
}

RuleObjective Draft::objective(std::int64_t label) const {
  auto open = sample_->all();
  for (const auto earlier : policy.preference) {
    open = without(std::move(open), fired_[earlier]);
    if (earlier == label) break;
  }
  const auto wrong = mistakes();
  const auto& members = classes()[label];
  return {.gains = both(both(open, members), wrong),
          .losses = without(without(std::move(open), members), wrong),
          .members = members,
          .price = 0,
          .room = 0};
}

}  // namespace boat::modules::search
