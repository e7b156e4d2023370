#include <boat/modules/cnf_loss.h>

#include <random>

#include <boat/modules/dimacs.h>
#include "support/backends.h"
#include "support/dense_cnf.h"
#include "support/warnings.h"

namespace boat::test {
namespace {

using modules::Cnf;
using modules::CnfLiteral;
using modules::CnfLoss;
using modules::parse_dimacs;
using testing::ElementsAre;
using testing::FieldsAre;

BOAT_TEST_ON(ConstraintLoss, backends());
BOAT_TEST_ON(ClauseKernels, backends_and_instruction_sets());

at::Tensor integers(const std::vector<std::int64_t>& values, std::int64_t rows, at::Device device) {
  return at::tensor(values).view({rows, -1}).to(device);
}

/// Up to 8 atoms and 12 clauses; with `extras`, also 4 guards and 5 conjunctions.
Cnf random_formula(std::mt19937& random, bool extras) {
  Cnf cnf;
  auto variables = cnf.add_atoms("a", 3 + random() % 6);
  const auto any_sign = [&](CnfLiteral literal) { return random() % 2 == 0 ? literal : !literal; };
  std::vector<CnfLiteral> guards;
  for (int i = 0; extras && i < 4; ++i) guards.push_back(cnf.add_guard(c10::str("g", i)));
  for (int i = 0; extras && i < 5; ++i) {
    std::vector<CnfLiteral> factors;
    for (auto atom = random() % 3; atom < static_cast<unsigned>(cnf.atoms());
         atom += 1 + random() % 4) {
      factors.push_back(any_sign(variables[atom]));
    }
    variables.push_back(cnf.add_conjunction(factors));
  }
  for (auto clauses = 1 + random() % 12; clauses > 0; --clauses) {
    std::vector<CnfLiteral> literals;
    if (extras && random() % 3 > 0) literals.push_back(!guards[random() % 4]);
    for (auto more = random() % 4 + (literals.empty() ? 1 : 0); more > 0; --more) {
      literals.push_back(any_sign(variables[random() % variables.size()]));
    }
    cnf.add_clause(literals);
  }
  return cnf;
}

/// Two images of a digit, and their sum as a guard.
Cnf addition() {
  Cnf cnf;
  const auto left = cnf.add_atoms("left", 10);
  const auto right = cnf.add_atoms("right", 10);
  for (int sum = 0; sum <= 18; ++sum) {
    std::vector<CnfLiteral> ways;
    for (int digit = std::max(0, sum - 9); digit <= std::min(sum, 9); ++digit) {
      ways.push_back(cnf.add_conjunction({left[digit], right[sum - digit]}));
    }
    cnf.add_implication(cnf.add_guard(c10::str("sum", sum)), ways);
  }
  return cnf;
}

TEST_P(ConstraintLoss, GivesTheWorkedExample) {
  const CnfLoss loss(parse_dimacs("p cnf 4 5\n1 2 0 2 3 0 -1 -4 0 3 4 0 -2 -4 0"));
  const auto probabilities = row({0.7, 0.2, 0.4, 0.1}).unsqueeze(0).requires_grad_();
  const auto value =
      loss->per_sample(probabilities, {.facts = integers({0, 0, 0, 1}, 1, device())});
  value.backward();
  EXPECT_TRUE(same(value, row({2})));
  EXPECT_TRUE(same(probabilities.grad()[0], row({1, 1.5, -0.5, 0})));
}

TEST_P(ConstraintLoss, HandlesTheEdgeCases) {
  const Warnings warnings;
  const auto check = [](const char* clauses, const std::vector<std::int64_t>& facts, float value,
                        const std::vector<float>& gradient) {
    const auto probabilities = row({0.9, 0.1}).unsqueeze(0).requires_grad_();
    const auto loss = CnfLoss(parse_dimacs(clauses))
                          ->per_sample(probabilities, {.facts = integers(facts, 1, device())});
    loss.backward();
    EXPECT_TRUE(same(loss, row({value}))) << clauses;
    EXPECT_TRUE(same(probabilities.grad()[0], row(gradient))) << clauses;
  };
  check("p cnf 2 1\n1 0", {0, 0}, 0, {-2, 0});     // A unit clause pushes even when satisfied.
  check("p cnf 2 1\n1 2 0", {-1, 0}, 2, {0, -2});  // A false fact overrides a high probability.
  check("p cnf 2 1\n1 2 0", {-1, -1}, 1, {0, 0});  // A contradiction counts, without a gradient.
  check("p cnf 2 1\n1 2 0", {0, 1}, 0, {0, 0});    // No clause is left.
  check("p cnf 2 0\n", {0, 0}, 0, {0, 0});
}

TEST_P(ConstraintLoss, MatchesDenseAutogradOnRandomFormulas) {
  const Warnings warnings;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const bool extras = round % 2 == 1;
    const auto cnf = random_formula(random, extras);
    SCOPED_TRACE(modules::to_dimacs(cnf));
    const std::array shape{1L + round % 5, cnf.atoms()};
    modules::Evidence evidence;
    if (round % 3 > 0) evidence.facts = random_facts(shape, 0.4);
    // Guards repeat, and some are padding.
    if (extras) evidence.guards = at::randint(-1, 4, {shape[0], 3}, at::kLong);
    // Eighths include 0, the threshold and 1, and their products are exact.
    expect_as_dense(cnf, at::randint(9, shape, at::kFloat) / 8, evidence, device());
  }
}

// The batches fill vectors of samples and leave rests, and some atoms have hundreds of uses.
TEST_P(ClauseKernels, MatchDenseAutogradOnLargerBatchesAndFormulas) {
  const Warnings warnings;
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const std::int64_t batch : {3, 16, 37}) {
    for (const int clauses : {12, 600}) {
      Cnf cnf;
      const auto atoms = cnf.add_atoms("a", 9);
      const std::array guards{cnf.add_guard("g"), cnf.add_guard("h")};
      for (int clause = 0; clause < clauses; ++clause) {
        std::vector<CnfLiteral> literals;
        if (clause % 4 == 0) literals.push_back(!guards.at(random() % 2));
        for (auto atom = random() % 9; atom < 9; atom += 1 + random() % 3)
          literals.push_back(random() % 2 == 0 ? atoms[atom] : !atoms[atom]);
        cnf.add_clause(literals);
      }
      expect_as_dense(cnf, at::randint(9, {batch, 9}, at::kFloat) / 8,
                      {random_facts({batch, 9}, 0.4), at::randint(-1, 2, {batch, 2}, at::kLong)},
                      device());
    }
  }
}

