#include <boat/modules/semhash.h>

#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

using modules::SemHash;

BOAT_TEST_ON(Hashing, backends());

TEST_P(Hashing, ThresholdsInEvaluation) {
  SemHash semhash;
  semhash->eval();
  EXPECT_TRUE(same(semhash(row({-2, 0, 0.01})), row({0, 0, 1})));
}

TEST_P(Hashing, PassesHalfTheSamplesHardAndAlwaysTheSoftGradient) {
  const auto logits = normal({2000, 4}).requires_grad_();
  const auto concepts = SemHash({.noise = 0})(logits);
  concepts.sum().backward();
  const auto soft = logits.sigmoid();
  const auto is_hard = concepts.eq(logits > 0).all(1);
  EXPECT_TRUE(same(concepts.eq(soft).all(1), ~is_hard));
  EXPECT_NEAR(is_hard.sum().item<double>(), 1000, 90);
  EXPECT_TRUE(close(logits.grad(), soft * (1 - soft), 1e-6));
}

TEST_P(Hashing, AddsUnitNoiseToTheLogits) {
  const auto concepts = SemHash({.hard_fraction = 1})(at::ones({20'000, 1}, device()));
  EXPECT_NEAR(concepts.mean().item<double>(), 0.841, 0.01);  // P(1 + N(0, 1) > 0)
}

TEST_P(Hashing, CanSaturate) {
  SemHash semhash({.noise = 0, .hard_fraction = 0, .saturating = true});
  EXPECT_TRUE(
      close(semhash->clone()->as<SemHash>()->forward(row({-3, 0, 3})), row({0, 0.5, 1}), 1e-6));
}

TEST_P(Hashing, RefusesBadArguments) {
  EXPECT_ERROR("noise must be finite and at least 0, got -1", SemHash({.noise = -1}));
  EXPECT_ERROR("hard_fraction must be in [0, 1], got 2", SemHash({.hard_fraction = 2}));
  EXPECT_ERROR("logits must be floating-point", SemHash()(row({1}) > 0));
}

}  // namespace
}  // namespace boat::test
