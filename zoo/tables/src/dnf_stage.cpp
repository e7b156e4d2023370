#include "dnf_stage.h"

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include <boat/modules/dnf_loss.h>
#include <boat/modules/revival.h>
#include <boat/modules/rule_logic.h>
#include <boat/optimizer.h>

namespace boat::zoo::tables {
namespace {

using modules::RuleSet;

constexpr std::int64_t kSteps = 1500;
constexpr std::int64_t kBatch = 128;
constexpr std::int64_t kStepsBetweenChecks = 100;
constexpr std::int64_t kRowsForRevival = 512;
constexpr std::int64_t kMostRules = 512;  ///< Of all classes together.

/// Returns the coarse atoms as bytes, [rows, atoms].
at::Tensor coarse_inputs(const Atoms& atoms, const modules::BitMatrix& bits) {
  modules::BitMatrix coarse(bits.rows(), std::ssize(atoms.coarse()));
  for (std::int64_t i = 0; i < coarse.columns(); ++i) {
    std::ranges::copy(bits.column(atoms.coarse()[i]), coarse.column(i).begin());
  }
  return coarse.unpack();
}

std::vector<modules::Rule> rules_of(const modules::DnfImpl& dnf, const Atoms& atoms) {
  auto rules = simplify(dnf.extract_rules()).rules();
  for (auto& rule : rules) {
    for (auto& literal : rule.conditions)
      literal = atoms.allowed({atoms.coarse()[literal.atom], literal.negated});
  }
  return rules;
}

/// Keeps the best rules seen, by their weighted errors and then their size.
class Checkpoints {
 public:
  Checkpoints(const RuleSet& names, const modules::BitMatrix& bits, const TrainingSet& data)
      : bits_(&bits), data_(&data), by_weight_(names.classes().size()), found_{names, {}} {
    std::vector<double> totals(by_weight_.size());
    for (const auto label : data.labels) totals[label] += data.class_weights[label];
    std::iota(by_weight_.begin(), by_weight_.end(), 0);
    std::ranges::stable_sort(by_weight_, {}, [&](auto label) { return totals[label]; });
    offer({});
  }

  /// Tries each of the two heaviest classes as the default.
  void offer(const std::vector<modules::Rule>& rules) {
    for (const auto fallback : std::span(by_weight_).last(2)) {
      auto others = rules;
      std::erase_if(others, [&](const auto& rule) { return rule.label == fallback; });
      const RuleSet candidate(found_.best.atoms(), found_.best.classes(), others,
                              {by_weight_, fallback});
      const auto answers = candidate.predict(*bits_);
      std::pair score{0.0, candidate.conditions()};
      for (std::size_t row = 0; row < answers.size(); ++row) {
        if (answers[row] != data_->labels[row])
          score.first += data_->class_weights[data_->labels[row]];
      }
      if (lowest_ && *lowest_ <= score) continue;
      lowest_ = score;
      found_ = {candidate, rules};
    }
  }

  [[nodiscard]] DnfRules with(const std::vector<modules::Rule>& last) const {
    std::set<modules::Rule> pool(found_.pool.begin(), found_.pool.end());
    pool.insert(last.begin(), last.end());
    return {found_.best, {pool.begin(), pool.end()}};
  }

 private:
  const modules::BitMatrix* bits_;
  const TrainingSet* data_;
  std::vector<std::int64_t> by_weight_;
  DnfRules found_;
  std::optional<std::pair<double, std::int64_t>> lowest_;
};

}  // namespace

DnfRules train_dnf(const RuleSet& names, const Atoms& atoms, const modules::BitMatrix& bits,
                   const TrainingSet& data, std::uint32_t seed) {
  static std::mutex one_borrower;
  const std::scoped_lock lock(one_borrower);
  const c10::InferenceMode not_inference(false);
  auto generator = at::globalContext().defaultGenerator(at::kCPU);
  const auto restore =
      c10::make_scope_exit([&, state = generator.get_state()] { generator.set_state(state); });
  generator.set_current_seed(seed);
  const at::AutoGradMode with_gradients(true);

  const auto classes = std::ssize(names.classes());
  const auto inputs = coarse_inputs(atoms, bits);
  const auto labels = at::tensor(data.labels);
  const auto targets = at::one_hot(labels, classes).to(at::kBool);
  const auto batches = at::tensor(data.class_weights)
                           .take(labels)
                           .multinomial(kSteps * kBatch, /*replacement=*/true)
                           .view({kSteps, kBatch});
  modules::Dnf dnf({.concepts = inputs.size(1),
                    .classes = classes,
                    .rules = std::clamp<std::int64_t>(kMostRules / classes, 4, 32)});
  Optimizer optimizer(*dnf, {.bop = {.rate = 1e-4}});
  const modules::DnfLossOptions loss{.regularization = 1e-4, .sharpness = 1, .ranking = 0};
  Checkpoints checkpoints(names, bits, data);
  for (std::int64_t step = 0; step < kSteps; ++step) {
    const double progress = static_cast<double>(step) / kSteps;
    modules::poll_interrupt();
    const auto rows = batches[step];
    optimizer.zero_grad();
    dnf_loss(*dnf, dnf->weights(), inputs.index_select(0, rows), targets.index_select(0, rows),
             progress, loss)
        .backward();
    optimizer.step();
    if ((step + 1) % kStepsBetweenChecks != 0) continue;
    checkpoints.offer(rules_of(*dnf, atoms));
    if (progress >= loss.regularize_until) continue;
    const auto recent = batches.slice(0, step - kRowsForRevival / kBatch, step).flatten();
    revive(*dnf, optimizer, inputs.index_select(0, recent), targets.index_select(0, recent));
  }
  return checkpoints.with(rules_of(*dnf, atoms));
}

}  // namespace boat::zoo::tables
