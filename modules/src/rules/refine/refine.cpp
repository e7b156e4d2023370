#include <boat/modules/refine.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "search.h"

namespace boat::modules {
namespace {

using search::Draft;
using search::Rows;
using search::Search;

constexpr const char* kRefine = "boat::modules::refine";
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();
constexpr double kPatience = 60;  ///< Steps without progress, for each rule.

/// The shares of the work that the stages of a search may spend.
struct Shares {
  double alone;     ///< Each class against the rest.
  double in_order;  ///< All classes, for each order that is tried.
  double whole;     ///< All classes, in any order.
};

/// Among many classes, few of the first rules outlast the last stage, so little is spent on them.
Shares shares_for(std::size_t classes) {
  return classes <= 10 ? Shares{0.5, 0.25, 1} : Shares{0.1, 0.03, 0.7};
}

RefineOptions completed(RefineOptions options, const RuleSet& start, const BitMatrix& inputs,
                        std::span<const std::int64_t> labels) {
  const auto atoms = start.atoms().size();
  const auto classes = std::ssize(start.classes());
  TORCH_CHECK_VALUE(inputs.rows() > 0 && inputs.rows() == std::ssize(labels) &&
                        inputs.columns() == std::ssize(start.atoms()),
                    kRefine, ": expected inputs, [rows, ", atoms,
                    "], with at least one row and a label for each, got ", inputs.rows(), " by ",
                    inputs.columns(), " and ", labels.size(), " labels");
  for (const auto label : labels) {
    TORCH_CHECK_VALUE(label >= 0 && label < classes, kRefine, ": labels must be in [0, ", classes,
                      "), got ", label);
  }
  if (options.class_weights.empty()) options.class_weights.assign(classes, 1);
  if (options.atoms.empty()) options.atoms.resize(atoms);
  const auto is_positive = [](double value) { return value >= 1e-9 && value <= 1e9; };
  TORCH_CHECK_VALUE(std::ssize(options.class_weights) == classes &&
                        std::ranges::all_of(options.class_weights, is_positive),
                    kRefine, ": each of the ", classes, " classes needs a weight from 1e-9 to 1e9");
  TORCH_CHECK_VALUE(options.atoms.size() == atoms &&
                        std::ranges::all_of(options.atoms, is_positive, &AtomUse::size),
                    kRefine, ": each of the ", atoms, " atoms needs a size of at least 1");
  TORCH_CHECK_VALUE(is_positive(options.cost) && is_positive(options.effort), kRefine,
                    ": cost and effort must be from 1e-9 to 1e9, got ", options.cost, " and ",
                    options.effort);
  for (const auto index : options.locked) {
    TORCH_CHECK_VALUE(index < start.rules().size(), kRefine, ": there is no rule ", index,
                      " to lock");
  }
  TORCH_CHECK_VALUE(!options.keep_policy || start.policy().default_class, kRefine,
                    ": keep_policy needs a policy with a default class");
  TORCH_CHECK_VALUE(options.max_conditions.value_or(0) >= 0, kRefine,
                    ": max_conditions must be at least 0, got ", *options.max_conditions);
  return options;
}

class Refinement {
 public:
  Refinement(const RuleSet& start, const BitMatrix& inputs, std::span<const std::int64_t> labels,
             RefineOptions options)
      : start_(&start),
        options_(std::move(options)),
        sample_(inputs, labels, options_.class_weights, options_.atoms),
        rng_(options_.seed),
        limit_(std::min(options_.max_conditions.value_or(kNoLimit), kNoLimit)),
        shares_(shares_for(start.classes().size())) {
    // Enough for some thousands of passes over all the bits, within bounds.
    const auto words = static_cast<double>(inputs.words_per_column() * inputs.columns());
    const auto others = static_cast<double>(std::max<std::size_t>(start.classes().size() - 1, 1));
    work_ = options_.effort * std::min(std::max(2e4 * words, 4e9) * others, 6e10);
    for (std::size_t index = 0; index < start.rules().size(); ++index) {
      auto rule = start.rules()[index];
      if (std::ranges::count(options_.locked, index) > 0) {
        locked_.push_back(std::move(rule));
      } else if (!rule.is_contradictory()) {
        std::erase_if(rule.conditions, [&](Literal literal) { return !sample_.allows(literal); });
        pool_.push_back(std::move(rule));
      }
    }
  }

