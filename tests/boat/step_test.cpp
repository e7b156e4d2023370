#include <boat/step.h>

#include <cmath>

#include <boat/detail/op.h>
#include <boat/reference.h>
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(Step, backends_and_instruction_sets());

at::Tensor tally(std::int64_t flips, std::int64_t non_finite, std::int64_t non_binary) {
  return at::tensor({flips, non_finite, non_binary});
}

/// Bits and temperatures with their state.
struct Weights {
  Weights(const at::Tensor& bits, const at::Tensor& temperature)
      : bop{.bits = bits.clone(), .momentum = at::zeros_like(bits), .rate = 0.25, .threshold = 0.1},
        adam{.values = temperature.clone(),
             .mean = at::zeros_like(bits),
             .square = at::zeros_like(bits),
             .step = 0,
             .learning_rate = 0.05,
             .lowest = 0,
             .highest = 0.5} {}

  void receive(const at::Tensor& for_bits, const at::Tensor& for_temperature) {
    bop.gradient = for_bits;
    adam.gradient = for_temperature;
    ++adam.step;
  }

  [[nodiscard]] at::Tensor state() const {
    return at::stack({bop.bits, bop.momentum, adam.values, adam.mean, adam.square});
  }

  BopStep bop;
  AdamStep adam;
};

