// Weighted MaxSAT by cores: OLL (Morgado et al., 2014), with the delayed relaxation of Berg and
// Järvisalo (2017). A core is a set of wishes that cannot all hold. Each raises a lower bound on
// the cost, each solution lowers an upper one, and the search ends where they meet.

#include "cheapest.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace boat::modules::sat {
namespace {

constexpr int kConflictsInACall = 1000;
constexpr double kTolerance = 1e-9;  ///< For the rounding of the two bounds.

/// Wishes of which some must fail: each failure past the first `paid` costs `weight` more.
struct Core {
  std::vector<Lit> failures;
  std::int64_t paid;
  double weight;
};

/// A wish with the weight that the lower bound does not yet count.
struct OpenWish : Wish {
  /// If it asks that no more of a core fail than are paid for: that core.
  std::optional<Core> limits = {};
};

class CheapestSearch {
 public:
  CheapestSearch(Solver& solver, const std::vector<Wish>& wishes, const std::function<void()>& keep)
      : solver_(&solver), wishes_(&wishes), keep_(&keep) {}

  Outcome run(std::int64_t calls) {
    for (const auto& wish : *wishes_) solver_->prefer(wish.literal);
    if (!solver_->solve()) return Outcome::Impossible;
    for (const auto& wish : *wishes_) {
      if (!solver_->is_settled(wish.literal)) {
        open_.push_back({wish});
      } else if (!solver_->holds(wish.literal)) {
        lower_ += wish.weight;
      }
    }
    take_solution();
    try {
      return improve(calls);
    } catch (const Undecided&) {
      return Outcome::Found;
    }
  }

 private:
  Outcome improve(std::int64_t calls) {
    for (; lower_ < upper_ * (1 - kTolerance); --calls) {
      const auto is_possible =
          calls > 0 ? solver_->try_to_solve(assumptions(), kConflictsInACall) : std::nullopt;
      if (!is_possible) return Outcome::Found;
      if (*is_possible) {
        take_solution();
        if (cores_.empty()) break;
        relax_cores();
      } else if (!take_core()) {
        break;
      }
    }
    return Outcome::Cheapest;
  }

  /// The heaviest come first, so that cores tend to be of heavy wishes.
  std::vector<Lit> assumptions() {
    std::erase_if(open_, [](const Wish& wish) { return wish.weight == 0; });
    std::ranges::stable_sort(open_, std::greater(), &Wish::weight);
    std::vector<Lit> literals(open_.size());
    std::ranges::transform(open_, literals.begin(), &Wish::literal);
    return literals;
  }

  void take_solution() {
    double cost = 0;
    std::vector<Lit> failed;
    for (const auto& [literal, weight] : *wishes_) {
      if (solver_->holds(literal)) continue;
      cost += weight;
      failed.push_back(literal);
    }
    if (cost < upper_) {
      upper_ = cost;
      (*keep_)();
    }
    // A cheaper solution grants one of these. That soon ends the search if solutions are few.
    solver_->require(failed);
  }

  /// Moves the weight that a core's wishes share into the lower bound. Returns false if no wish is
  /// to blame, so that no cheaper solution is left.
  bool take_core() {
    std::vector<OpenWish*> members;
    for (auto& wish : open_) {
      if (solver_->is_to_blame(wish.literal)) members.push_back(&wish);
    }
    if (members.empty()) return false;
    Core core{{}, /*paid=*/1, std::ranges::min(members, {}, &Wish::weight)->weight};
    lower_ += core.weight;
    for (auto* wish : members) {
      wish->weight -= core.weight;
      core.failures.push_back(-wish->literal);
      if (const auto& inner = wish->limits)
        cores_.push_back({inner->failures, inner->paid + 1, core.weight});
    }
    solver_->require(core.failures);
    cores_.push_back(std::move(core));
    return true;
  }

  void relax_cores() {
    for (auto& core : std::exchange(cores_, {})) {
      if (core.paid >= std::ssize(core.failures)) continue;
      const Lit no_more = -solver_->at_least(core.failures, core.paid + 1).back();
      const auto same = std::ranges::find(open_, no_more, &Wish::literal);
      if (same != open_.end() && same->limits && same->limits->failures == core.failures) {
        same->weight += core.weight;
      } else {
        open_.push_back({{no_more, core.weight}, std::move(core)});
      }
    }
  }

  Solver* solver_;
  const std::vector<Wish>* wishes_;
  const std::function<void()>* keep_;
  std::vector<OpenWish> open_;
  std::vector<Core> cores_;  ///< Those whose further failures no open wish counts yet.
  double lower_ = 0;
  double upper_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Outcome find_cheapest(Solver& solver, const std::vector<Wish>& wishes, std::int64_t calls,
                      const std::function<void()>& keep) {
  return CheapestSearch(solver, wishes, keep).run(calls);
}

}  // namespace boat::modules::sat
