#include <boat/modules/rule_text.h>

#include <regex>

#include "support/assertions.h"

namespace boat::test {
namespace {

using modules::parse_rules;
using modules::RuleSet;

// Format version 1. Every later release must read this text.
constexpr const char* kVersion1 = R"(boat rules 1
atoms: wings, "lays eggs", "not"
classes: bird, bat, Chauve-sourís
when several fire: prefer bat, bird, Chauve-sourís
when none fires: class bird

if wings and not "lays eggs" then bat
if "not" then Chauve-sourís
if true then bird
)";

RuleSet animals() {
  return {{"wings", "lays eggs", "not"},
          {"bird", "bat", "Chauve-sourís"},
          {{1, {{0, false}, {1, true}}}, {2, {{2, false}}}, {0, {}}},
          {.preference = {1, 0, 2}, .default_class = 0}};
}

std::string edited(const std::string& pattern, const std::string& replacement) {
  return std::regex_replace(kVersion1, std::regex(pattern), replacement);
}

TEST(RuleText, PrintsAndParsesVersion1) {
  EXPECT_EQ(to_text(animals()), kVersion1);
  EXPECT_EQ(parse_rules(kVersion1), animals());
}

TEST(RuleText, ReadsAFileHoweverItWasSavedOrTyped) {
  for (const auto& text :
       {edited("\n", "\r\n"), edited("\n", "\r"), "\xEF\xBB\xBF" + std::string(kVersion1),
        edited("\n$", ""), edited("\n", " \t\n\n  "), edited("\n", " # if \"a comment\n"),
        edited(", ", ","), edited("if ", "IF\t"), edited("wings, ", "wings,\natoms: ")}) {
    EXPECT_EQ(parse_rules(text), animals()) << text;
  }
}

TEST(RuleText, KeepsAHostileNameOneNameOnOneLine) {
  const RuleSet rules({"a\" then x\nif \\"}, {"x"}, {{0, {{0, false}}}});
  EXPECT_EQ(to_text(rules, rules.rules().front()), R"(if "a\" then x\x0aif \\" then x)");
  EXPECT_EQ(parse_rules(to_text(rules)), rules);
}

TEST(RuleText, ErrorsGiveTheSourceTheLineAndTheCause) {
  const auto parse = [](const std::string& pattern, const std::string& replacement) {
    return parse_rules(edited(pattern, replacement), "zoo.txt");
  };
  EXPECT_ERROR("zoo.txt, line 7: 'wing' is not among the atoms", parse("if wings", "if wing"));
  EXPECT_ERROR("line 9: 'owl' is not among the classes", parse("then bird", "then owl"));
  EXPECT_ERROR("line 7: a rule cannot hold 'or'", parse("wings and", "wings or"));
  EXPECT_ERROR("line 7: expected 'and' or 'then', got 'not'", parse("wings and", "wings"));
  EXPECT_ERROR("line 7: expected the end of the line, got 'x'", parse("then bat", "then bat x"));
  EXPECT_ERROR("line 9: expected a name before the end", parse("then bird", "then"));
  EXPECT_ERROR("line 2: a quoted name lacks its closing quote", parse("\"not\"\n", "\"not\n"));
  EXPECT_ERROR("line 2: in quotes, a backslash", parse("lays eggs", "lays\\eggs"));
  EXPECT_ERROR("line 3: 'bird' is among the classes twice", parse("bird, bat", "bird, bird"));
  EXPECT_ERROR("line 4: the class 'bat' is missing", parse("prefer bat, ", "prefer "));
  EXPECT_ERROR("zoo.txt: it lacks the line 'when none fires", parse("when none.*", ""));
  EXPECT_ERROR("line 1: the file has format version 2", parse("rules 1", "rules 2"));
  EXPECT_ERROR("line 1: a rule file is UTF-8 text", parse("^b", "\xFF\xFE"));
  EXPECT_ERROR("got text with a no-break space", parse("if true", "if\xC2\xA0true"));
  EXPECT_ERROR("got the control character 27", parse("if true", "\x1Bif true"));
  EXPECT_ERROR("it is empty", parse_rules(" \n"));
}

}  // namespace
}  // namespace boat::test
