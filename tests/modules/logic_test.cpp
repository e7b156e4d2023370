#include <boat/modules/logic.h>

#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>

#include <boat/modules/dnf_loss.h>
#include <boat/modules/reference.h>
#include "support/assertions.h"
#include "support/backends.h"
#include "support/waits.h"

namespace boat::test {
namespace {

using modules::conjunction;
using modules::disjunction;

BOAT_TEST_ON(Logic, backends_and_instruction_sets());

using Op = at::Tensor (*)(const at::Tensor&, const at::Tensor&);

/// Returns the output and the gradients of the inputs that can have one.
std::vector<at::Tensor> run(Op op, const at::Tensor& inputs, const at::Tensor& weights,
                            const at::Tensor& gradient) {
  std::vector leaves{weights.detach().requires_grad_()};
  if (inputs.is_floating_point()) leaves.push_back(inputs.detach().requires_grad_());
  const auto output = op(inputs.is_floating_point() ? leaves[1] : inputs, leaves[0]);
  auto results = torch::autograd::grad({output}, leaves, {gradient.to(output.options())});
  results.insert(results.begin(), output);
  return results;
}

/// Compares float32 values and gradients with the plain product in float64.
void expect_matches(Op fused, Op plain, const at::Tensor& inputs, const at::Tensor& weights) {
  const auto gradient = at::randn_like(fused(inputs, weights));
  const auto actual = run(fused, inputs, weights, gradient);
  const auto expected = run(plain, inputs.to(at::kDouble), weights.to(at::kDouble), gradient);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(close(actual[i], expected[i], 2e-5, /*slack=*/1e-9))
        << "result " << i << " for " << inputs.sizes() << " and " << weights.sizes();
  }
}

/// Sets about `share` of the values to exactly 0 or 1.
at::Tensor partly_rounded(const at::Tensor& values, double share) {
  return at::where(at::rand_like(values) < share, values.round(), values);
}

/// Noisy bits with about two set in each rule, as in training.
at::Tensor noisy_weights(std::int64_t width, std::int64_t rules, at::Device device) {
  const auto bits = at::rand({2 * width, rules}, device) * width < 0.9;
  const auto noise =
      at::rand(bits.sizes(), device) * std::min(0.5, 5.0 / static_cast<double>(width));
  return at::where(bits, 1 - noise, noise);
}

// Batch, width and rules: with ragged vectors, and more samples than a kernel takes at once.
constexpr std::array<std::array<std::int64_t, 3>, 6> kShapes{
    {{1, 1, 1}, {7, 3, 5}, {16, 8, 32}, {300, 13, 37}, {9, 200, 20}, {70, 65, 130}}};

TEST_P(Logic, ConjunctionMatchesThePlainProduct) {
  for (const auto [batch, width, rules] : kShapes) {
    const auto soft = uniform({batch, width});
    for (const auto& concepts : {soft, partly_rounded(soft, 0.7), soft.round(), soft > 0.5}) {
      for (const double exact_share : {0.0, 0.5, 1.0}) {
        expect_matches(conjunction, modules::reference::conjunction, concepts,
                       partly_rounded(noisy_weights(width, rules, device()), exact_share));
      }
    }
  }
}

TEST_P(Logic, TheMatrixFormMatchesOnBooleanConcepts) {
  const Op matrix = [](const at::Tensor& concepts, const at::Tensor& weights) {
    return modules::reference::matrix_conjunction(concepts.detach(), weights) + 0 * concepts.sum();
  };
  expect_matches(conjunction, matrix, uniform({70, 13}) > 0.5, noisy_weights(13, 37, device()));
}

// A GPU takes a large layer as a matrix product, and then finds out whether it may.
TEST_P(Logic, ALargeLayerIsExactWhetherOrNotItsConceptsAreBoolean) {
  const auto weights = partly_rounded(noisy_weights(64, 1024, device()), 0.5);
  const auto gradient = normal({256, 1024});
  const auto concepts = coin_flips({256, 64});
  const auto results = [&](bool in_halves) {
    const auto leaf = weights.detach().requires_grad_();
    std::vector<at::Tensor> outputs;
    for (const auto& part : concepts.chunk(in_halves ? 2 : 1))
      outputs.push_back(conjunction(part, leaf));
    const auto output = at::cat(outputs);
    return std::pair(output, torch::autograd::grad({output}, {leaf}, {gradient}).front());
  };
  for (const float last : {1.0F, 0.5F}) {
    concepts[-1][-1].fill_(last);
    const auto expected = results(/*in_halves=*/true);  // Each is too small for a matrix product.
    at::autocast::set_autocast_enabled(device().type(), true);
    at::globalContext().setAllowTF32CuBLAS(true);
    std::optional<Waits> waits(std::in_place);
    const auto actual = results(/*in_halves=*/false);
    waits.reset();
    at::globalContext().setAllowTF32CuBLAS(false);
    at::autocast::set_autocast_enabled(device().type(), false);
    EXPECT_THAT(Waits::calls(), testing::IsEmpty());
    EXPECT_TRUE(close(actual.first, expected.first, 2e-5)) << last;
    EXPECT_TRUE(close(actual.second, expected.second, 2e-5)) << last;
  }
}

TEST_P(Logic, TheLayerAndItsLossMatchThePlainFormulasWithoutWaiting) {
  modules::Dnf dnf({.concepts = 6, .classes = 3, .rules = 5});
  const auto concepts = uniform({9, 6}).requires_grad_();
  const auto targets = coin_flips({9, 3});
  const modules::DnfWeights weights{
      noisy_weights(6, 15, device()).view({12, 3, 5}).requires_grad_(),
      uniform({3, 5}).requires_grad_()};
  const std::vector leaves{concepts, weights.literals, weights.selection};
  for (const double progress : {0.45, 0.9}) {
    const auto firing = modules::reference::conjunction(concepts, weights.literals.flatten(1));
    const auto y = modules::reference::disjunction(firing.view({9, 3, 5}), weights.selection);
    const auto terms = (y - targets).square() + (progress < 0.6 ? 0.5 : 1) * y * (1 - y) -
                       2 * (y + 1e-4).log().log_softmax(1) * targets;
    const auto expected = terms.sum() / 9 + (progress < 0.8 ? 0.1 : 0) * weights.regularizer();
    std::optional<Waits> waits(std::in_place);
    const auto actual =
        dnf_loss(*dnf, weights, concepts, targets, progress, {.regularization = 0.1, .ranking = 2});
    const auto gradients = torch::autograd::grad({3 * actual}, leaves);
    waits.reset();
    EXPECT_THAT(Waits::calls(), testing::IsEmpty());
    EXPECT_TRUE(close(actual, expected, 1e-5));
    const auto wanted = torch::autograd::grad({3 * expected}, leaves);
    for (std::size_t i = 0; i < leaves.size(); ++i)
      EXPECT_TRUE(close(gradients[i], wanted[i], 1e-4));
  }
}

TEST_P(Logic, PackedBitsMatchThePlainTable) {
  const ThreadCount threads(3);
  for (const auto [rows, columns] : {std::array{1, 3}, {65, 16}, {5000, 37}}) {
    const auto table = uniform({rows, columns}) < 0.5;
    const modules::BitMatrix packed(table);
    EXPECT_TRUE(same(packed.unpack(), table));
    for (const auto type : {at::kFloat, at::kChar, at::kDouble, at::kBFloat16}) {
      const auto values = table.to(type);
      EXPECT_EQ(modules::BitMatrix(values), packed);
      values[-1][-1].fill_(-1);
      EXPECT_ERROR("must be 0 or 1, got -1", modules::BitMatrix(values));
    }
    const modules::RuleSet rules(modules::numbered_names("c", columns, 1), {"x"},
                                 {{0, {{0, true}, {1, true}}}, {0, {{1}, {columns - 1}}}});
    const auto is = table.unbind(1);
    const auto expected = (~is[0] & ~is[1]) | (is[1] & is.back());
    EXPECT_EQ(rules.fires(packed), modules::BitMatrix(expected.unsqueeze(1)));
  }
}

TEST_P(Logic, DisjunctionMatchesThePlainProduct) {
  for (const auto [batch, classes, rules] : kShapes) {
    for (const double exact_share : {0.0, 0.5, 1.0}) {
      expect_matches(disjunction, modules::reference::disjunction,
                     partly_rounded(uniform({batch, classes, rules}), exact_share),
                     partly_rounded(uniform({classes, rules}).pow(4), exact_share));
    }
  }
}

TEST_P(Logic, TheOneLiteralThatFailsGetsTheWholeGradient) {
  const auto rule = row({1, 1, 0, 0, 0, 0}).unsqueeze(1);  // c1 and c2
  for (const float unused : {1.0F, 0.5F}) {                // The tables, then the soft kernel.
    const auto results =
        run(conjunction, row({0, 1, unused}).unsqueeze(0), rule, row({1}).view({1, 1}));
    EXPECT_TRUE(close(results[1].flatten(), row({-1, 0, 0, 0, 0, 0}), 1e-5));
    EXPECT_TRUE(close(results[2].flatten(), row({1, 0, 0}), 1e-5));
  }
}

TEST_P(Logic, DoesNotDependOnThreadsOrStrides) {
  const auto concepts = uniform({600, 21});
  const auto weights = noisy_weights(21, 333, device());
  const auto gradient = normal({600, 3});
  const Op layer = [](const at::Tensor& inputs, const at::Tensor& literals) {
    return disjunction(conjunction(inputs, literals).view({-1, 3, 111}),
                       literals[0].view({3, 111}));
  };
  const auto on_threads = [&](int count, const at::Tensor& inputs) {
    const ThreadCount threads(count);
    return run(layer, inputs, weights, gradient);
  };
  for (const auto& inputs : {concepts, concepts > 0.5}) {
    const auto expected = on_threads(1, inputs);
    const auto actual = on_threads(3, inputs.t().contiguous().t());
    for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(same(actual[i], expected[i]));
  }
}

TEST_P(Logic, IgnoresAutocast) {
  const auto concepts = coin_flips({20, 10}) > 0;
  const auto weights = noisy_weights(10, 8, device());
  const auto gradient = normal({20, 8});
  const auto expected = run(conjunction, concepts, weights, gradient);
  at::autocast::set_autocast_enabled(device().type(), true);
  const auto actual = run(conjunction, concepts, weights, gradient);
  at::autocast::set_autocast_enabled(device().type(), false);
  for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(same(actual[i], expected[i]));
}

TEST_P(Logic, TakesAnEmptyBatchAndOtherTypes) {
  const auto weights = noisy_weights(3, 4, device());
  const auto empty = run(conjunction, uniform({0, 3}), weights, uniform({0, 4}));
  EXPECT_TRUE(same(empty[1], at::zeros_like(weights)));
  const auto concepts = uniform({5, 3}).to(at::kDouble);
  const auto wide = run(conjunction, concepts, weights.to(at::kDouble), uniform({5, 4}));
  EXPECT_EQ(wide[0].dtype(), at::kDouble);
  EXPECT_TRUE(close(wide[0], modules::reference::conjunction(concepts, weights), 1e-6));
}

TEST_P(Logic, RefusesBadInputs) {
  EXPECT_ERROR("weights must have shape [6, 4], got [5, 4]",
               conjunction(uniform({2, 3}), uniform({5, 4})));
  EXPECT_ERROR("selection must have shape [3, 4]", disjunction(uniform({2, 3, 4}), uniform({4})));
  EXPECT_ERROR("concepts must be in [0, 1], got -1 to 2",
               conjunction(at::tensor({-1.0, 2.0}).view({1, 2}), at::zeros({4, 1})));
  EXPECT_ERROR("concepts must be in [0, 1]", conjunction(at::full({1, 1}, NAN), at::zeros({2, 1})));
}

}  // namespace
}  // namespace boat::test
