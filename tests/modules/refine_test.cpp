#include <bit>
#include <random>

#include <boat/modules/refine.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include "modules/src/kernels/popcount.h"
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

using modules::BitMatrix;
using modules::RuleSet;
using Labels = std::vector<std::int64_t>;

RuleSet rules(const std::string& lines) {
  return modules::parse_rules(
      "boat rules 1\natoms: a, b, c, d, e, f, g, h\nclasses: no, yes, odd\n"
      "when several fire: prefer odd, yes, no\nwhen none fires: class no\n" +
      lines);
}

class Refine : public testing::Test {
 protected:
  /// Counts the plain way, a row at a time.
  [[nodiscard]] std::int64_t errors(const RuleSet& found) const {
    std::int64_t count = 0;
    for (std::int64_t row = 0; row < inputs.rows(); ++row) {
      count += found.explain(inputs, row).label != labels[row] ? 1 : 0;
    }
    return count;
  }

  RuleSet truth =
      rules("if a and not b then yes\nif c and d and e then yes\nif f and g and not h then odd");
  BitMatrix inputs{at::rand({1999, 8}) < 0.5};
  Labels labels = truth.predict(inputs);
};

TEST_F(Refine, FindsTheShortestExactRulesFromNoneAndFromPoorOnes) {
  for (const auto* start :
       {"", "if a and not b and h then yes\nif c then odd\nif a and not a then no"}) {
    const auto found = refine(rules(start), inputs, labels);
    EXPECT_EQ(errors(found), 0);
    EXPECT_EQ(found.conditions(), 8);
  }
}

TEST_F(Refine, DoesNotLearnNoise) {
  const auto clean = labels;
  for (std::size_t row = 0; row < labels.size(); row += 10) labels[row] = (labels[row] + 1) % 3;
  EXPECT_EQ(refine(rules(""), inputs, labels).predict(inputs), clean);
}

TEST_F(Refine, KeepsToEveryLimitAndGainsFromMoreRoom) {
  auto before = inputs.rows();
  for (std::int64_t limit = 0; limit <= 8; ++limit) {
    const auto found = refine(truth, inputs, labels, {.max_conditions = limit});
    EXPECT_LE(found.conditions(), limit);
    EXPECT_LE(errors(found), std::exchange(before, errors(found))) << limit;
  }
  EXPECT_EQ(before, 0);
}

TEST_F(Refine, KeepsLockedRulesAndThePolicy) {
  const auto start = rules("if b then odd\nif a and b and c and h then yes");
  const auto found = refine(start, inputs, labels, {.locked = {1}, .keep_policy = true});
  EXPECT_EQ(found.rules().front(), start.rules()[1]);
  EXPECT_THAT(found.rules(), testing::Not(testing::Contains(start.rules()[0])));
  EXPECT_EQ(found.policy(), start.policy());
}

TEST_F(Refine, NegatesOnlyWhatItMay) {
  const std::vector atoms(8, modules::AtomUse{.negatable = false});
  const auto found = refine(truth, inputs, labels, {.atoms = atoms});
  EXPECT_GT(found.conditions(), 0);
  for (const auto& rule : found.rules()) {
    EXPECT_THAT(rule.conditions, testing::Each(testing::Field(&modules::Literal::negated, false)));
  }
}

TEST_F(Refine, GivesTheSameRulesOnAnyNumberOfThreads) {
  for (std::size_t row = 0; row < labels.size(); row += 3) labels[row] = 0;
  const auto on = [&](int threads) {
    const ThreadCount count(threads);
    return refine(rules(""), inputs, labels, {.cost = 0.1});
  };
  EXPECT_EQ(on(1), on(3));
}

TEST_F(Refine, RefusesBadArguments) {
  EXPECT_ERROR("a label for each", refine(truth, inputs, Labels{0}));
  EXPECT_ERROR("labels must be in [0, 3)", refine(truth, inputs, Labels(labels.size(), 3)));
  EXPECT_ERROR("needs a weight", refine(truth, inputs, labels, {.class_weights = {1, 0, 1}}));
  EXPECT_ERROR("no rule 3 to lock", refine(truth, inputs, labels, {.locked = {3}}));
  EXPECT_ERROR("more than the limit of 1",
               refine(truth, inputs, labels, {.max_conditions = 1, .locked = {0}}));
}

