#include <boat/modules/enforce.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bans.h"
#include "families.h"

namespace boat::modules {
namespace proof {
namespace {

constexpr double kPriceOfACondition = 0.25;  ///< In errors on rows of the mean weight.

/// Rules under change. The locked ones come first.
struct Candidate {
  std::vector<Rule> rules;
  Policy policy;
};

class Enforcement {
 public:
  Enforcement(const RuleSet& start, const Cnf& formula, const BitMatrix& inputs,
              std::span<const std::int64_t> labels, const EnforceOptions& options)
      : start_(&start),
        inputs_(&inputs),
        labels_(labels),
        options_(&options),
        bans_(start, formula, options) {
    for (const auto label : labels)
      weights_.push_back(options.class_weights.empty() ? 1 : options.class_weights[label]);
    const double mean =
        std::reduce(weights_.begin(), weights_.end()) / static_cast<double>(weights_.size());
    for (auto& weight : weights_) weight /= mean;
  }

  RuleSet run() {
    const Candidate start{start_->rules(), start_->policy()};
    if (fits(start) && obeys(start)) return *start_;
    if (!start.policy.default_class && options_->locked == 0) offer_families(start);
    for (const auto& each : starts(start)) offer(mended(each));
    // Trimming rules one by one can miss the few that would fit the limit.
    for (std::int64_t label = 0; !best_ && label < classes(); ++label) {
      if (options_->keep_policy && label != start.policy.default_class) continue;
      offer(mended({{start.rules.begin(), start.rules.begin() + locked()},
                    {start.policy.preference, label}}));
    }
    TORCH_CHECK_VALUE(best_, "no rules were found that meet the requirement",
                      options_->max_conditions
                          ? c10::str(" within ", *options_->max_conditions, " conditions")
                          : " under this policy");
    return rule_set(*best_);
  }

 private:
  [[nodiscard]] std::int64_t classes() const { return std::ssize(start_->classes()); }
  [[nodiscard]] std::ptrdiff_t locked() const {
    return static_cast<std::ptrdiff_t>(options_->locked);
  }

  [[nodiscard]] RuleSet rule_set(const Candidate& candidate) const {
    return {start_->atoms(), start_->classes(), candidate.rules, candidate.policy};
  }

  [[nodiscard]] bool obeys(const Candidate& candidate) const {
    return !bans_.check(rule_set(candidate));
  }

  [[nodiscard]] std::int64_t size(const Candidate& candidate) const {
    std::int64_t total = 0;
    for (const auto& rule : candidate.rules) {
      for (const auto literal : rule.conditions)
        total += options_->sizes.empty() ? 1 : options_->sizes[literal.atom];
    }
    return total;
  }

  [[nodiscard]] bool fits(const Candidate& candidate) const {
    return !options_->max_conditions || size(candidate) <= *options_->max_conditions;
  }

  [[nodiscard]] double errors(const Candidate& candidate) const {
    bans_.deadline().check();
    const auto answers = rule_set(candidate).predict(*inputs_);
    double total = 0;
    for (std::size_t row = 0; row < answers.size(); ++row)
      total += answers[row] != labels_[row] ? weights_[row] : 0;
    return total;
  }

  [[nodiscard]] double loss(const Candidate& candidate) const {
    return errors(candidate) + kPriceOfACondition * static_cast<double>(size(candidate));
  }

  /// Keeps a candidate that obeys and fits, if it is the best so far. One that keeps the policy of
  /// the nearest rule pays nothing for its length, since new rows need that policy more than those
  /// that were trained on do.
  void offer(const Candidate& candidate) {
    if (!fits(candidate)) return;
    const auto measure = [&](const Candidate& each) {
      return best_->policy.default_class ? loss(each) : errors(each);
    };
    if (!best_ || measure(candidate) < measure(*best_)) best_ = candidate;
  }

  /// Offers the ways to keep the policy of the nearest rule, from the one whose new rules fire
  /// least.
  void offer_families(const Candidate& start) {
    auto banned_last = start.policy;
    if (!options_->keep_policy) {
      std::ranges::stable_partition(banned_last.preference,
                                    [&](auto label) { return bans_.is_safe({label}); });
    }
    for (const auto& [policy, uses_ties] :
         {std::pair{banned_last, true}, {start.policy, true}, {start.policy, false}}) {
      const auto rules =
          in_families(start_->with_policy(policy), bans_, {inputs_, labels_, weights_}, uses_ties);
      if (rules && obeys({*rules, policy})) offer({*rules, policy});
    }
  }

  /// Returns the rules under each policy with a default class that is worth mending.
  std::vector<Candidate> starts(Candidate start) {
    if (options_->keep_policy) {
      return start.policy.default_class ? std::vector{start} : std::vector<Candidate>();
    }
    const auto best_default = [&](bool must_be_safe) {
      std::optional<std::pair<double, std::int64_t>> best;
      for (std::int64_t label = 0; label < classes(); ++label) {
        if (must_be_safe && !bans_.is_safe({label})) continue;
        const std::pair scored(errors({start.rules, {start.policy.preference, label}}), label);
        best = std::min(scored, best.value_or(scored));
      }
      return best ? std::optional(best->second) : std::nullopt;
    };
    if (!start.policy.default_class) start.policy.default_class = best_default(false);
    const auto fallback = start.policy.default_class.value();
    std::vector all{start};

    // A rule for the default class, if that is preferred to all others, meets a ban at one stroke.
    auto overruled = start;
    std::ranges::stable_partition(overruled.policy.preference,
                                  [&](auto label) { return label == fallback; });
    for (const auto& ban : bans_.all()) {
      if (const Rule rule{fallback, ban.term}; bans_.is_safe(rule)) overruled.rules.push_back(rule);
    }
    if (overruled.rules.size() > start.rules.size()) all.push_back(overruled);

    if (bans_.is_safe({fallback})) return all;
    if (const auto safe = best_default(true))
      all.push_back({start.rules, {start.policy.preference, safe}});
    return all;
  }

