// Bits with an exact number of ones.

#include <boat/budget.h>

#include <torch/serialize.h>

#include <filesystem>
#include <sstream>

#include <boat/bop.h>
#include <boat/optimizer.h>
#include <boat/packed.h>
#include <boat/reference.h>
#include "support/assertions.h"
#include "support/backends.h"
#include "support/graph.h"
#include "support/waits.h"

namespace boat::test {
namespace {

BOAT_TEST_ON(BudgetKernel, backends_and_instruction_sets());
BOAT_TEST_ON(Budgets, backends());

at::Tensor ones_in_groups(const at::Tensor& bits, std::int64_t size) {
  return bits.gt(0).reshape({-1, size}).sum(1);
}

/// Returns random bits with so many ones in every `size`.
at::Tensor within_budget(at::IntArrayRef shape, std::int64_t ones, std::int64_t size) {
  return (at::rand(shape).view({-1, size}).argsort(std::int64_t{1}) < ones).view(shape);
}

TEST_P(BudgetKernel, TheLeastFirmGiveWayAndSetThePrice) {
  const BudgetStep step{
      row({1, 1, 1, 1, 0, 0}), row({9, 5, 5, 2, 7, 253}).to(at::kByte), {.ones = 2}};
  EXPECT_TRUE(same(fused_step(step), at::tensor({2, 0, 0})));
  EXPECT_TRUE(same(step.bits, row({1, 0, 1, 0, 0, 0})));
  EXPECT_TRUE(same(step.firmness, row({4, 16, 0, 16, 12, 255}).to(at::kByte)));
}

TEST_P(BudgetKernel, MatchesASortForEveryGroupSizeAndType) {
  const ThreadCount threads(2);
  for (const auto [rows, size] : {std::array<std::int64_t, 2>{1, 1},
                                  {50, 2},
                                  {99, 3},
                                  {9001, 4},
                                  {33, 16},
                                  {9, 32},
                                  {21, 33},
                                  {5, 64},
                                  {70, 515},
                                  {1, 70'001}}) {
    for (const auto type : {at::kFloat, at::kBFloat16, at::kHalf, at::kDouble}) {
      const auto coding = type == at::kHalf ? Coding::PlusMinus : Coding::ZeroOne;
      const auto ones = at::randint(size + 1, {}).item<std::int64_t>();
      const auto start = within_budget({rows, size}, ones, size).to(device());
      const auto frozen = uniform({rows, size}) < (type == at::kFloat ? 0 : 0.3);
      const auto moved = (uniform({rows, size}) < uniform({rows, 1})) & ~frozen;
      // With few levels there are many ties, and the top ones test the end of the search.
      const auto firmness = type == at::kBFloat16
                                ? 255 - at::randint(3, {rows, size})
                                : at::randint(type == at::kFloat ? 256 : 4, {rows, size});
      const auto make = [&] {
        return BudgetStep{at::where(start != moved, 1.0, low_value(coding)).to(type),
                          firmness.to(device(), at::kByte),
                          {.ones = ones, .per = Budget::kRow},
                          type == at::kFloat ? at::Tensor() : frozen,
                          coding};
      };
      const auto fused = make();
      const auto plain = make();
      const auto flips = fused_step(fused)[0];
      reference::step(plain);
      SCOPED_TRACE(c10::str(rows, " groups of ", size, " in ", type));
      ASSERT_TRUE(fused.bits.equal(plain.bits));
      ASSERT_TRUE(fused.firmness.equal(plain.firmness));
      EXPECT_TRUE(ones_in_groups(fused.bits, size).eq(ones).all().item<bool>());
      EXPECT_TRUE(same(flips, fused.bits.ne(make().bits).sum()));
    }
  }
}

class FlipOpposed final : public FlipRule {
  [[nodiscard]] StateDict make_state(const at::Tensor& /*bits*/) const override { return {}; }
  at::Tensor step(FlipStep& step) override { return step.signs() * step.gradient() > 0; }
};

// Every bit lowers the loss by being set, so only their order can decide.
TEST_P(Budgets, EveryRuleEndsOnTheBestBitsAndMeetsTheBudgetAtEachStep) {
  for (const auto& [budget, size] : {std::pair{Budget{.ones = 10}, 96},
                                     {Budget{.ones = 5, .per = Budget::kRow}, 48},
                                     {Budget{.ones = 2, .per = 4}, 4}}) {
    for (const std::string rule : {"default", "bop", "own"}) {
      BinaryParameter mask(within_budget({2, 4, 3, 4}, budget.ones, size), budget, kNoNoise);
      mask->to(device());
      mask->weight.set_data(mask->weight.detach().to(at::MemoryFormat::ChannelsLast));
      const auto ranks = at::rand({96 / size, size}).argsort(std::int64_t{1}).to(device());
      const auto worth = (1 + ranks.view({2, 4, 3, 4})).to(at::kFloat);
      Optimizer optimizer(*mask, {.bop = rule == "bop" ? BopOptions{.rate = 0.1} : BopOptions{}});
      if (rule == "own") optimizer.set_flip_rule(std::make_shared<FlipOpposed>());
      for (int step = 0; step < (rule == "default" ? 600 : 20); ++step) {
        mask->weight.mutable_grad() = -worth;
        optimizer.step();
        ASSERT_TRUE(ones_in_groups(mask->weight, size).eq(budget.ones).all().item<bool>());
      }
      const auto best = at::where(ranks >= size - budget.ones, ranks + 1, 0).sum().item<double>();
      EXPECT_GT((worth * mask->bits()).sum().item<double>(), 0.95 * best) << rule << ", " << size;
    }
  }
}

TEST_P(Budgets, FrozenBitsCountAndStay) {
  BinaryParameter mask(row({1, 1, 1, 0, 0, 0}), Budget{.ones = 3}, kNoNoise);
  Optimizer optimizer(*mask);
  optimizer.freeze(mask->weight, row({1, 0, 0, 1, 0, 0}) > 0);
  for (int step = 0; step < 50; ++step) {
    mask->weight.mutable_grad() = row({9, 1, 1, -9, -1, -1});
    optimizer.step();
  }
  EXPECT_TRUE(same(mask->weight, row({1, 0, 0, 0, 1, 1})));
}

TEST_P(Budgets, AResumedRunEndsAlikeAndNoStepWaits) {
  const auto start = within_budget({4, 100}, 40, 400).to(device());
  const auto gradients = normal({40, 4, 100}).unbind();
  const auto train = [&](BinaryParameter& mask, Optimizer& optimizer, int begin, int end) {
    const Waits waits;
    for (int step = begin; step < end; ++step) {
      mask->weight.mutable_grad() = gradients[step];
      optimizer.step();
    }
    EXPECT_THAT(Waits::calls(), testing::IsEmpty());
  };
  BinaryParameter whole(start, Budget{.ones = 40}, kNoNoise);
  BinaryParameter resumed(start, Budget{.ones = 40}, kNoNoise);
  Optimizer first(*whole);
  Optimizer second(*resumed);
  train(whole, first, 0, 20);
  load_state_dict(*resumed, state_dict(*whole));
  second.load_state_dict(deep_copy(first.state_dict()));
  train(whole, first, 20, 40);
  train(resumed, second, 20, 40);
  EXPECT_FALSE(whole->bits().equal(start));
  EXPECT_TRUE(same(resumed->weight, whole->weight));
}

TEST_P(Budgets, AGraphKeepsThem) {
  if (!device().is_cuda()) GTEST_SKIP() << "the host's stand-in for a graph holds only the rule";
  const auto start = within_budget({1000}, 100, 1000).to(device());
  BinaryParameter mask(start, Budget{.ones = 100}, kNoNoise);
  Optimizer optimizer(*mask);
  mask->weight.mutable_grad() = normal({1000});
  optimizer.step();
  const auto replay = capture(device(), [&] { optimizer.step(); });
  for (int step = 0; step < 30; ++step) replay();
  EXPECT_EQ(mask->bits().sum().item<int>(), 100);
  EXPECT_FALSE(mask->bits().equal(start));
}

TEST(Budget, RefusesBitsThatBreakItAndKeepsItsOwn) {
  const auto bits = at::tensor({1, 0, 0, 1, 1, 0, 0, 0}).view({2, 4});
  EXPECT_ERROR("the budget is 4 ones, but the bits have 3",
               BinaryParameter(bits, Budget{.ones = 4}));
  EXPECT_ERROR("2 ones in each row, but row 1 has 1",
               BinaryParameter(bits, Budget{.ones = 2, .per = Budget::kRow}));
  EXPECT_ERROR("1 one in every 2, but group 3 has 0",
               BinaryParameter(bits, Budget{.ones = 1, .per = 2}));
  EXPECT_ERROR("9 ones cannot be met by 8 bits", BinaryParameter(bits, Budget{.ones = 9}));
  EXPECT_ERROR("rows of 4 bits do not divide", BinaryParameter(bits, Budget{.ones = 3, .per = 8}));

  BinaryParameter mask(bits, Budget{.ones = 3});
  BinaryParameter other(at::ones({2, 4}));
  const auto file = std::filesystem::path(testing::TempDir()) / "all_ones.boat";
  save_packed(*other, file);
  std::stringstream archive;
  torch::save(other, archive);
  EXPECT_ERROR("the bits have 8", mask->set_bits(at::ones({2, 4})));
  EXPECT_ERROR("the bits have 0", mask->set_bits(at::zeros({2, 4}), bits > 0));
  EXPECT_ERROR("the bits have 8", load_state_dict(*mask, state_dict(*other)));
  EXPECT_ERROR("the bits have 8", load_packed(*mask, file));
  EXPECT_ERROR("the bits have 8", torch::load(mask, archive));
  EXPECT_ERROR("only Method::Boat keeps", set_method(*mask, Method::Ste));
  EXPECT_TRUE(same(mask->bits(), bits > 0));
  mask->set_bits(at::ones({2, 4}), bits > 0);  // Only the result has to meet it.
  EXPECT_EQ(mask->clone()->as<BinaryParameterImpl>()->budget().value_or(Budget()).ones, 3);

  const Bop bare({mask->weight});
  EXPECT_ERROR("would break its budget", mask());
}

}  // namespace
}  // namespace boat::test
