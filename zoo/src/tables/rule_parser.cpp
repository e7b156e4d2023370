#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/rule_file.h>
#include <boat/zoo/train/json.h>
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

using modules::syntax::Line;
using modules::syntax::Names;

constexpr std::uintmax_t kLargestFile = 64 << 20;

/// A name that is not UTF-8 would silently match no cell, and SQL and C cannot hold a zero byte.
void check_name(const Line& line, const std::string& name) {
  if (name.find('\0') != std::string::npos) line.fail("a name cannot hold a zero byte");
  try {
    std::ignore = Json(name).dump();
  } catch (const Json::type_error&) {
    line.fail("this line is not UTF-8. Save the file as UTF-8.");
  }
}

std::optional<Test> read_comparison(Line& line) {
  if (line.accept("≥")) return Test::AtLeast;
  if (line.accept("≤")) return Test::AtMost;
  if (line.accept(">")) return line.accept("=") ? Test::AtLeast : Test::Above;
  if (line.accept("<")) return line.accept("=") ? Test::AtMost : Test::Below;
  return std::nullopt;
}

double read_number(Line& line) {
  line.accept("+");
  std::string text(line.next());
  if (!as_number(text) && !as_number(text + '0')) line.fail_expecting("a number");
  line.word();
  if (!as_number(text) && line.accept("+")) text += line.name();  // As in 1e+06.
  if (!as_number(text)) line.fail("expected a number, got '", text, "'");
  return *as_number(text);
}

bool starts_with_thousands(std::string_view text) {
  return text.starts_with(',') && text.find_first_not_of("0123456789", 1) == 4;
}

/// Returns the record in a line's comment, if it is still about `subject`.
std::optional<Record> read_record(Line& line, const std::string& subject) {
  if (!line.at_end()) return std::nullopt;
  auto comment = line;
  if (!comment.accept("#") || !comment.accept("covers")) return std::nullopt;
  const auto number = [&] { return as_number(comment.word()).value_or(-1); };
  const double rows = number();
  if (rows < 0 || rows > 1e15 || !comment.accept(",") || !comment.accept("precision"))
    return std::nullopt;
  const Record record{static_cast<std::int64_t>(rows), number()};
  if (record.precision < 0 || record.precision > 1) return std::nullopt;
  return line.rest().starts_with(record_comment(record, subject)) ? std::optional(record)
                                                                  : std::nullopt;
}

class Parser {
 public:
  void read(Line& line) {
    if (line.at_end()) return;
    if (!has_header_) {
      read_header(line);
    } else if (line.accept("if")) {
      read_rule(line, /*locked=*/false);
    } else if (line.accept("lock")) {
      line.expect({"if"});
      read_rule(line, /*locked=*/true);
    } else if (line.accept("target")) {
      line.expect({":"});
      if (!model_.target.name.empty()) line.fail("the target is stated twice");
      check_name(line, model_.target.name = line.name());
    } else if (line.accept("classes")) {
      if (!model_.preference.empty()) line.fail("classes must come before 'when several fire'");
      declare(line, classes_, model_.target.categories);
    } else if (line.accept("number")) {
      read_field(line, Type::Number);
    } else if (line.accept("category")) {
      read_field(line, Type::Category);
    } else if (line.accept("when")) {
      line.accept("several") ? read_preference(line, classes_, model_.preference)
                             : read_fallback(line);
    } else {
      line.fail_expecting("'if', 'lock if', 'number', 'category', 'target:', 'classes:' or 'when'");
    }
    if (!line.at_end()) line.fail_expecting("the end of the line");
  }

  Model finish(const Line& file) {
    if (!has_header_)
      file.fail("it is empty, but a table's rule file starts with 'boat table rules 1'");
    if (model_.target.name.empty()) file.fail("it lacks the line 'target: COLUMN'");
    if (columns_.indices.contains(model_.target.name))
      file.fail("the target cannot be among the columns");
    if (model_.preference.empty()) file.fail("it lacks the line 'when several fire: prefer ...'");
    if (!has_fallback_) file.fail("it lacks the line 'when none fires: class ...'");
    return std::move(model_);
  }

 private:
  void read_header(Line& line) {
    const bool is_ours = line.accept("boat");
    if (is_ours && line.accept("rules")) {
      line.fail("these rules are about concepts, not a table. Use them with 'boat zoo'.");
    }
    if (!is_ours || !line.accept("table") || !line.accept("rules") || line.at_end()) {
      line.fail("a table's rule file is UTF-8 text that starts with 'boat table rules 1'");
    }
    line.expect_version(kFormatVersion);
    has_header_ = true;
  }

  /// Reads more of `names`, and adds them to `list` too.
  static void declare(Line& line, Names& names, std::vector<std::string>& list) {
    names.declare(line);
    while (list.size() < names.list.size()) {
      const auto& name = list.emplace_back(names.list[list.size()]);
      check_name(line, name);
      if (is_missing(name)) line.fail("'", name, "' stands for a missing value: use 'is missing'");
      if (trimmed(name) != name) line.fail("'", name, "' has spaces around it, which cells lose");
    }
  }

