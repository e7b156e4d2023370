#include <boat/zoo/data/generators.h>

#include <ATen/ATen.h>

#include "check_range.h"

namespace boat::zoo {
namespace {

using modules::Rule;
using modules::RuleSet;

constexpr std::int64_t kFewestRows = 10;
constexpr std::int64_t kMostRows = 10'000'000;
constexpr std::int64_t kMostVariables = 100'000;
constexpr std::int64_t kMostCells = 1'000'000'000;
constexpr std::int64_t kMostTerms = 200;

/// Rules for class 1, with class 0 as the default.
RuleSet binary_rules(std::vector<std::string> atoms, std::vector<Rule> rules) {
  return {std::move(atoms), {"0", "1"}, std::move(rules), {.default_class = 0}};
}

RuleSet random_formula(const SyntheticOptions& options) {
  std::vector<Rule> rules(options.terms, Rule{.label = 1});
  for (auto& rule : rules) {
    const auto atoms = at::randperm(options.variables);
    const auto signs = at::randint(2, {options.length}, at::kBool);
    for (std::int64_t i = 0; i < options.length; ++i) {
      rule.conditions.push_back({atoms[i].item<std::int64_t>(), signs[i].item<bool>()});
    }
  }
  return binary_rules(modules::numbered_names("x", options.variables, 1), std::move(rules));
}

Dataset split(const Examples& all, RuleSet truth) {
  const auto training_rows = all.size() * 4 / 5;
  return {.train = all.slice(0, training_rows),
          .test = all.slice(training_rows, all.size()),
          .classes = truth.classes(),
          .truth = std::move(truth)};
}

}  // namespace

Dataset make_synthetic(const SyntheticOptions& options) {
  check_range("variables", options.variables, 1, kMostVariables);
  check_range("terms", options.terms, 1, kMostTerms);
  check_range("length", options.length, 1, options.variables);
  check_range("rows", options.rows, kFewestRows,
              std::min(kMostRows, kMostCells / options.variables));
  check_range("label noise", options.label_noise, 0, 0.5);

  auto truth = random_formula(options);
  const auto inputs = at::randint(2, {options.rows, options.variables}, at::kBool);
  const auto labels = at::tensor(truth.predict(modules::BitMatrix(inputs)));
  auto data = split({inputs, labels}, std::move(truth));
  data.train.labels.bitwise_xor_(at::rand({data.train.size()}) < options.label_noise);
  return data;
}

Dataset make_xor2d(std::int64_t rows) {
  check_range("rows", rows, kFewestRows, kMostRows);
  const auto centres = at::tensor({0.F, 5.F, 5.F, 0.F, 10.F, 5.F, 5.F, 10.F}).view({4, 2});
  const auto clusters = at::randint(4, {rows}, at::kLong);
  const auto points = centres.index_select(0, clusters) + at::randn({rows, 2});
  const std::vector<Rule> exclusive_or{{1, {{0, false}, {1, true}}}, {1, {{0, true}, {1, false}}}};
  return split({points, 1 - clusters.remainder(2)},
               binary_rules({"y > x", "x + y > 10"}, exclusive_or));
}

}  // namespace boat::zoo
