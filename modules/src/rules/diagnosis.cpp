#include <boat/modules/diagnosis.h>

#include <algorithm>

#include <boat/modules/rule_text.h>

namespace boat::modules {
namespace {

constexpr std::size_t kMostNames = 5;

std::string list(std::vector<std::string> names) {
  const auto count = names.size();
  names.resize(std::min(count, kMostNames));
  return c10::Join(", ", names) +
         (count > kMostNames ? c10::str(" and ", count - kMostNames, " more") : "");
}

}  // namespace

std::vector<std::string> diagnose_rules(const RuleSet& rules, const BitMatrix& concepts,
                                        std::span<const std::int64_t> labels) {
  const auto classes = std::ssize(rules.classes());
  const auto is_class = [&](auto label) { return label >= 0 && label < classes; };
  TORCH_CHECK_VALUE(std::ssize(labels) == concepts.rows() && std::ranges::all_of(labels, is_class),
                    "boat::modules::diagnose_rules: expected ", concepts.rows(), " labels in [0, ",
                    classes, "), got ", labels.size());
  std::vector<std::string> findings;
  if (labels.empty()) return findings;

  std::vector<std::string> always_true;
  for (const auto& rule : rules.rules()) {
    if (concepts.full_column() == rules.covers(rule, concepts)) {
      always_true.push_back("'" + to_text(rules, rule) + "'");
    }
  }
  if (!always_true.empty()) {
    findings.push_back("An always-true rule keeps its class's other rules from learning: " +
                       list(always_true) + ". Revive rules during training.");
  }

  const auto fired = rules.fires(concepts);
  std::vector<bool> occurs(classes);
  std::vector<bool> found(classes);
  for (std::int64_t row = 0; row < concepts.rows(); ++row) {
    occurs[labels[row]] = true;
    if (fired(row, labels[row])) found[labels[row]] = true;
  }
  std::vector<std::string> dead;
  for (std::int64_t label = 0; label < classes; ++label) {
    if (occurs[label] && !found[label] && label != rules.policy().default_class) {
      dead.push_back(rules.classes()[label]);
    }
  }
  if (!dead.empty()) {
    findings.push_back("Dead rules: none fires for class " + list(dead) +
                       ". Train longer, revive rules during training, or add concepts.");
  }
  return findings;
}

std::vector<std::string> diagnose_concepts(const std::vector<std::string>& names,
                                           const BitMatrix& concepts) {
  TORCH_CHECK_VALUE(std::ssize(names) == concepts.columns(),
                    "boat::modules::diagnose_concepts: expected ", concepts.columns(),
                    " names, got ", names.size());
  std::vector<std::string> constant;
  for (std::int64_t k = 0; k < concepts.columns(); ++k) {
    const auto column = concepts.column(k);
    if (std::ranges::equal(column, concepts.full_column()) ||
        std::ranges::count(column, 0) == std::ssize(column)) {
      constant.push_back(names[k]);
    }
  }
  if (constant.empty() || concepts.rows() < 2) return {};
  return {"A constant concept tells the rules nothing: " + list(constant) +
          ". Batch-normalise the logits, or use fewer concepts."};
}

}  // namespace boat::modules
