#include <boat/modules/rule_text.h>

#include <algorithm>

#include "rule_syntax.h"

namespace boat::modules {
namespace {

constexpr std::size_t kLineWidth = 100;

/// Quotes a name unless it is a plain word, so that any text stays one name on one line.
std::string spelling(const std::string& name) {
  if (std::ranges::all_of(name, syntax::is_word_byte) && !syntax::is_reserved(name)) return name;
  std::string quoted = "\"";
  for (const char byte : name) {
    if (const auto code = static_cast<unsigned char>(byte); code < 0x20 || code == 0x7F) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      quoted += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    } else {
      if (byte == '"' || byte == '\\') quoted += '\\';
      quoted += byte;
    }
  }
  return quoted + '"';
}

/// Returns "heading: a, b, c", on as many such lines as it takes.
std::string list_lines(const std::string& heading, const std::vector<std::string>& names) {
  std::string text;
  std::string line;
  for (const auto& name : names) {
    const auto word = spelling(name);
    if (!line.empty() && line.size() + word.size() + 2 > kLineWidth) {
      text += line + '\n';
      line.clear();
    }
    line += line.empty() ? heading + ": " : ", ";
    line += word;
  }
  return line.empty() ? text : text + line + '\n';
}

}  // namespace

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
  auto text = "boat rules " + std::to_string(syntax::kFormatVersion) + '\n' +
              list_lines("atoms", rules.atoms()) + list_lines("classes", rules.classes()) +
              policy_text(rules) + '\n';
  for (const auto& rule : rules.rules()) text += to_text(rules, rule) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& stream, const RuleSet& rules) {
  return stream << to_text(rules);
}

}  // namespace boat::modules
