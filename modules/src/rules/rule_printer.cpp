#include <boat/modules/rule_text.h>

#include <boat/modules/detail/rule_syntax.h>

namespace boat::modules {

using syntax::list_lines;
using syntax::spelling;

std::string to_text(const RuleSet& rules, const Rule& rule) {
  std::string conditions;
  for (const auto [atom, negated] : rule.conditions) {
    if (!conditions.empty()) conditions += " and ";
    conditions += (negated ? "not " : "") + spelling(rules.atoms().at(atom));
  }
  return "if " + (conditions.empty() ? "true" : conditions) + " then " +
         spelling(rules.classes().at(rule.label));
}

std::string policy_text(const RuleSet& rules) {
  const auto& [preference, default_class] = rules.policy();
  std::string order;
  for (const auto label : preference) {
    order += (order.empty() ? "" : ", ") + spelling(rules.classes()[label]);
  }
  return "when several fire: prefer " + order + "\nwhen none fires: " +
         (default_class ? "class " + spelling(rules.classes()[*default_class]) : "nearest") + '\n';
}

std::string to_text(const RuleSet& rules) {
  auto text = "boat rules " + std::to_string(syntax::kRuleSetVersion) + '\n' +
              list_lines("atoms", rules.atoms()) + list_lines("classes", rules.classes()) +
              policy_text(rules) + '\n';
  for (const auto& rule : rules.rules()) text += to_text(rules, rule) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& stream, const RuleSet& rules) {
  return stream << to_text(rules);
}

}  // namespace boat::modules
