#include <ATen/Parallel.h>

#include <boat/modules/cnf_loss.h>
#include "support/dense_cnf.h"
#include "support/hard_formulas.h"

namespace boat::test {
namespace {

using modules::Cnf;
using modules::CnfLiteral;
using modules::CnfLoss;
using modules::Evidence;

std::int64_t drawn_below(std::int64_t count) { return at::randint(count, {}).item<std::int64_t>(); }

/// Has two guards, and some conjunctions.
Cnf small_formula(std::int64_t atoms) {
  Cnf cnf;
  cnf.add_atoms("a", atoms);
  const std::array guards{cnf.add_guard("g"), cnf.add_guard("h")};
  const auto with_any_sign = [](CnfLiteral literal) {
    return drawn_below(2) == 0 ? literal : !literal;
  };
  for (auto clauses = drawn_below(3 * atoms); clauses > 0; --clauses) {
    std::vector<CnfLiteral> clause;
    for (auto length = 2 + drawn_below(2); length > 0; --length) {
      const auto atom = drawn_below(atoms);
      auto literal = with_any_sign(CnfLiteral(atom));
      if (drawn_below(6) == 0)
        literal = with_any_sign(cnf.add_conjunction({literal, CnfLiteral((atom + 1) % atoms)}));
      clause.push_back(literal);
    }
    if (drawn_below(3) == 0) clause.push_back(!guards.at(drawn_below(2)));
    cnf.add_clause(clause);
  }
  return cnf;
}

TEST(Decode, FindsTheLikeliestOfAllValidAssignments) {
  constexpr std::int64_t kAtoms = 9;
  const auto all = at::arange(1 << kAtoms)
                       .unsqueeze(1)
                       .bitwise_right_shift(at::arange(kAtoms))
                       .remainder(2)
                       .to(at::kFloat);
  int mended = 0;
  int refused = 0;
  for (int seed = 0; seed < 500; ++seed) {
    at::manual_seed(seed);
    const std::int64_t choices = seed % 3 == 0 ? 3 : 1;
    const auto form = seed % 5 == 0 ? modules::CnfForm::Published : modules::CnfForm::PerSample;
    const CnfLoss loss(small_formula(kAtoms), {.choices = choices, .form = form});
    const auto logits =
        seed % 4 == 0 ? at::randn({1, kAtoms}).round() : at::randn({1, kAtoms});  // Ties too.
    const Evidence evidence{random_facts({1, kAtoms}, 0.1), at::randint(-1, 2, {1, 2}, at::kLong)};

    auto is_valid =
        loss->count_violations(all, {.guards = evidence.guards.expand({all.size(0), 2})}) == 0;
    is_valid &= ((2 * all - 1) * evidence.facts >= 0).all(1);
    if (choices > 1) is_valid &= (all.view({-1, 3, 3}).sum(2) == 1).all(1);
    if (!is_valid.any().item<bool>()) {
      EXPECT_ERROR("the evidence of sample 0", loss->decode(logits, evidence)) << seed;
      ++refused;
      continue;
    }
    // Under sigmoids and softmaxes alike, this is the logarithm of the probability, less a
    // constant.
    const auto scores = all.mv(logits[0]).masked_fill(~is_valid, -HUGE_VAL);
    const auto score_of = [&](const at::Tensor& values) {
      return scores.masked_select((all == values).all(1)).item<double>();
    };
    const auto [values, likeliest] = loss->decode_in_full(logits, evidence);
    ASSERT_NEAR(score_of(values), scores.max().item<double>(), 1e-5) << seed;
    ASSERT_TRUE(likeliest.item<bool>()) << seed;

    const auto hasty = loss->decode_in_full(logits, evidence, {.calls = seed % 3});
    ASSERT_GT(score_of(hasty.values),
              hasty.likeliest.item<bool>() ? score_of(values) - 1e-5 : -HUGE_VAL)
        << seed;
    if (!hasty.likeliest.item<bool>()) ++mended;
  }
  EXPECT_GT(mended, 100);
  EXPECT_GT(refused, 10);
}

TEST(Decode, ReturnsValidOutputsWithoutTheSolver) {
  Cnf cnf;
  const auto rain = cnf.add_atom("rain");
  cnf.add_implication(rain, cnf.add_atom("wet"));
  const CnfLoss loss(cnf);
  const auto logits = at::tensor({1.0, 0.0, -2.0, -HUGE_VAL, HUGE_VAL, -3.0}).view({3, 2});
  // Any call of the solver would find its time used up.
  EXPECT_TRUE(same(loss->decode(logits.slice(0, 0, 2), {}, {.seconds = 0}),
                   at::tensor({1.F, 1.F, 0.F, 0.F}).view({2, 2})));
  EXPECT_ERROR("sample 2 is unknown", loss->decode(logits, {}, {.seconds = 0}));
  EXPECT_TRUE(same(loss->decode(logits.to(at::kBFloat16))[2], at::ones(2)));
  EXPECT_EQ(loss->decode(at::zeros({0, 2})).sizes(), (at::IntArrayRef{0, 2}));
  EXPECT_ERROR("the logits are NaN", loss->decode(logits * 0));
}

TEST(Decode, GivesTheSameOnAnyNumberOfThreadsAndNamesAContradiction) {
  at::manual_seed(1);
  Cnf cnf;
  const auto atoms = cnf.add_atoms("a", 40);
  for (int i = 0; i < 39; ++i) cnf.add_implication(atoms[i], atoms[i + 1]);
  const CnfLoss loss(cnf);
  const auto logits = at::randn({64, 40});
  const auto threads = at::get_num_threads();
  at::set_num_threads(1);
  const auto alone = loss->decode(logits);
  at::set_num_threads(4);
  EXPECT_TRUE(same(loss->decode(logits), alone));
  const auto facts = at::zeros({64, 40}, at::kChar);
  facts[37][0] = 1;  // No single clause is broken by these two.
  facts[37][39] = -1;
  EXPECT_ERROR("the evidence of sample 37", loss->decode(logits, {.facts = facts}));

  const CnfLoss hard(pigeonhole_formula(14));
  const modules::Interruptible at_once([] { throw std::domain_error("stop"); });
  EXPECT_THROW(std::ignore = hard->decode(at::zeros({8, 210}), {}, {.seconds = 1e6}),
               std::domain_error);
  at::set_num_threads(threads);
}

TEST(EarlyBound, FadesOverTheFirstTenthOfTraining) {
  const CnfLoss loss(pigeonhole_formula(2), {.bound = 0.5});
  const auto logits = at::full({1, 6}, 2.0);
  const auto extra = [&](double progress) {
    return (loss(logits, {}, progress) - loss(logits)).item<float>();
  };
  EXPECT_FLOAT_EQ(extra(0), 10 * 0.5 * 4);
  EXPECT_FLOAT_EQ(extra(0.075), 2.5 * 0.5 * 4);
  EXPECT_EQ(extra(0.1), 0);
  EXPECT_ERROR("progress must be in [0, 1]", extra(12));
}

}  // namespace
}  // namespace boat::test
