#pragma once

#include <c10/util/Exception.h>

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// What all kinds of rule file share: words, quoted names, lists, comments and errors.
namespace boat::modules::syntax {

/// Of the files that hold a RuleSet.
inline constexpr int kRuleSetVersion = 1;

/// Compares a word, in any case, with a lower-case keyword.
bool spells(std::string_view word, std::string_view keyword);

/// Quotes a name unless it is a plain word, so that any text stays one name on one line.
std::string spelling(const std::string& name);

/// Returns "heading: a, b, c", on as many such lines as it takes.
std::string list_lines(const std::string& heading, const std::vector<std::string>& names);

/// A cursor over one line's words, names and punctuation.
class Line {
 public:
  Line(std::string_view text, std::string place) : rest_(text), place_(std::move(place)) {}

  template <typename... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    C10_THROW_ERROR(ValueError, c10::str(place_, ": ", parts...));
  }
  [[noreturn]] void fail_expecting(std::string_view wanted);
  [[nodiscard]] const std::string& place() const { return place_; }

  /// Returns the next word or single mark, without consuming it.
  std::string_view next();
  /// Returns that, and consumes it.
  std::string_view word();
  /// Returns all from there on.
  std::string_view rest();
  bool at_end() { return next().empty() || next() == "#"; }

  /// Consumes the next word or mark if it is `keyword`, in any case.
  bool accept(std::string_view keyword);
  void expect(std::initializer_list<std::string_view> keywords);
  /// Reads a format's version, which must be from 1 to `latest`.
  int read_version(int latest);
  std::string name();

 private:
  char take();
  char escaped();
  std::string quoted_name();

  std::string_view rest_;
  std::string place_;
};

/// Calls `visit` with each line, whatever the line endings.
void for_each_line(std::string_view text, const std::string& source,
                   const std::function<void(Line&)>& visit);

/// The names of one kind that a file has declared so far.
struct Names {
  std::string heading;
  std::vector<std::string> list = {};
  std::unordered_map<std::string, std::int64_t> indices = {};
  std::string where = "above";  ///< Where messages say that they are declared.

  /// Reads a colon and further names.
  void declare(Line& line);
  /// Reads one of them, and returns its index.
  std::int64_t read(Line& line) const;
};

/// Reads what follows "when several".
void read_preference(Line& line, const Names& classes, std::vector<std::int64_t>& preference);

}  // namespace boat::modules::syntax
