#include <boat/zoo/tasks/score.h>

#include <algorithm>

namespace boat::zoo {
namespace {

void check_labels(const modules::BitMatrix& concepts, std::span<const std::int64_t> labels) {
  TORCH_CHECK_VALUE(!labels.empty() && std::ssize(labels) == concepts.rows(),
                    "scoring needs some rows and a label for each, got ", concepts.rows(),
                    " rows and ", labels.size(), " labels");
}

}  // namespace

Score score(const modules::RuleSet& rules, const modules::BitMatrix& concepts,
            std::span<const std::int64_t> labels) {
  check_labels(concepts, labels);
  const auto& fallback = rules.policy().default_class;
  const bool silence_is_an_answer =
      rules.classes().size() == 2 && fallback &&
      std::ranges::count(rules.rules(), *fallback, &modules::Rule::label) == 0;
  const auto fired = rules.fires(concepts);
  const auto predicted = rules.predict(concepts);
  Score counts;
  for (std::int64_t row = 0; row < fired.rows(); ++row) {
    std::int64_t firing = 0;
    for (std::int64_t label = 0; label < fired.columns(); ++label) {
      if (fired(row, label)) ++firing;
    }
    const bool decided = firing == 1 || (firing == 0 && silence_is_an_answer);
    const bool correct = predicted[row] == labels[row];
    if (correct) ++counts.accuracy;
    if (decided) ++counts.exactly_one_fires;
    if (decided && correct) ++counts.accuracy_without_fallback;
  }
  const auto rows = static_cast<double>(labels.size());
  return {counts.accuracy / rows, counts.exactly_one_fires / rows,
          counts.accuracy_without_fallback / rows};
}

modules::RuleSet prefer_precise_classes(const modules::RuleSet& rules,
                                        const modules::BitMatrix& concepts,
                                        std::span<const std::int64_t> labels) {
  check_labels(concepts, labels);
  const auto fired = rules.fires(concepts);
  std::vector<double> precision;
  for (std::int64_t label = 0; label < fired.columns(); ++label) {
    double firings = 0;
    double hits = 0;
    for (std::int64_t row = 0; row < fired.rows(); ++row) {
      if (!fired(row, label)) continue;
      ++firings;
      if (labels[row] == label) ++hits;
    }
    precision.push_back(hits / std::max(firings, 1.0));
  }
  auto policy = rules.policy();
  std::ranges::stable_sort(policy.preference, std::greater(),
                           [&](auto label) { return precision[label]; });
  return rules.with_policy(std::move(policy));
}

}  // namespace boat::zoo
