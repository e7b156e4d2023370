#include <boat/modules/rule_text.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "rule_syntax.h"

namespace boat::modules {
namespace {

/// A cursor over one line's words, names and punctuation.
class Line {
 public:
  Line(std::string_view text, std::string place) : rest_(text), place_(std::move(place)) {}

  template <typename... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    C10_THROW_ERROR(ValueError, c10::str(place_, ": ", parts...));
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) {
    if (at_end()) fail("expected ", wanted, " before the end of the line");
    if (next().find("\xC2\xA0") != std::string_view::npos) {  // It would look like a space.
      fail("expected ", wanted, ", got text with a no-break space. Use plain spaces.");
    }
    if (const auto code = static_cast<unsigned char>(next().front()); code < 0x20) {
      fail("expected ", wanted, ", got the control character ", static_cast<int>(code));
    }
    fail("expected ", wanted, ", got '", next().substr(0, 80), "'");
  }

  bool at_end() { return next().empty() || next() == "#"; }

  /// Consumes the next word or mark if it is `keyword`.
  bool accept(std::string_view keyword) {
    if (!syntax::spells(next(), keyword)) return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  void expect(std::initializer_list<std::string_view> keywords) {
    for (const auto keyword : keywords) {
      if (!accept(keyword)) fail_expecting(c10::str("'", keyword, "'"));
    }
  }

  std::string name() {
    if (accept("\"")) return quoted_name();
    const auto word = next();
    if (word.empty() || !syntax::is_word_byte(word.front()) || syntax::is_reserved(word)) {
      fail_expecting("a name");
    }
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

 private:
  /// Returns the next word or single mark, without consuming it.
  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    const auto length = std::ranges::find_if_not(rest_, syntax::is_word_byte) - rest_.begin();
    return rest_.substr(0, std::max<std::ptrdiff_t>(length, 1));
  }

  char take() {
    if (rest_.empty()) fail("a quoted name lacks its closing quote");
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  char escaped() {
    const char kind = take();
    if (kind == '"' || kind == '\\') return kind;
    if (kind == 'x') {
      const std::array digits{take(), take()};
      unsigned char code = 0;
      const auto* end = digits.data() + digits.size();
      if (std::from_chars(digits.data(), end, code, 16).ptr == end) return static_cast<char>(code);
    }
    fail(R"(in quotes, a backslash must start \", \\ or \x and two hexadecimal digits)");
  }

  std::string quoted_name() {
    std::string text;
    for (char byte = take(); byte != '"'; byte = take()) text += byte == '\\' ? escaped() : byte;
    if (text.empty()) fail("a name cannot be empty");
    return text;
  }

  std::string_view rest_;
  std::string place_;
};

/// The atoms or the classes declared so far.
struct Names {
  const char* heading;
  std::vector<std::string> list = {};
  std::unordered_map<std::string, std::int64_t> indices = {};

  void declare(Line& line) {
    line.expect({":"});
    for (bool more = true; more; more = line.accept(",") && !line.at_end()) {
      auto name = line.name();
      if (!indices.emplace(name, list.size()).second) {
        line.fail("'", name, "' is among the ", heading, " twice");
      }
      list.push_back(std::move(name));
    }
  }

  std::int64_t read(Line& line) const {
    const auto name = line.name();
    const auto found = indices.find(name);
    if (found == indices.end()) line.fail("'", name, "' is not among the ", heading, " above");
    return found->second;
  }
};

class Parser {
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
      line.accept("several") ? read_preference(line) : read_fallback(line);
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
    if (const auto version = line.name(); version != std::to_string(syntax::kFormatVersion)) {
      line.fail("the file has format version ", version, ", but this release reads version ",
                syntax::kFormatVersion);
    }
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

  void read_preference(Line& line) {
    line.expect({"fire", ":", "prefer"});
    if (!policy_.preference.empty()) line.fail("'when several fire' is stated twice");
    std::unordered_set<std::int64_t> listed;
    for (bool more = true; more; more = line.accept(",") && !line.at_end()) {
      const auto label = policy_.preference.emplace_back(classes_.read(line));
      if (!listed.insert(label).second) line.fail("'", classes_.list[label], "' is listed twice");
    }
    if (!line.at_end()) line.fail_expecting("','");
    for (const auto& name : classes_.list) {
      if (!listed.contains(classes_.indices[name])) line.fail("the class '", name, "' is missing");
    }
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
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Parser parser;
  for (std::int64_t number = 1; !text.empty(); ++number) {
    const auto length = std::min(text.find_first_of("\r\n"), text.size());
    Line line(text.substr(0, length), c10::str(source, ", line ", number));
    parser.read(line);
    text.remove_prefix(length);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return parser.finish(Line("", source));
}

}  // namespace boat::modules
