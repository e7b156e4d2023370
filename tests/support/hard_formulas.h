#pragma once

#include <boat/modules/rule_set.h>

/// One pigeon more than there are holes cannot each have a hole of their own. A SAT solver needs
/// exponential time to see that.
namespace boat::test {

/// Returns rules whose answer is always `crowded`. Atom `holes * p + h` puts pigeon p in hole h.
inline modules::RuleSet pigeonhole_rules(std::int64_t holes) {
  std::vector<modules::Rule> rules;
  for (std::int64_t pigeon = 0; pigeon <= holes; ++pigeon) {
    modules::Rule has_no_hole{1};
    for (std::int64_t hole = 0; hole < holes; ++hole) {
      has_no_hole.conditions.push_back({holes * pigeon + hole, /*negated=*/true});
      for (std::int64_t other = 0; other < pigeon; ++other)
        rules.push_back({1, {{holes * pigeon + hole}, {holes * other + hole}}});
    }
    rules.push_back(has_no_hole);
  }
  return {modules::numbered_names("x", holes * (holes + 1), 1),
          {"roomy", "crowded"},
          rules,
          {.default_class = 0}};
}

/// Returns a formula that nothing satisfies: that none of those rules fires.
inline modules::Cnf pigeonhole_formula(std::int64_t holes) {
  const auto rules = pigeonhole_rules(holes);
  modules::Cnf cnf;
  for (const auto& name : rules.atoms()) cnf.add_atom(name);
  for (const auto& rule : rules.rules()) {
    std::vector<modules::CnfLiteral> clause;
    clause.reserve(rule.conditions.size());
    for (const auto [atom, negated] : rule.conditions)
      clause.push_back(negated ? modules::CnfLiteral(atom) : !modules::CnfLiteral(atom));
    cnf.add_clause(clause);
  }
  return cnf;
}

}  // namespace boat::test
