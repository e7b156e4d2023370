#include <boat/modules/detail/rule_syntax.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_set>
#include <utility>

#include <boat/detail/names.h>

namespace boat::modules::syntax {
namespace {

constexpr std::size_t kLineWidth = 100;

/// Whether a name can hold this byte without quotes. Bytes from 0x80 spell letters beyond ASCII.
bool is_word_byte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_' || byte == '-' || byte == '.' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

/// Whether a name needs quotes because rules use the word.
bool is_reserved(std::string_view word) {
  constexpr std::array kReserved{"if", "then", "and", "or", "not", "true"};
  return std::ranges::any_of(kReserved, [&](const char* keyword) { return spells(word, keyword); });
}

}  // namespace

bool spells(std::string_view word, std::string_view keyword) {
  return std::ranges::equal(word, keyword, {}, [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  });
}

std::string spelling(const std::string& name) {
  if (std::ranges::all_of(name, is_word_byte) && !is_reserved(name)) return name;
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

void Line::fail_expecting(std::string_view wanted) {
  if (at_end()) fail("expected ", wanted, " before the end of the line");
  if (next().find("\xC2\xA0") != std::string_view::npos) {  // It would look like a space.
    fail("expected ", wanted, ", got text with a no-break space. Use plain spaces.");
  }
  if (const auto code = static_cast<unsigned char>(next().front()); code < 0x20) {
    fail("expected ", wanted, ", got the control character ", static_cast<int>(code));
  }
  fail("expected ", wanted, ", got '", next().substr(0, 80), "'");
}

bool Line::accept(std::string_view keyword) {
  if (!spells(next(), keyword)) return false;
  rest_.remove_prefix(keyword.size());
  return true;
}

void Line::expect(std::initializer_list<std::string_view> keywords) {
  for (const auto keyword : keywords) {
    if (!accept(keyword)) fail_expecting(c10::str("'", keyword, "'"));
  }
}

std::string Line::name() {
  if (accept("\"")) return quoted_name();
  if (next().empty() || !is_word_byte(next().front()) || is_reserved(next()))
    fail_expecting("a name");
  return std::string(word());
}

std::string_view Line::next() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
  const auto length = std::ranges::find_if_not(rest_, is_word_byte) - rest_.begin();
  return rest_.substr(0, std::max<std::ptrdiff_t>(length, 1));
}

char Line::take() {
  if (rest_.empty()) fail("a quoted name lacks its closing quote");
  const char byte = rest_.front();
  rest_.remove_prefix(1);
  return byte;
}

char Line::escaped() {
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

std::string Line::quoted_name() {
  std::string text;
  for (char byte = take(); byte != '"'; byte = take()) text += byte == '\\' ? escaped() : byte;
  if (text.empty()) fail("a name cannot be empty");
  return text;
}

std::string_view Line::word() {
  const auto found = next();
  rest_.remove_prefix(found.size());
  return found;
}

std::string_view Line::rest() {
  next();
  return rest_;
}

int Line::read_version(int latest) {
  const auto found = name();
  for (int version = 1; version <= latest; ++version) {
    if (found == std::to_string(version)) return version;
  }
  fail("the file has format version ", found, ", but this release reads version ", latest,
       latest > 1 ? " and earlier" : "");
}

void for_each_line(std::string_view text, const std::string& source,
                   const std::function<void(Line&)>& visit) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (std::int64_t number = 1; !text.empty(); ++number) {
    const auto length = std::min(text.find_first_of("\r\n"), text.size());
    Line line(text.substr(0, length), c10::str(source, ", line ", number));
    visit(line);
    text.remove_prefix(length);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
}

void Names::declare(Line& line) {
  line.expect({":"});
  for (bool more = true; more; more = line.accept(",") && !line.at_end()) {
    auto name = line.name();
    if (!indices.emplace(name, list.size()).second) {
      line.fail("'", name, "' is among the ", heading, " twice");
    }
    list.push_back(std::move(name));
  }
}

std::int64_t Names::read(Line& line) const {
  const auto name = line.name();
  const auto found = indices.find(name);
  if (found == indices.end())
    line.fail("'", name, "' is not among the ", heading, ' ', where, '.',
              detail::suggestion(name, list));
  return found->second;
}

void read_preference(Line& line, const Names& classes, std::vector<std::int64_t>& preference) {
  line.expect({"fire", ":", "prefer"});
  if (!preference.empty()) line.fail("'when several fire' is stated twice");
  std::unordered_set<std::int64_t> listed;
  for (bool more = true; more; more = line.accept(",") && !line.at_end()) {
    const auto label = preference.emplace_back(classes.read(line));
    if (!listed.insert(label).second) line.fail("'", classes.list[label], "' is listed twice");
  }
  if (!line.at_end()) line.fail_expecting("','");
  for (const auto& name : classes.list) {
    if (!listed.contains(classes.indices.at(name))) line.fail("the class '", name, "' is missing");
  }
}

}  // namespace boat::modules::syntax