TEST_P(Step, MatchesThePlainFormulas) {
  for (const std::int64_t count : {1, 15, 16, 17, 1000, 300'001}) {
    Weights fused(coin_flips({count}), uniform({count}) / 2);
    Weights plain(fused.bop.bits, fused.adam.values);
    for (int step = 0; step < 5; ++step) {
      // Eighths keep the momentum exact, so that rounding cannot decide a flip.
      fused.receive((normal({count}) * 8).round() / 8, normal({count}));
      plain.receive(fused.bop.gradient, fused.adam.gradient);
      const auto before = plain.bop.bits.clone();
      reference::step(plain.bop);
      reference::step(plain.adam);
      const auto flips = plain.bop.bits.ne(before).sum().item<std::int64_t>();
      EXPECT_TRUE(same(fused_step(fused.bop, fused.adam), tally(flips, 0, 0))) << count;
    }
    EXPECT_TRUE(close(fused.state(), plain.state(), 1e-6)) << count;
  }
}

TEST_P(Step, MatchesThemForSignsToo) {
  for (const std::int64_t count : {1, 17, 1000}) {
    const auto start = 2 * coin_flips({count}) - 1;
    const auto gradient = normal({count});
    const auto make = [&] {
      return BopStep{start.clone(), gradient, at::zeros_like(start), 0.5, 0.1, Coding::PlusMinus};
    };
    const auto fused = make();
    const auto plain = make();
    reference::step(plain);
    EXPECT_TRUE(same(fused_step(fused), tally(plain.bits.ne(start).sum().item<int>(), 0, 0)));
    EXPECT_TRUE(same(fused.bits, plain.bits));
  }
  EXPECT_TRUE(same(fused_step(BopStep{row({0}), row({1}), row({0}), 1, 0, Coding::PlusMinus}),
                   tally(0, 0, 1)));
}

TEST_P(Step, AdamDecaysWeightsAndCountsChangesOfSignInEitherPrecision) {
  for (const auto type : {at::kFloat, at::kDouble}) {
    const auto start = normal({100}).to(type);
    const auto gradient = normal({100}).to(type);
    const auto make = [&] {
      return AdamStep{.values = start.clone(),
                      .gradient = gradient,
                      .mean = at::zeros_like(start),
                      .square = at::zeros_like(start),
                      .learning_rate = 0.5,
                      .weight_decay = 0.1,
                      .count_flips = true};
    };
    const auto fused = make();
    const auto plain = make();
    reference::step(plain);
    const auto flips = (plain.values.gt(0) != start.gt(0)).sum().item<std::int64_t>();
    EXPECT_TRUE(same(fused_step(fused), tally(flips, 0, 0)));
    EXPECT_TRUE(close(fused.values, plain.values, 1e-6));
  }
}

TEST_P(Step, AdamKeepsStepsThatOnlyFloat64CanHold) {
  const auto values = row({1}).to(at::kDouble);
  fused_step(AdamStep{values, row({1}), row({0}), row({0}), 1, /*learning_rate=*/1e-10});
  EXPECT_NEAR(values.item<double>(), 1 - 1e-10, 1e-15);
}

TEST_P(Step, SkipsAndCountsWhatItCannotUse) {
  Weights weights(row({1, 1, 1, 1, 0.5, 1}), row({0.25, 0.25, 0.25, 0.25, 0.25, 0.25}));
  const auto before = weights.state();
  const auto gradient = row({NAN, INFINITY, -INFINITY, 1e30, 1, 1});
  weights.receive(gradient, gradient);
  EXPECT_TRUE(same(fused_step(weights.bop, weights.adam), tally(1, 8, 1)));
  EXPECT_TRUE(same(weights.state().narrow(1, 0, 4), before.narrow(1, 0, 4)));
  EXPECT_TRUE(same(weights.bop.bits, row({1, 1, 1, 1, 0.5, 0})));
}

TEST_P(Step, PairsElementsWhateverTheirStrides) {
  Weights expected(coin_flips({6, 5}), uniform({6, 5}) / 2);
  Weights strided(expected.bop.bits, expected.adam.values);
  const auto wide = at::full({6, 10}, 7.0F, device());
  strided.bop.bits = wide.slice(1, 0, 10, 2).copy_(expected.bop.bits);
  strided.adam.mean = at::zeros({5, 6}, device()).t();
  const auto gradient = normal({5, 6}).t();
  expected.receive(gradient.contiguous(), at::ones({6, 5}, device()));
  strided.receive(gradient, row({1}).expand({6, 5}));
  fused_step(expected.bop, expected.adam);
  fused_step(strided.bop, strided.adam);
  EXPECT_TRUE(same(strided.state(), expected.state()));
  EXPECT_TRUE(wide.slice(1, 1, 10, 2).eq(7).all().item<bool>());
}

TEST_P(Step, DoesNotDependOnThreads) {
  const Weights start(coin_flips({100'003}), uniform({100'003}) / 2);
  const auto gradient = normal({100'003});
  const auto on_threads = [&](int count) {
    const ThreadCount threads(count);
    Weights weights(start.bop.bits, start.adam.values);
    weights.receive(gradient, gradient);
    const auto counts = fused_step(weights.bop, weights.adam);
    return at::cat({weights.state().flatten(), counts});
  };
  EXPECT_TRUE(same(on_threads(3), on_threads(1)));
}

TEST_P(Step, IsReachableAsRegisteredOps) {
  const auto call = [](const char* name, torch::jit::Stack arguments) {
    c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(arguments);
    return arguments.front().toTensor();
  };
  Weights direct(coin_flips({50}), uniform({50}) / 2);
  Weights together(direct.bop.bits, direct.adam.values);
  Weights apart(direct.bop.bits, direct.adam.values);
  const auto first = normal({50});
  const auto second = normal({50});
  direct.receive(first, second);
  const auto expected = fused_step(direct.bop, direct.adam);

  EXPECT_TRUE(same(
      call("boat::boat_step",
           {together.bop.bits, first, together.bop.momentum, 0.25, 0.1, together.adam.values,
            second, together.adam.mean, together.adam.square, 1, 0.05, 0.9, 0.999, 1e-8, false}),
      expected));
  call("boat::bop_step", {apart.bop.bits, first, apart.bop.momentum, 0.25, 0.1, false});
  call("boat::adam_step", {apart.adam.values, second, apart.adam.mean, apart.adam.square, 1, 0.05,
                           0.9, 0.999, 1e-8, 0.0, 0.0, 0.5, false});
  EXPECT_TRUE(same(together.state(), direct.state()));
  EXPECT_TRUE(same(apart.state(), direct.state()));
}

TEST_P(Step, RefusesStateOfAnotherShapeAndTakesEmptyTensors) {
  EXPECT_ERROR("momentum must have shape [2], got [1]",
               fused_step(BopStep{row({0, 1}), row({1, 1}), row({0})}));
  EXPECT_TRUE(same(fused_step(BopStep{row({}), row({}), row({})}), tally(0, 0, 0)));
}

}  // namespace
}  // namespace boat::test
