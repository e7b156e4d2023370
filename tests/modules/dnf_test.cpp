#include <boat/modules/dnf.h>

#include <torch/serialize.h>

#include <sstream>

#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/optimizer.h>
#include "support/assertions.h"
#include "support/backends.h"

namespace boat::test {
namespace {

using modules::Dnf;
using modules::RuleSet;

BOAT_TEST_ON(DnfLayer, backends());

RuleSet rules_over_abc(const std::string& rules) {
  return modules::parse_rules(
      "boat rules 1\natoms: a, b, c\nclasses: 0, 1\nwhen several fire: prefer 0, 1\n"
      "when none fires: class 0\n" +
      rules);
}

TEST_P(DnfLayer, ComputesLoadedRulesExactlyAndGivesThemBack) {
  const auto rules = rules_over_abc("if a and not b then 1\nif c then 1");
  Dnf dnf({.concepts = 3, .selection_probability = 1});
  dnf->to(device());
  dnf->load_rules(rules);
  dnf->eval();
  const auto inputs = row({1, 0, 0, /**/ 1, 1, 0, /**/ 0, 1, 1, /**/ 0, 0, 0}).view({4, 3});
  EXPECT_TRUE(same(dnf(inputs), row({1, 0, 1, 0}).view({4, 1})));
  EXPECT_TRUE(same(dnf(inputs > 0), dnf(inputs)));
  EXPECT_TRUE(same(dnf(inputs.view({2, 2, 3})), row({1, 0, 1, 0}).view({2, 2, 1})));
  EXPECT_EQ(dnf->regularizer().item<float>(), 3);
  EXPECT_EQ(dnf->extract_rules({"a", "b", "c"}), rules);
}

TEST_P(DnfLayer, RecoversAFormula) {
  const auto truth = rules_over_abc("if a and not b then 1\nif b and c then 1");
  Dnf dnf({.concepts = 3});
  dnf->to(device());
  Optimizer optimizer(*dnf);
  for (int step = 0; step < 1000; ++step) {
    const auto inputs = coin_flips({128, 3}) > 0;
    const auto labels = at::tensor(truth.predict(modules::BitMatrix(inputs)));
    optimizer.zero_grad();
    at::mse_loss(dnf(inputs).squeeze(1), labels.to(device(), at::kFloat)).backward();
    optimizer.step();
  }
  EXPECT_TRUE(equivalent(dnf->extract_rules(), truth)) << dnf->extract_rules();
}

TEST_P(DnfLayer, StartsWithShortRulesAndLiveGradientsAtAnyWidth) {
  for (const std::int64_t width : {2, 30, 2000}) {
    Dnf dnf({.concepts = width, .classes = 8});
    dnf->to(device());
    const auto lengths = dnf->literals->bits().sum(0);
    EXPECT_NEAR(lengths.to(at::kFloat).mean().item<double>(), 2, 0.25) << width;
    EXPECT_FALSE((dnf->selection->bits() & lengths.eq(0)).any().item<bool>()) << width;
    dnf(coin_flips({32, width})).mean(0).sum().backward();
    EXPECT_GT(dnf->selection->weight.grad().mean().item<double>(), 0.005) << width;
  }
}

TEST_P(DnfLayer, RegularizesOnlyTheLiteralsOfSelectedRules) {
  const modules::DnfWeights weights{row({1, 1, 0.5, 1}).view({2, 1, 2}).requires_grad_(),
                                    row({1, 0}).view({1, 2})};
  const auto size = weights.regularizer();
  size.backward();
  EXPECT_EQ(size.item<float>(), 1.5);
  EXPECT_TRUE(same(weights.literals.grad().flatten(), row({1, 0, 1, 0})));
}

TEST_P(DnfLayer, SurvivesCloningAndSaving) {
  Dnf original({.concepts = 5, .classes = 3});
  original->to(device());
  const auto copy = std::dynamic_pointer_cast<modules::DnfImpl>(original->clone());
  EXPECT_EQ(copy->extract_rules(), original->extract_rules());
  EXPECT_FALSE(copy->literals->weight.is_alias_of(original->literals->weight));

  std::stringstream archive;
  torch::save(original, archive);
  Dnf loaded(original->options);
  torch::load(loaded, archive);
  EXPECT_TRUE(same(state_dict(*loaded), state_dict(*original)));
}

TEST_P(DnfLayer, RefusesWhatDoesNotFit) {
  EXPECT_ERROR("must be at least 1, got 0", Dnf({.concepts = 0}));
  EXPECT_ERROR("literal_probability must be in", Dnf({.concepts = 2, .literal_probability = 2}));
  Dnf dnf({.concepts = 3, .rules = 1});
  const auto before = deep_copy(state_dict(*dnf));
  EXPECT_ERROR("expected 3 concepts in the last dimension", dnf(at::zeros({3, 2})));
  EXPECT_ERROR("expected 3 atoms and 2 classes, got 1 and 2", dnf->extract_rules({"a"}));
  EXPECT_ERROR("more than the 1 rules",
               dnf->load_rules(rules_over_abc("if a then 1\nif b then 1")));
  EXPECT_ERROR("cannot have rules", dnf->load_rules(rules_over_abc("if a then 0")));
  EXPECT_TRUE(same(state_dict(*dnf), before));
}

}  // namespace
}  // namespace boat::test
