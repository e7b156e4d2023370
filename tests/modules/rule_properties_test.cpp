#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <boat/modules/dnf.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include "support/assertions.h"

namespace boat::test {
namespace {

using modules::BitMatrix;
using modules::Dnf;

std::int64_t any_from(std::int64_t lowest, std::int64_t highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

Dnf any_layer(std::int64_t concepts, std::int64_t classes) {
  at::manual_seed(any_from(0, 1'000'000));
  Dnf dnf({.concepts = concepts,
           .classes = classes,
           .rules = any_from(1, 20),
           .literal_probability = static_cast<double>(any_from(1, 5)) / 10});
  dnf->selection->set_bits(at::rand_like(dnf->selection->weight) < 0.5);  // Empty rules too.
  dnf->eval();
  return dnf;
}

/// Names of any bytes, and some that look like syntax.
std::vector<std::string> any_names(std::int64_t count) {
  const auto name = rc::gen::oneOf(
      rc::gen::nonEmpty<std::string>(),
      rc::gen::element<std::string>("if", "NOT", "true", "or", "nearest", "class", "#", ",", "\""));
  return *rc::gen::unique<std::vector<std::string>>(count, name);
}

at::Tensor every_input(std::int64_t width) {
  return at::arange(1 << width).unsqueeze(1).bitwise_right_shift(at::arange(width)).remainder(2) >
         0;
}

RC_GTEST_PROP(RuleProperties, TheLayerAndEveryFormOfItsRulesAgreeOnEveryInput, ()) {
  const auto concepts = any_from(1, 8);
  const auto outputs = any_from(1, 4);
  auto dnf = any_layer(concepts, outputs);
  const auto rules =
      dnf->extract_rules(any_names(concepts), any_names(std::max<std::int64_t>(outputs, 2)));
  Dnf reloaded(dnf->options);
  reloaded->load_rules(simplify(rules));
  reloaded->eval();

  const auto inputs = every_input(concepts);
  const BitMatrix packed(inputs);
  const auto expected = dnf(inputs);
  RC_ASSERT(reloaded(inputs).equal(expected));
  for (const auto& form :
       {rules, simplify(rules), modules::parse_rules(to_text(simplify(rules)))}) {
    RC_ASSERT(form.fires(packed).unpack().slice(1, -outputs).to(at::kFloat).equal(expected));
    RC_ASSERT(form.predict(packed) == rules.predict(packed));
  }
  RC_ASSERT(modules::parse_rules(to_text(rules)) == rules);
  RC_ASSERT(simplify(rules).conditions() <= rules.conditions());
  RC_ASSERT(simplify(simplify(rules)) == simplify(rules));
}

// The atoms are 16 apart, so that the sketches of different literals often share a bit.
RC_GTEST_PROP(RuleProperties, SimplifyingLeavesNoPairThatItCouldShorten, ()) {
  std::vector<modules::Rule> rules(any_from(2, 60));
  for (auto& rule : rules) {
    for (auto atom = any_from(0, 4); atom < 10; atom += any_from(1, 4))
      rule.conditions.push_back({16 * atom, any_from(0, 1) == 1});
  }
  const modules::RuleSet start(modules::numbered_names("c", 160, 1), {"x"}, rules);
  const auto simple = simplify(start);
  RC_ASSERT(equivalent(start, simple));
  for (const auto& rule : simple.rules()) {
    for (const auto& other : simple.rules()) {
      std::vector<modules::Literal> extra;
      std::ranges::set_difference(other.conditions, rule.conditions, std::back_inserter(extra));
      RC_ASSERT(extra.empty() == (&rule == &other));
      if (extra.size() == 1)
        RC_ASSERT(std::ranges::count(rule.conditions, extra[0].opposite()) == 0);
    }
  }
}

RC_GTEST_PROP(RuleProperties, EquivalenceIsAgreementOnEveryInput, ()) {
  const auto concepts = any_from(1, 4);
  const auto first = any_layer(concepts, 1)->extract_rules();
  const auto second = any_layer(concepts, 1)->extract_rules();
  const BitMatrix inputs(every_input(concepts));
  RC_ASSERT(equivalent(first, second) == (first.fires(inputs) == second.fires(inputs)));
  RC_ASSERT(equivalent(first, simplify(first)));
}

RC_GTEST_PROP(RuleProperties, ADamagedFileParsesOrGetsAnErrorThatNamesIt, ()) {
  auto text = to_text(any_layer(3, 2)->extract_rules(any_names(3)));
  for (auto edits = any_from(1, 3); edits > 0; --edits) {
    text.replace(any_from(0, std::ssize(text)), any_from(0, 3), any_from(0, 1),
                 *rc::gen::arbitrary<char>());
  }
  const auto error = error_of([&] { modules::parse_rules(text, "file"); });
  if (error == "no error") {  // Some edits leave a valid file, which then means what it prints as.
    const auto rules = modules::parse_rules(text);
    RC_ASSERT(modules::parse_rules(to_text(rules)) == rules);
  } else {
    RC_ASSERT(error.starts_with("file"));
  }
}

RC_GTEST_PROP(RuleProperties, ALineThatIsNoRuleIsRefusedByItsNumber, ()) {
  const auto text = to_text(any_layer(3, 2)->extract_rules({"a", "b", "c"}, {"p", "q"}));
  const auto line =
      *rc::gen::element<std::string>("if a then", "if z then p", "if a then z", "a and b then p",
                                     "if a and then p", "if a b then p", "if \"a then p");
  const auto error = error_of([&] { modules::parse_rules(text + line + '\n', "file"); });
  RC_ASSERT(error.starts_with("file"));
  RC_ASSERT(error.find(std::to_string(std::ranges::count(text, '\n') + 1)) != std::string::npos);
}

}  // namespace
}  // namespace boat::test
