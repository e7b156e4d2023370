#include <boat/modules/enforce.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bans.h"
#include "editor.h"
#include "families.h"

namespace boat::modules {
namespace proof {
namespace {

/// So many rules are narrowed only when a counterexample blames them. A proof for each of thousands
/// would take too long.
constexpr int kNarrowedSingly = 64;

search::Sample sample_of(const RuleSet& rules, const BitMatrix& inputs,
                         std::span<const std::int64_t> labels, const EnforceOptions& options) {
  auto weights = options.class_weights;
  weights.resize(rules.classes().size(), 1);
  std::vector<AtomUse> atoms(rules.atoms().size());
  for (std::size_t atom = 0; atom < options.sizes.size(); ++atom)
    atoms[atom].size = options.sizes[atom];
  return {inputs, labels, weights, std::move(atoms)};
}

class Enforcement {
 public:
  Enforcement(const RuleSet& start, const Cnf& formula, const BitMatrix& inputs,
              std::span<const std::int64_t> labels, const EnforceOptions& options)
      : start_(&start),
        inputs_(&inputs),
        labels_(labels),
        options_(&options),
        bans_(start, formula, options),
        sample_(sample_of(start, inputs, labels, options)) {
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
    TORCH_INTERNAL_ASSERT(obeys(*best_));  // So the guarantee rests on no short cut.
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
    for (const auto& rule : candidate.rules) total += sample_.size(rule.conditions);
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
  Candidate mended(Candidate start) {
    Editor editor(std::move(start), sample_);
    for (int narrowed = 0;;) {
      const auto rules = rule_set(editor.candidate());
      const auto found = bans_.check(rules);
      if (!found) break;
      const auto& ban = bans_.all()[found->clause];
      const auto culprit = rules.explain(as_row(found->input), 0).rule;
      if (!culprit) {
        add_best_rule(editor, ban.term, found->input);
        continue;
      }
      TORCH_CHECK_VALUE(*culprit >= options_->locked,
                        "the requirement cannot be met while locked rule ", *culprit + 1,
                        " breaks it: ", bans_.describe(found->clause),
                        ". Narrow or unlock that rule.");
      narrow(editor, static_cast<std::int64_t>(*culprit), ban.term);
      if (++narrowed < kNarrowedSingly) continue;
      for (auto index = editor.count() - 1; index >= locked(); --index) {
        if (bans_.breaks(editor.candidate().rules[index], ban)) narrow(editor, index, ban.term);
      }
    }
    prune(editor);
    trim(editor);
    return editor.candidate();
  }

  /// Replaces a rule by those of its pieces outside `term` that pay.
  void narrow(Editor& editor, std::int64_t index, const Term& term) {
    bans_.deadline().check();
    for (const auto& piece : bans_.outside(editor.take(index), term)) {
      const double before = editor.errors();
      editor.insert(index, piece);
      if (editor.errors() < before) {
        ++index;
      } else {
        editor.take(index);
      }
    }
  }

  /// Gives an input, on which no rule fires, to the allowed class that does best within `term`.
  void add_best_rule(Editor& editor, const Term& term, const std::vector<bool>& input) {
    const auto end = editor.count();
    std::vector<std::pair<double, Rule>> choices;
    for (std::int64_t label = 0; label < classes(); ++label) {
      const auto rule = bans_.safe_rule(label, term, input);
      if (!rule) continue;
      editor.insert(end, *rule);
      choices.emplace_back(editor.loss(), *rule);
      editor.take(end);
    }
    editor.insert(end, std::ranges::min(choices).second);
  }

  /// Returns whether rules that obeyed still do, now that one is gone. They are sure to if no other
  /// class is forbidden where it fired.
  [[nodiscard]] bool obeys_without(const Editor& editor, const Rule& gone) {
    for (std::int64_t label = 0; label < classes(); ++label) {
      if (label != gone.label && !bans_.is_safe({label, gone.conditions}))
        return obeys(editor.candidate());
    }
    return true;
  }

  /// Drops the new rules, and those for the default class, that neither the proof nor the rows
  /// need.
  void prune(Editor& editor) {
    const std::set given(start_->rules().begin(), start_->rules().end());
    const auto& [rules, policy] = editor.candidate();
    for (auto index = editor.count() - 1; index >= locked(); --index) {
      if (rules[index].label != policy.default_class && given.contains(rules[index])) continue;
      bans_.deadline().check();
      const double before = editor.errors();
      const auto rule = editor.take(index);
      if (editor.errors() > before || !obeys_without(editor, rule)) editor.insert(index, rule);
    }
  }

  /// Drops the least useful rules that the proof does not need, down to the limit.
  void trim(Editor& editor) {
    while (!fits(editor.candidate())) {
      const double before = editor.errors();
      std::vector<std::pair<double, std::int64_t>> ranked;  // By the errors for each condition.
      for (auto index = locked(); index < editor.count(); ++index) {
        bans_.deadline().check();
        const auto rule = editor.take(index);
        const auto freed = static_cast<double>(sample_.size(rule.conditions));
        if (freed > 0) ranked.emplace_back((editor.errors() - before) / freed, index);
        editor.insert(index, rule);
      }
      std::ranges::sort(ranked);
      const auto count = editor.count();
      for (const auto& [price, index] : ranked) {
        const auto rule = editor.take(index);
        if (obeys_without(editor, rule)) break;
        editor.insert(index, rule);
      }
      if (editor.count() == count) return;
    }
  }

  const RuleSet* start_;
  const BitMatrix* inputs_;
  std::span<const std::int64_t> labels_;
  const EnforceOptions* options_;
  Bans bans_;
  search::Sample sample_;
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