TEST_P(ConstraintLoss, LazyConjunctionsAndGuardsMatchOrdinaryAtoms) {
  Cnf plain;
  const auto pairs = plain.add_atoms("pair", 100);
  for (int sum = 0; sum <= 18; ++sum) {
    std::vector<CnfLiteral> ways;
    for (const auto pair : pairs) {
      if (pair.index() / 10 + pair.index() % 10 == sum) ways.push_back(pair);
    }
    plain.add_implication(plain.add_atom(), ways);
  }
  const auto digits = (4 * normal({64, 2, 10})).softmax(2).requires_grad_();
  const auto sums = at::randint(19, {64}, at::kLong).to(device());
  const auto products = (digits.select(1, 0).unsqueeze(2) * digits.select(1, 1).unsqueeze(1));
  const auto expected = CnfLoss(plain)->per_sample(
      at::constant_pad_nd(products.flatten(1), {0, 19}),
      {.facts = at::constant_pad_nd(2 * at::one_hot(sums, 19) - 1, {100, 0})});
  const auto actual = CnfLoss(addition())->per_sample(digits, {.guards = sums});
  EXPECT_TRUE(same(actual, expected));
  EXPECT_TRUE(close(torch::autograd::grad({actual.sum()}, {digits})[0],
                    torch::autograd::grad({expected.sum()}, {digits})[0], 1e-6));
}

TEST_P(ConstraintLoss, IsTheSameForASampleInAnyBatchAndOnAnyThreads) {
  const CnfLoss loss(addition(), {.choices = 10});
  const auto probabilities = loss->probabilities(3 * normal({2000, 20})).requires_grad_();
  const auto sums = at::randint(19, {2000}, at::kLong).to(device());
  const auto gradient = [&](std::int64_t rows, int threads) {
    const ThreadCount count(threads);
    const auto losses =
        loss->per_sample(probabilities.slice(0, 0, rows), {.guards = sums.slice(0, 0, rows)});
    return torch::autograd::grad({losses.sum()}, {probabilities})[0];
  };
  EXPECT_TRUE(same(gradient(2000, 1), gradient(2000, 3)));
  EXPECT_TRUE(same(gradient(1, 1)[0], gradient(2000, 3)[0]));
}

TEST_P(ConstraintLoss, AddsTheBoundToTheMean) {
  const auto cnf = parse_dimacs("p cnf 4 2\n1 2 0 -3 0");
  const auto logits = normal({5, 2, 2});
  for (const auto& [choices, probabilities] :
       {std::pair{1, logits.sigmoid()}, {2, logits.softmax(2)}}) {
    const CnfLoss loss(cnf, {.choices = choices});
    EXPECT_TRUE(close(loss(logits),
                      loss->per_sample(probabilities).mean() + 0.1 * logits.square().mean(), 1e-6));
  }
  const auto none = logits.slice(0, 0, 0).detach().requires_grad_();
  const auto empty = CnfLoss(cnf, {.choices = 2})(none);
  empty.backward();
  EXPECT_EQ(empty.item<float>(), 0);
}

TEST(ConstraintLossOptions, TheDefaultBoundFollowsTheChanceOfAClause) {
  Cnf cnf;
  const auto atoms = cnf.add_atoms("digit", 40);
  cnf.add_clause(cnf.add_conjunction({atoms[0], atoms[10], atoms[20]}));
  cnf.add_exactly_one(modules::CnfLiterals(atoms).slice(0, 10));  // Easy clauses do not count.
  EXPECT_DOUBLE_EQ(*CnfLoss(cnf, {.choices = 10})->options().bound, 0.002);
  EXPECT_EQ(*CnfLoss(cnf)->options().bound, 0.1);
  EXPECT_EQ(*CnfLoss(cnf, {.bound = 3})->options().bound, 3);
}

