#include <boat/zoo/data/generators.h>

#include <ATen/ATen.h>

#include <boat/zoo/detail/check_range.h>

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

std::vector<Rule> exclusive_or() {
  return {{1, {{0, false}, {1, true}}}, {1, {{0, true}, {1, false}}}};
}

Examples draw_pairs(const Examples& digits, const at::Tensor& is_odd, std::int64_t pairs) {
  std::vector<at::Tensor> passes;
  for (std::int64_t drawn = 0; drawn < 2 * pairs; drawn += digits.size()) {
    passes.push_back(at::randperm(digits.size()));
  }
  const auto chosen = digits.select(at::cat(passes).slice(0, 0, 2 * pairs));
  const auto parities = is_odd.take(chosen.labels).view({pairs, 2});
  return {.inputs = chosen.inputs.unflatten(0, {pairs, 2}).flatten(1, 2),
          .labels = parities.sum(1).remainder(2),
          .concepts = parities};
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
  return split({points, 1 - clusters.remainder(2)},
               binary_rules({"y > x", "x + y > 10"}, exclusive_or()));
}

Dataset make_sums_to_odd(const Dataset& digits, std::int64_t pairs) {
  check_range("pairs", pairs, kFewestRows, kMostCells / (2 * digits.train.inputs[0].numel()));
  std::vector<std::int64_t> values;
  values.reserve(digits.classes.size());
  for (const auto& name : digits.classes) values.push_back(std::stoll(name));
  const auto is_odd = at::tensor(values).remainder(2).to(at::kBool);
  RuleSet truth({"c1", "c2"}, {"even", "odd"}, exclusive_or(), {.default_class = 0});
  return {.train = draw_pairs(digits.train, is_odd, pairs),
          .test = draw_pairs(digits.test, is_odd, pairs),
          .classes = truth.classes(),
          .truth = std::move(truth)};
}

}  // namespace boat::zoo
