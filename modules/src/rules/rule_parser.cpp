#include <boat/modules/rule_text.h>

#include <utility>

#include <boat/modules/detail/rule_syntax.h>

namespace boat::modules {
namespace {

using syntax::Line;
using syntax::Names;

class RuleParser {
 public:
  void read(Line& line) {
    if (line.at_end()) return;
    if (!has_header_) {
      read_header(line);
    } else if (line.accept("if")) {
      read_rule(line);
    } else if (line.accept("atoms")) {
      atoms_.declare(line);
    } else if (line.accept("classes")) {
      if (!policy_.preference.empty()) line.fail("classes must come before 'when several fire'");
      classes_.declare(line);
    } else if (line.accept("when")) {
      line.accept("several") ? read_preference(line, classes_, policy_.preference)
                             : read_fallback(line);
    } else {
      line.fail_expecting("'if', 'atoms:', 'classes:' or 'when'");
    }
    if (!line.at_end()) line.fail_expecting("the end of the line");
  }

  RuleSet finish(const Line& file) {
    if (!has_header_) file.fail("it is empty, but a rule file starts with 'boat rules 1'");
    if (policy_.preference.empty()) file.fail("it lacks the line 'when several fire: prefer ...'");
    if (!has_fallback_) file.fail("it lacks the line 'when none fires: ...'");
    return {std::move(atoms_.list), std::move(classes_.list), std::move(rules_), policy_};
  }

 private:
  void read_header(Line& line) {
    if (!line.accept("boat") || !line.accept("rules") || line.at_end()) {
      line.fail("a rule file is UTF-8 text that starts with 'boat rules 1'");
    }
    line.read_version(syntax::kRuleSetVersion);
    has_header_ = true;
  }

  void read_rule(Line& line) {
    Rule rule;
    for (bool more = !line.accept("true"); more; more = line.accept("and")) {
      const bool negated = line.accept("not");
      rule.conditions.push_back({atoms_.read(line), negated});
    }
    if (line.accept("or")) line.fail("a rule cannot hold 'or': write each side as its own rule");
    if (!line.accept("then")) line.fail_expecting("'and' or 'then'");
    rule.label = classes_.read(line);
    rules_.push_back(std::move(rule));
  }

  void read_fallback(Line& line) {
    if (!line.accept("none")) line.fail_expecting("'several' or 'none'");
    line.expect({"fires", ":"});
    if (std::exchange(has_fallback_, true)) line.fail("'when none fires' is stated twice");
    if (line.accept("nearest")) return;
    if (!line.accept("class")) line.fail_expecting("'nearest' or 'class NAME'");
    policy_.default_class = classes_.read(line);
  }

  Names atoms_{"atoms"};
  Names classes_{"classes"};
  std::vector<Rule> rules_;
  Policy policy_;
  bool has_header_ = false;
  bool has_fallback_ = false;
};

}  // namespace

RuleSet parse_rules(std::string_view text, const std::string& source) {
  RuleParser parser;
  syntax::for_each_line(text, source, [&](Line& line) { parser.read(line); });
  return parser.finish(Line("", source));
}

}  // namespace boat::modules