BOAT_TEST_ON(Popcount, backends_and_instruction_sets());

using Words = std::vector<std::uint64_t>;

Words random_words(std::int64_t count) {
  std::mt19937_64 random(at::randint(1 << 30, {}).item<int>());
  Words words(count);
  std::ranges::generate(words, std::ref(random));
  return words;
}

TEST_P(Popcount, JoinsAndOverrulesAsThePlainLoopDoes) {
  namespace kernels = modules::kernels;
  for (const std::int64_t words : {1, 7, 8, 33}) {
    const auto a = random_words(words);
    const auto b = random_words(words);
    const auto c = random_words(words);
    const auto joined = [&](kernels::Join how) {
      auto result = a;
      kernels::join(result, how, b.data());
      return result;
    };
    auto wrong = c;
    const std::vector<kernels::Verdict> verdicts{{a.data(), b.data()}, {b.data(), c.data()}};
    kernels::overrule(wrong, verdicts);
    std::int64_t both = 0;
    for (std::int64_t i = 0; i < words; ++i) {
      EXPECT_EQ(joined(kernels::Join::Both)[i], a[i] & b[i]);
      EXPECT_EQ(joined(kernels::Join::Either)[i], a[i] | b[i]);
      EXPECT_EQ(joined(kernels::Join::Without)[i], a[i] & ~b[i]);
      EXPECT_EQ(wrong[i], (b[i] & ~c[i]) | (~b[i] & (a[i] | c[i])));
      both += std::popcount(a[i] & b[i]);
    }
    EXPECT_EQ(kernels::count_both(a, b), both);
  }
}

TEST_P(Popcount, WeighsColumnsAsThePlainLoopDoes) {
  namespace kernels = modules::kernels;
  constexpr auto kColumns = 2 * kernels::kBlock;
  for (const std::int64_t words : {1, 7, 8, 33, 300}) {
    const auto table = random_words(words * kColumns);
    auto a = random_words(words);
    for (std::int64_t word = 1; word < words; word += 3) a[word] = 0;
    const auto b = random_words(words);
    const auto c = random_words(words);
    std::vector<double> expected(kColumns, 1);
    std::int64_t rows = 0;
    for (std::int64_t word = 0; word < words; ++word) {
      const auto all = a[word] & b[word] & c[word];
      rows += std::popcount(all);
      for (std::int64_t column = 0; column < kColumns; ++column) {
        const auto place =
            (column / kernels::kBlock * words + word) * kernels::kBlock + column % kernels::kBlock;
        expected[column] += 0.5 * std::popcount(table[place] & all);
      }
    }
    Words places(words + kernels::kChosenSlack);
    auto kept = places;
    kernels::Chosen chosen{places.data(), kept.data()};
    kernels::choose(a, b.data(), c.data(), chosen);
    EXPECT_EQ(chosen.rows, rows);
    std::vector<std::int32_t> counts(kColumns);
    kernels::count_columns(table.data(), words, chosen, counts);
    const std::vector<double> ones(kColumns, 1);
    auto sums = ones;
    kernels::add_weighted(sums, 0.5, counts.data(), /*is_first=*/false);
    EXPECT_EQ(sums, expected);
    const auto [least, greatest] = std::ranges::minmax(expected);
    EXPECT_EQ(kernels::extreme_differences(sums, ones.data()), std::pair(least - 1, greatest - 1));

    const auto hash = chosen.hash;
    kernels::choose(c, a.data(), b.data(), chosen);
    EXPECT_EQ(chosen.hash, hash);
    kernels::choose(a, b.data(), b.data(), chosen);
    EXPECT_NE(chosen.hash, hash);
  }
}

}  // namespace
}  // namespace boat::test
