// Refutes and mends a set of rules, and decodes a network's outputs, under one formula.

#include <ATen/ATen.h>

#include <iostream>

#include <boat/modules/cnf_loss.h>
#include <boat/modules/enforce.h>
#include <boat/modules/rule_text.h>

int main() {  // NOLINT(bugprone-exception-escape)
  using namespace boat::modules;
  const auto rules = parse_rules(R"(boat rules 1
      atoms: minor, income
      classes: refused, granted
      when several fire: prefer granted, refused
      when none fires: class refused
      if income then granted)");
  const BitMatrix inputs(at::tensor({0, 0, 0, 1, 1, 0, 1, 1}).view({4, 2}));
  const auto labels = rules.predict(inputs);

  //! [check]
  Cnf cnf;
  const auto minor = cnf.add_atom("minor");
  cnf.add_implication(minor, !cnf.add_atom("granted"), "no loans to minors");

  if (const auto found = rules.check(cnf)) std::cout << "Broken: " << found->description << '\n';
  const auto mended = enforce(rules, cnf, inputs, labels);
  //! [check]
  std::cout << mended;

  const CnfLoss constraint(cnf);
  const auto logits = at::tensor({3.0F, 1.0F}).view({1, 2});
  const auto valid = constraint->decode(logits);  // Zeros and ones, [batch, atoms].
  std::cout << valid << '\n';
  return rules.check(cnf) && !mended.check(cnf) && valid[0].equal(at::tensor({1.0F, 0.0F})) ? 0 : 1;
}
