#include "search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/popcount.h"

namespace boat::modules::search {
namespace {

constexpr double kFloor = 1;     ///< Is added to the errors, so that none still has a logarithm.
constexpr double kLarge = 5000;  ///< Past so many rows, a condition must save a share of them.
constexpr double kHeat = 1;      ///< How many conditions' worth a step may lose at first.
constexpr std::size_t kNeighbours = 4;

/// Returns up to `count` unlocked rules, those that share the most rows with `rows` first.
std::vector<Draft::Held> neighbours(const Draft& draft, const Rows& rows, std::size_t count) {
  const auto& rules = draft.rules();
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (rules[i]->locked) continue;
    const auto shared = static_cast<double>(kernels::count_both(rules[i]->cover, rows));
    ranked.emplace_back(-shared / std::sqrt(static_cast<double>(rules[i]->rows) + 1), i);
  }
  const auto first = std::span(ranked).first(std::min(count, ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(first));
  std::vector<Draft::Held> nearest;
  for (const auto& each : first) nearest.push_back(rules[each.second]);
  return nearest;
}

}  // namespace

Search::Search(Sample& sample, Rng& rng, std::vector<Rule> pool, double cost, std::int64_t limit,
               bool keeps_policy)
    : sample_(&sample),
      rng_(&rng),
      pool_(std::move(pool)),
      rows_(sample.weigh(sample.all())),
      length_of_a_condition_(cost * std::log(1 + sample.literals().size()) *
                             std::sqrt(1 + rows_ / kLarge)),
      limit_(limit),
      keeps_policy_(keeps_policy) {}

// As in a code: a condition takes the logarithm of the choice of literals, and E errors among N
// rows of K classes take E (1 + log(K N / E)).
double Search::objective(const Draft& draft) const {
  const double errors = draft.errors() + kFloor;
  return errors * (1 + length_of_an_error(draft, errors)) / length_of_a_condition_ +
         static_cast<double>(draft.size());
}

double Search::length_of_an_error(const Draft& draft, double errors) const {
  return std::log(static_cast<double>(draft.classes().size()) * (rows_ + kFloor) / errors);
}

void Search::set_price(const Draft& draft) {
  price_ = length_of_a_condition_ / length_of_an_error(draft, draft.errors() + kFloor);
}

RuleObjective Search::objective(const Draft& draft, std::int64_t label, std::int64_t room) const {
  auto found = draft.objective(label);
  found.price = price_;
  found.room = room;
  return found;
}

/// Improves the given term, or grows one, and adds it if it pays. It may pass the limit.
Draft::Held Search::try_adding(Draft& draft, std::int64_t label, const Term* given) {
  poll_interrupt();
  const auto of_class = objective(draft, label, limit_);
  if (sample_->weigh(of_class.gains) == 0) return nullptr;
  auto [term, value] =
      improve(*sample_, of_class, given != nullptr ? *given : grow(*sample_, of_class, *rng_));
  return value > 0 ? draft.add(label, std::move(term)) : nullptr;
}

/// Improves each of the rules in turn, or drops it if it does not pay.
void Search::polish(Draft& draft, const std::vector<Draft::Held>& rules, std::int64_t limit) {
  for (const auto& rule : std::vector(rules)) {
    if (rule->locked) continue;
    poll_interrupt();
    draft.remove(rule);
    const auto room = std::max(limit - draft.size(), sample_->size(rule->term));
    auto [term, value] = improve(*sample_, objective(draft, rule->label, room), rule->term);
    if (value <= 0) continue;
    if (term == rule->term) {
      draft.add(rule);
    } else {
      draft.add(rule->label, std::move(term));
    }
  }
}

/// Drops the literals and rules that save the fewest errors for their size, down to the limit.
void Search::trim(Draft& draft) {
  while (draft.size() > limit_) {
    double least = std::numeric_limits<double>::infinity();
    Draft::Held victim;
    std::optional<Term> remainder;
    for (const auto& rule : std::vector(draft.rules())) {
      if (rule->locked || rule->term.empty()) continue;
      poll_interrupt();
      draft.remove(rule);
      const auto of_class = draft.objective(rule->label);
      draft.add(rule);
      const double whole = saving(*sample_, of_class, rule->cover);
      const auto consider = [&](double lost, std::int64_t freed, std::optional<Term> left) {
        if (lost / static_cast<double>(freed) >= least) return;
        least = lost / static_cast<double>(freed);
        victim = rule;
        remainder = std::move(left);
      };
      consider(whole, sample_->size(rule->term), std::nullopt);
      for (const auto literal : rule->term) {
        auto shorter = rule->term;
        std::erase(shorter, literal);
        const double lost = whole - saving(*sample_, of_class, sample_->covered(shorter));
        consider(lost, sample_->size(literal), std::move(shorter));
      }
    }
    draft.remove(victim);
    if (remainder) draft.add(victim->label, *remainder);
  }
}

Draft Search::start(const Draft& draft) {
  auto whole = draft;
  for (const auto& rule : pool_) whole.add(rule.label, rule.conditions);
  set_price(whole);
  auto polished = whole;
  polish(polished, polished.rules(), limit_);

  // One rule that is far too wide hides the worth of all others, so they are also added one by one.
  auto picked = draft;
  set_price(picked);
  std::vector<std::pair<double, const Rule*>> ranked;
  for (const auto& rule : pool_) {
    const auto cover = sample_->covered(rule.conditions);
    ranked.emplace_back(-saving(*sample_, draft.objective(rule.label), cover), &rule);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, const Rule*>::first);
  for (const auto& [value, rule] : ranked) {
    if (try_adding(picked, rule->label, &rule->conditions)) set_price(picked);
  }
  polish(picked, picked.rules(), limit_);
  trim(polished);
  trim(picked);
  auto best = objective(picked) < objective(polished) ? picked : polished;
  return whole.size() <= limit_ && objective(whole) < objective(best) ? whole : best;
}

/// Removes up to three rules that lie together, and returns them.
std::vector<Draft::Held> Search::remove_random_rules(Draft& draft) {
  const auto count = rng_->below(4);
  if (draft.rules().empty() || count == 0) return {};
  const auto first = draft.rules()[rng_->below(draft.rules().size())];
  if (first->locked) return {};
  draft.remove(first);
  std::vector removed{first};
  auto near = neighbours(draft, first->cover, 2 * kNeighbours);
  while (removed.size() < count && !near.empty()) {
    removed.push_back(near[rng_->below(near.size())]);
    std::erase(near, removed.back());
    draft.remove(removed.back());
  }
  return removed;
}

/// Tries another default class, and two neighbours in the other order.
void Search::change_policy(Draft& draft) {
  const auto classes = draft.classes().size();
  const auto place = rng_->below(classes - 1);
  auto swapped = draft.policy;
  std::swap(swapped.preference[place], swapped.preference[place + 1]);
  const auto fallback = static_cast<std::int64_t>(rng_->below(classes));
  for (auto policy : {swapped, Policy{draft.policy.preference, fallback}}) {
    const double before = draft.errors();
    std::swap(draft.policy, policy);
    if (draft.errors() >= before) std::swap(draft.policy, policy);
  }
}

void Search::step(Draft& draft) {
  set_price(draft);
  const auto removed = remove_random_rules(draft);
  Rows changed(sample_->all().size());
  for (const auto& rule : removed) changed = either(std::move(changed), rule->cover);

  for (std::size_t added = 0, failed = 0; added < removed.size() + 2 && failed < 2;) {
    // A mistake among the rows that were removed, or failing that any, names the class to mend.
    const auto mistakes = draft.mistakes();
    auto row = failed == 0 ? rng_->row_of(both(mistakes, changed)) : -1;
    if (row < 0) row = rng_->row_of(mistakes);
    if (row < 0) break;
    const auto has_row = [&](const Rows& rows) { return (rows[row / 64] >> (row % 64) & 1) != 0; };
    auto label = std::ranges::find_if(draft.classes(), has_row) - draft.classes().begin();
    if (draft.classes().size() == 2 && label == draft.policy.preference.back()) label = 1 - label;
    const auto* known =
        !pool_.empty() && rng_->below(8) == 0 ? &pool_[rng_->below(pool_.size())] : nullptr;
    const auto rule = known != nullptr ? try_adding(draft, known->label, &known->conditions)
                                       : try_adding(draft, label, nullptr);
    if (rule) changed = either(std::move(changed), rule->cover);
    ++(rule ? added : failed);
  }
  polish(draft, neighbours(draft, changed, kNeighbours + removed.size()), limit_);
  if (draft.size() > limit_) {
    trim(draft);
    polish(draft, neighbours(draft, changed, kNeighbours), limit_);
  }
  if (!keeps_policy_) change_policy(draft);
}

Draft Search::run(Draft draft, double work, double patience) {
  const double begun = sample_->work();
  auto best = draft;
  double lowest = objective(best);
  double present = lowest;
  for (int idle = 0; idle < patience * static_cast<double>(5 + best.rules().size()); ++idle) {
    const double left = 1 - (sample_->work() - begun) / work;
    if (left <= 0) break;
    poll_interrupt();
    auto next = draft;
    step(next);
    const double value = objective(next);
    if (value > present + kHeat * left * rng_->uniform()) continue;
    draft = std::move(next);
    present = value;
    if (value >= lowest) continue;
    best = draft;
    lowest = value;
    idle = 0;
  }
  draft = best;
  set_price(draft);
  polish(draft, draft.rules(), limit_);
  return objective(draft) <= lowest ? draft : best;
}

void Search::widen_all(Draft& draft) {
  for (const auto& rule : std::vector(draft.rules())) {
    if (rule->locked) continue;
    draft.remove(rule);
    draft.add(rule->label, widen(*sample_, draft.objective(rule->label), rule->term));
  }
}

}  // namespace boat::modules::search