  /// Removes counterexamples one by one. That ends: a narrowed rule never meets the same ban again,
  /// and an added one meets none.
  Candidate mended(Candidate candidate) {
    while (true) {
      const auto rules = rule_set(candidate);
      const auto found = bans_.check(rules);
      if (!found) return pruned(std::move(candidate));
      const auto& ban = bans_.all()[found->clause];
      const auto culprit = rules.explain(as_row(found->input), 0).rule;
      if (!culprit) {
        add_best_rule(candidate, ban.term, found->input);
        continue;
      }
      TORCH_CHECK_VALUE(*culprit >= options_->locked,
                        "the requirement cannot be met, since locked rule ", *culprit + 1,
                        " breaks it: ", bans_.describe(found->clause));
      narrow(candidate, *culprit, ban.term);
    }
  }

  /// Replaces a rule by those of its pieces outside `term` that pay.
  void narrow(Candidate& candidate, std::size_t index, const Term& term) {
    auto& rules = candidate.rules;
    const auto pieces = bans_.outside(rules[index], term);
    auto place = static_cast<std::ptrdiff_t>(index);
    rules.erase(rules.begin() + place);
    for (const auto& piece : pieces) {
      auto more = candidate;
      more.rules.insert(more.rules.begin() + place, piece);
      if (errors(more) >= errors(candidate)) continue;
      candidate = std::move(more);
      ++place;
    }
  }

  /// Gives an input, on which no rule fires, to the allowed class that does best within `term`.
  void add_best_rule(Candidate& candidate, const Term& term, const std::vector<bool>& input) {
    std::vector<std::pair<double, Rule>> choices;
    for (std::int64_t label = 0; label < classes(); ++label) {
      const auto rule = bans_.safe_rule(label, term, input);
      if (!rule) continue;
      auto more = candidate;
      more.rules.push_back(*rule);
      choices.emplace_back(loss(more), *rule);
    }
    candidate.rules.push_back(std::ranges::min(choices).second);
  }

  /// Drops the rules that neither the proof nor the rows need, and then the least useful ones down
  /// to the limit.
  [[nodiscard]] Candidate pruned(Candidate candidate) const {
    const auto without = [&](std::ptrdiff_t index) {
      auto fewer = candidate;
      fewer.rules.erase(fewer.rules.begin() + index);
      return fewer;
    };
    double present = loss(candidate);
    for (auto index = std::ssize(candidate.rules) - 1; index >= locked(); --index) {
      auto fewer = without(index);
      if (const double then = loss(fewer); then <= present && obeys(fewer)) {
        candidate = std::move(fewer);
        present = then;
      }
    }
    while (!fits(candidate)) {
      const double before = errors(candidate);
      std::vector<std::pair<double, std::ptrdiff_t>> ranked;  // By the errors for each condition.
      for (auto index = locked(); index < std::ssize(candidate.rules); ++index) {
        const auto fewer = without(index);
        const auto freed = static_cast<double>(size(candidate) - size(fewer));
        if (freed > 0) ranked.emplace_back((errors(fewer) - before) / freed, index);
      }
      std::ranges::sort(ranked);
      const auto spare = std::ranges::find_if(
          ranked, [&](const auto& each) { return obeys(without(each.second)); });
      if (spare == ranked.end()) break;
      candidate = without(spare->second);
    }
    return candidate;
  }

  const RuleSet* start_;
  const BitMatrix* inputs_;
  std::span<const std::int64_t> labels_;
  const EnforceOptions* options_;
  Bans bans_;
  std::vector<double> weights_;  ///< Of each row, with a mean of 1.
  std::optional<Candidate> best_;
};

}  // namespace
}  // namespace proof

RuleSet enforce(const RuleSet& rules, const Cnf& formula, const BitMatrix& inputs,
                std::span<const std::int64_t> labels, const EnforceOptions& options) {
  constexpr const char* kEnforce = "boat::modules::enforce: ";
  const auto atoms = std::ssize(rules.atoms());
  const auto classes = std::ssize(rules.classes());
  const auto is_below = [](auto count) {
    return [count](auto index) { return index >= 0 && index < count; };
  };
  TORCH_CHECK_VALUE(inputs.rows() == std::ssize(labels) && inputs.columns() == atoms &&
                        std::ranges::all_of(labels, is_below(classes)),
                    kEnforce, "expected inputs, [rows, ", atoms,
                    "], and for each row a label below ", classes);
  const auto is_positive = [](double weight) { return weight > 0 && std::isfinite(weight); };
  TORCH_CHECK_VALUE(
      (options.class_weights.empty() || std::ssize(options.class_weights) == classes) &&
          std::ranges::all_of(options.class_weights, is_positive),
      kEnforce, "each of the ", classes, " classes needs a weight above 0");
  TORCH_CHECK_VALUE(options.sizes.empty() || std::ssize(options.sizes) == atoms, kEnforce,
                    "each of the ", atoms, " atoms needs a size");
  TORCH_CHECK_VALUE(options.locked <= rules.rules().size(), kEnforce, "there are not ",
                    options.locked, " rules to lock");
  for (const auto& [atom, opposites] : options.opposites) {
    TORCH_CHECK_VALUE(std::ranges::all_of(opposites, is_below(atoms)), kEnforce,
                      "an opposite of the atom ", atom, " is not an atom");
  }
  return proof::Enforcement(rules, formula, inputs, labels, options).run();
}

}  // namespace boat::modules