TEST_P(ConstraintLoss, TakesAnyFloatingTypeAndLayoutAndSurvivesCastsAndClones) {
  CnfLoss loss(addition(), {.choices = 10});
  const modules::Evidence evidence{.guards = integers({3, 17}, 2, device()).to(at::kShort)};
  const auto logits = normal({20, 2}).to(at::kBFloat16).t();
  const auto expected = loss(logits.to(at::kFloat).contiguous(), evidence);
  loss->to(at::kHalf);
  const CnfLoss clone(std::dynamic_pointer_cast<modules::CnfLossImpl>(loss->clone()));
  for (const auto type : {at::kBFloat16, at::kDouble}) {
    const auto input = logits.to(type).detach().requires_grad_();
    const auto actual = clone(input, evidence);
    actual.backward();
    EXPECT_TRUE(close(actual, expected, 1e-6));
    EXPECT_EQ(input.grad().scalar_type(), type);
  }
  EXPECT_TRUE(state_dict(*loss).empty());
}

TEST_P(ConstraintLoss, NamesViolatedClausesAndContradictions) {
  Cnf cnf;
  const auto rain = cnf.add_atom("rain");
  const auto wet = cnf.add_atom("wet");
  cnf.add_implication(cnf.add_guard("desert"), !rain);
  cnf.add_implication(rain, wet, "rain wets");
  const auto probabilities = row({0.9, 0.2, 0.9, 0.8, 0.1, 0.1}).view({3, 2});
  const modules::Evidence evidence{.facts = integers({0, 0, 0, 0, 1, -1}, 3, device()),
                                   .guards = integers({0, -1, -1}, 3, device())};
  for (const auto form : {modules::CnfForm::PerSample, modules::CnfForm::Published}) {
    const CnfLoss loss(cnf, {.form = form});
    const auto contradiction = FieldsAre(2, 1, "rain wets: not rain or wet", true);
    EXPECT_THAT(loss->violations(probabilities, evidence),
                ElementsAre(FieldsAre(0, 0, "not desert or not rain", false),
                            FieldsAre(0, 1, "rain wets: not rain or wet", false), contradiction));
    EXPECT_THAT(loss->contradictions(evidence), ElementsAre(contradiction));
    EXPECT_TRUE(same(loss->count_violations(probabilities, evidence), at::tensor({2L, 0L, 1L})));
  }
}

TEST(ConstraintLossOnTheCpu, WarnsOnceOfAContradiction) {
  const Warnings warnings;
  const CnfLoss loss(parse_dimacs("p cnf 2 1\n1 2 0"));
  for (int step = 0; step < 2; ++step) {
    std::ignore = loss(at::zeros({2, 2}), {.facts = integers({0, 0, -1, -1}, 2, at::kCPU)});
  }
  EXPECT_THAT(warnings.messages,
              ElementsAre(testing::HasSubstr("sample 1 contradicts the clause 'x1 or x2'")));
}

TEST(ConstraintLossOnTheCpu, RefusesBadInput) {
  const CnfLoss loss(addition());
  const auto zeros = at::zeros({2, 20});
  const auto sums = at::tensor({0L, 18L});
  EXPECT_ERROR("no atoms", CnfLoss(Cnf()));
  EXPECT_ERROR("choices must divide the formula's 20 atoms, got 3",
               CnfLoss(addition(), {.choices = 3}));
  EXPECT_ERROR("bound must be finite", CnfLoss(addition(), {.bound = NAN}));
  EXPECT_ERROR("logits must be [batch, 20]", loss(at::zeros(20), {.guards = sums}));
  EXPECT_ERROR("floating-point", loss(zeros.to(at::kLong), {.guards = sums}));
  EXPECT_ERROR("must say which hold", loss(zeros));
  EXPECT_ERROR("guards must be in [-1, 18], got 19", loss(zeros, {.guards = sums + 1}));
  EXPECT_ERROR("a row for each of 2 samples", loss(zeros, {.guards = sums.slice(0, 1)}));
  EXPECT_ERROR("facts must be signed integers", loss(zeros, {zeros > 0, sums}));
  EXPECT_ERROR("facts must be in [-1, 1], got 256", loss(zeros, {zeros.to(at::kLong) + 256, sums}));
  EXPECT_ERROR("facts must be [batch, 20]", loss(zeros, {sums.view({2, 1}) * 0, sums}));
  EXPECT_ERROR("probabilities must be in [0, 1], got -2",
               loss->per_sample(zeros - 2, {.guards = sums}));
  EXPECT_ERROR("training has diverged", loss(zeros / 0, {.guards = sums}));
  EXPECT_ERROR("probabilities is undefined", loss->per_sample({}, {.guards = sums}));
}

}  // namespace
}  // namespace boat::test