  void read_field(Line& line, Type type) {
    const auto name = line.name();
    check_name(line, name);
    const auto [place, is_new] = columns_.indices.emplace(name, columns_.list.size());
    if (is_new) {
      columns_.list.push_back(name);
      model_.fields.push_back({name, type});
      categories_.push_back({"categories of '" + name + "'"});
    }
    auto& field = model_.fields[place->second];
    if (field.type != type) line.fail("'", name, "' cannot be both a number and a category");
    if (type == Type::Category && !line.at_end())
      declare(line, categories_[place->second], field.categories);
  }

  void read_fallback(Line& line) {
    if (!line.accept("none")) line.fail_expecting("'several' or 'none'");
    line.expect({"fires", ":", "class"});
    if (std::exchange(has_fallback_, true)) line.fail("'when none fires' is stated twice");
    model_.default_class = classes_.read(line);
    model_.default_record = read_record(line, class_text(model_, model_.default_class));
  }

  double read_value(Line& line, std::int64_t field) const {
    if (model_.fields[field].type == Type::Number) return read_number(line);
    return static_cast<double>(categories_[field].read(line));
  }

  std::vector<double> read_set(Line& line, std::int64_t field) const {
    line.expect({"{"});
    std::vector<double> values;
    do {
      values.push_back(read_value(line, field));
      if (model_.fields[field].type == Type::Number && starts_with_thousands(line.rest())) {
        line.fail("write numbers without thousands separators, and a space after each comma");
      }
    } while (line.accept(","));
    if (!line.accept("}")) line.fail_expecting("',' or '}'");
    return values;
  }

  [[nodiscard]] std::int64_t ordered(const Line& line, std::int64_t field) const {
    if (model_.fields[field].type == Type::Number) return field;
    line.fail("'", columns_.list[field],
              "' holds categories, which have no order. Use =, != or in.");
  }

  Condition read_test(Line& line, std::int64_t field) const {
    if (auto ahead = line; ahead.accept("<") && ahead.accept(">")) {
      line = ahead;
      return {field, Test::NotIn, {read_value(line, field)}};
    }
    if (const auto test = read_comparison(line))
      return {ordered(line, field), *test, {read_number(line)}};
    if (line.accept("is")) {
      const bool negated = line.accept("not");
      line.expect({"missing"});
      return {field, negated ? Test::Present : Test::Missing};
    }
    if (line.accept("in")) return {field, Test::In, read_set(line, field)};
    if (line.accept("not")) {
      line.expect({"in"});
      return {field, Test::NotIn, read_set(line, field)};
    }
    if (line.accept("≠")) return {field, Test::NotIn, {read_value(line, field)}};
    const bool negated = line.accept("!");
    if (!line.accept("=")) line.fail_expecting("<, <=, >, >=, =, !=, 'in', 'not in' or 'is'");
    if (!negated) line.accept("=");
    return {field, negated ? Test::NotIn : Test::In, {read_value(line, field)}};
  }

  void read_condition(Line& line, std::vector<Condition>& conditions) const {
    if (line.accept("not")) line.fail("'not' cannot start a condition: write the opposite test");
    if (!as_number(line.next())) {
      conditions.push_back(read_test(line, columns_.read(line)));
      return;
    }
    const double value = read_number(line);
    const auto test = read_comparison(line);
    if (!test) line.fail_expecting("< or <= after a number (a column's name may need quotes)");
    const auto field = ordered(line, columns_.read(line));
    constexpr std::array kMirrored{Test::Below, Test::AtMost, Test::Above, Test::AtLeast};
    conditions.push_back({field, kMirrored.at(static_cast<int>(*test)), {value}});
    if (const auto other = read_comparison(line))
      conditions.push_back({field, *other, {read_number(line)}});
  }

  void read_rule(Line& line, bool locked) {
    Rule rule{.locked = locked};
    for (bool more = !line.accept("true"); more; more = line.accept("and")) {
      read_condition(line, rule.conditions);
    }
    if (line.accept("or"))
      line.fail("a rule cannot hold 'or': use 'in {a, b}', or write two rules");
    if (!line.accept("then")) line.fail_expecting("'and' or 'then'");
    rule.label = classes_.read(line);
    rule.record = read_record(line, to_text(model_, rule));
    model_.rules.push_back(std::move(rule));
  }

  Model model_{.target = {"", Type::Category}};
  Names classes_{"classes"};
  Names columns_{"columns"};
  std::vector<Names> categories_;  ///< Of each column.
  bool has_header_ = false;
  bool has_fallback_ = false;
};

}  // namespace

Model parse_model(std::string_view text, const std::string& source) {
  Parser parser;
  modules::syntax::for_each_line(text, source, [&](Line& line) { parser.read(line); });
  return parser.finish(Line("", source));
}

Model load(const std::filesystem::path& file) {
  TORCH_CHECK_VALUE(!is_regular_file(file) || file_size(file) <= kLargestFile, file.string(),
                    " is past the limit of 64 MiB for a rule file");
  return parse_model(detail::read_file(file), file.string());
}

}  // namespace boat::zoo::tables