  RuleSet run() {
    const auto classes = std::ssize(sample_.classes());
    auto policy = start_->policy();
    if (!policy.default_class) policy.default_class = policy.preference.back();
    auto draft = with_locked(policy);
    TORCH_CHECK_VALUE(draft.size() <= limit_, kRefine, ": the locked rules have ", draft.size(),
                      " conditions, which is more than the limit of ", limit_);
    if (classes > 1 && !sample_.literals().empty()) {
      Search whole(sample_, rng_, pool_, options_.cost, limit_, options_.keep_policy);
      draft = whole.start(draft);
      if (!options_.keep_policy) {
        auto ordered = start_in_order();
        if (whole.objective(ordered) <= whole.objective(draft)) draft = ordered;
      }
      draft = whole.run(draft, work_ * shares_.whole, kPatience * options_.effort);
      whole.widen_all(draft);
    } else if (!options_.keep_policy) {
      draft.policy.default_class = by_weight().back();
    }
    auto rules = locked_;
    for (const auto& rule : draft.rules()) {
      if (!rule->locked) rules.push_back({rule->label, rule->term});
    }
    std::sort(rules.begin() + std::ssize(locked_), rules.end());
    return {start_->atoms(), start_->classes(), std::move(rules), draft.policy};
  }

 private:
  [[nodiscard]] Draft with_locked(const Policy& policy) const {
    Draft draft(sample_, sample_.classes(), policy);
    for (const auto& rule : locked_) draft.add(rule.label, rule.conditions, /*locked=*/true);
    return draft;
  }

  /// Returns the classes from the lightest, and by name among equals.
  [[nodiscard]] std::vector<std::int64_t> by_weight() const {
    std::vector<std::int64_t> labels(sample_.classes().size());
    std::iota(labels.begin(), labels.end(), 0);
    std::ranges::sort(labels, {}, [&](auto label) {
      return std::pair(sample_.weigh(sample_.classes()[label]), start_->classes()[label]);
    });
    return labels;
  }

  /// Describes each class against the rest, and puts the easiest first. A class need not exclude
  /// those before it, and the hardest needs no rules at all.
  Draft start_in_order() {
    auto labels = by_weight();
    const auto count = static_cast<double>(labels.size());
    std::vector<double> hardness(labels.size());
    std::vector<Rule> found;
    for (const auto label : labels) {
      const auto& members = sample_.classes()[label];
      const std::vector sides{search::without(sample_.all(), members), members};
      std::vector<Rule> own;
      for (const auto& rule : pool_) {
        if (rule.label == label) own.push_back({1, rule.conditions});
      }
      Search alone(sample_, rng_, own, options_.cost, limit_, /*keeps_policy=*/true);
      const auto draft = alone.run(alone.start(Draft(sample_, sides, {{1, 0}, 0})),
                                   work_ * shares_.alone / count, kPatience / 3 * options_.effort);
      // Rules for the commonest class are harder to act on, so they must be clearly better.
      hardness[label] = alone.objective(draft) + (label == labels.back() ? 2 : 0);
      for (const auto& rule : draft.rules()) found.push_back({label, rule->term});
    }
    std::ranges::stable_sort(labels, {}, [&](auto label) { return hardness[label]; });
    const auto in_this_order = [&] {
      auto pool = found;
      std::erase_if(pool, [&](const Rule& rule) { return rule.label == labels.back(); });
      Search search(sample_, rng_, pool, options_.cost, limit_, /*keeps_policy=*/true);
      auto draft = search.start(with_locked({labels, labels.back()}));
      if (labels.size() > 2)
        draft = search.run(draft, work_ * shares_.in_order, kPatience / 3 * options_.effort);
      return std::pair(search.objective(draft), draft);
    };
    const auto first = in_this_order();
    if (labels.size() == 2) return first.second;
    // Without the easier classes in the way, the hardest two may change places.
    std::iter_swap(labels.end() - 2, labels.end() - 1);
    const auto second = in_this_order();
    return (second.first < first.first ? second : first).second;
  }

  const RuleSet* start_;
  RefineOptions options_;
  search::Sample sample_;
  search::Rng rng_;
  std::int64_t limit_;
  Shares shares_;
  double work_;
  std::vector<Rule> locked_;
  std::vector<Rule> pool_;
};

}  // namespace

RuleSet refine(const RuleSet& start, const BitMatrix& inputs, std::span<const std::int64_t> labels,
               const RefineOptions& options) {
  return Refinement(start, inputs, labels, completed(options, start, inputs, labels)).run();
}

}  // namespace boat::modules
