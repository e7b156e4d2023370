#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/rule_file.h>

#include <boat/zoo/tables/detail/spellings.h>
#include "records.h"
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

using modules::syntax::Line;
using modules::syntax::Names;

constexpr std::uintmax_t kLargestFile = 64 << 20;

/// A name that is not UTF-8 would silently match no cell, and SQL and C cannot hold a zero byte.
void check_name(const Line& line, const std::string& name) {
  if (name.find('\0') != std::string::npos) line.fail("a name cannot hold a zero byte");
  if (!is_utf8(name)) line.fail("this line is not UTF-8. Save the file as UTF-8.");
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

/// Consumes a date or a time, which may be several words, as in `2024-07-01 12:30:00`.
std::string read_moment_text(Line& line) {
  if (line.next() == "\"") return line.name();
  std::string text(line.word());
  if (auto ahead = line; is_whole_numeral(ahead.word()) && ahead.accept(":"))
    (text += ' ') += line.word();
  while (line.accept(":")) (text += ':') += line.word();
  return text;
}

/// Reads a value of a column that is not of categories.
double read_literal(Line& line, Type type) {
  if (type == Type::Number) return read_number(line);
  if (type == Type::Boolean) {
    auto ahead = line;
    const auto truth = read_truth(line.next() == "\"" ? ahead.name() : std::string(ahead.word()));
    if (!truth) line.fail_expecting("true or false");
    line = ahead;
    return *truth ? 1 : 0;
  }
  const auto text = read_moment_text(line);
  const auto seconds = as_moment(type, text);
  // A zone could move a date out of the years that can be printed.
  if (!seconds || !as_moment(type, Field{"", type}.text_of(*seconds))) {
    line.fail(
        "expected ",
        type == Type::Date ? "a date, as in 2024-12-31 or 2024-12-31 14:30" : "a time, as in 14:30",
        ", got '", text.substr(0, 80), "'");
  }
  return *seconds;
}

Notation read_notation(Line& line, Type type) {
  const auto index = std::ranges::find(kNotationExamples, line.name()) - kNotationExamples.begin();
  const bool is_of_dates = index >= static_cast<int>(Notation::DayFirst);
  if (index == std::ssize(kNotationExamples) || type != (is_of_dates ? Type::Date : Type::Number)) {
    line.fail(
        R"(a number may be like "1,234.5", "1234,5" or "1.234,5", and a date like "31/12/2024", )"
        R"("12/31/2024" or "24-12-31")");
  }
  return static_cast<Notation>(index);
}

/// The categories of a column, or the classes, as far as they are declared.
struct Categories {
  Categories(std::string heading, const Field& field) : names{std::move(heading)}, index(field) {}

  /// Reads more of them into `field`.
  void declare(Line& line, Field& field) {
    names.declare(line);
    auto& list = field.categories;
    while (list.size() < names.list.size()) {
      const auto& name = list.emplace_back(names.list[list.size()]);
      check_name(line, name);
      if (is_missing(name)) line.fail("'", name, "' stands for a missing value: use 'is missing'");
      if (trimmed(name) != name) line.fail("'", name, "' has spaces around it, which cells lose");
      if (const auto same = index.add(name)) {
        line.fail("'", name, "' is another spelling of '", list[*same],
                  "'. Remove it, or start the declaration with 'exact'.");
      }
    }
  }

  /// Reads one in any spelling that its field accepts.
  std::int64_t read(Line& line) const {
    auto ahead = line;
    const auto name = ahead.accept("true") ? "true" : ahead.name();
    check_name(line, name);
    const auto found = index.find(name);
    if (!found) return names.read(line);  // For its message.
    line = ahead;
    return *found;
  }

  Names names;
  CategoryIndex index;
};

class Parser {
 public:
  void read(Line& line) {
    if (line.at_end()) return;
    if (version_ == 0) {
      read_header(line);
    } else if (line.accept("if")) {
      add_rule(line, /*locked=*/false);
    } else if (line.accept("lock")) {
      line.expect({"if"});
      add_rule(line, /*locked=*/true);
    } else if (line.accept("target")) {
      line.expect({":"});
      if (!model_.target.name.empty()) line.fail("the target is stated twice");
      check_name(line, model_.target.name = line.name());
    } else if (line.accept("spellings")) {
      read_spellings(line);
    } else if (line.accept("when")) {
      line.accept("several") ? read_preference(line, classes_.names, model_.preference)
                             : read_fallback(line);
    } else {
      read_declaration(line);
    }
    if (!line.at_end()) line.fail_expecting("the end of the line");
  }

  Model finish(const Line& file) {
    if (version_ == 0)
      file.fail("it is empty, but a table's rule file starts with 'boat table rules 2'");
    if (model_.target.name.empty()) file.fail("it lacks the line 'target: COLUMN'");
    if (columns_.indices.contains(model_.target.name))
      file.fail("the target cannot be among the columns");
    if (model_.preference.empty()) file.fail("it lacks the line 'when several fire: prefer ...'");
    if (!has_fallback_) file.fail("it lacks the line 'when none fires: class ...'");
    records_.push_back(default_record_);
    keep_fresh_records(model_, std::move(records_), version_);
    return std::move(model_);
  }

  /// Reads requirements about the columns and classes that have been declared.
  std::vector<Requirement> read_requirements(const Requirements& requirements) {
    columns_.where = classes_.names.where = "of the model";
    for (auto& each : categories_) each.names.where = "in the model";
    std::vector<Requirement> all;
    modules::syntax::for_each_line(requirements.text, requirements.source, [&](Line& line) {
      if (!is_utf8(line.rest())) line.fail("this line is not UTF-8. Save the file as UTF-8.");
      if (line.at_end()) return;
      if (all.empty() && line.accept("boat")) {
        line.expect({"requirements"});
        line.read_version(kRequirementsVersion);
      } else {
        const bool is_always = line.accept("always");
        if (!is_always && !line.accept("never")) line.fail_expecting("'never if' or 'always if'");
        line.expect({"if"});
        all.push_back({read_rule(line), is_always, line.place()});
      }
      if (!line.at_end()) line.fail_expecting("the end of the line");
    });
    TORCH_CHECK_VALUE(!all.empty(), requirements.source,
                      ": it has no requirement, such as 'never if age < 18 then granted'");
    return all;
  }

 private:
  void read_header(Line& line) {
    const bool is_ours = line.accept("boat");
    if (is_ours && line.accept("rules")) {
      line.fail("these rules are about concepts, not a table. Use them with 'boat zoo'.");
    }
    if (!is_ours || !line.accept("table") || !line.accept("rules") || line.at_end()) {
      line.fail("a table's rule file is UTF-8 text that starts with 'boat table rules 2'");
    }
    version_ = line.read_version(kFormatVersion);
  }

  void read_declaration(Line& line) {
    const bool exact = line.accept("exact") || version_ == 1;
    if (line.accept("classes")) {
      if (!model_.preference.empty()) line.fail("classes must come before 'when several fire'");
      auto& target = model_.target;
      if (target.categories.empty()) {
        target.exact = exact;
        classes_ = {"classes", target};
      }
      if (target.exact != exact) line.fail("all lines of classes must be exact, or none");
      classes_.declare(line, target);
      return;
    }
    for (const auto type : {Type::Number, Type::Category, Type::Boolean, Type::Date, Type::Time}) {
      if (!line.accept(type_name(type))) continue;
      read_field(line, type, exact && type <= Type::Category);
      return;
    }
    line.fail_expecting("'if', 'lock if', a column's type, 'target:', 'classes:' or 'when'");
  }

  void read_field(Line& line, Type type, bool exact) {
    const auto name = line.name();
    check_name(line, name);
    const auto [place, is_new] = columns_.indices.emplace(name, columns_.list.size());
    if (is_new) {
      columns_.list.push_back(name);
      model_.fields.push_back({.name = name, .type = type, .exact = exact});
      categories_.emplace_back("categories of '" + name + "'", model_.fields.back());
    }
    auto& field = model_.fields[place->second];
    if (field.type != type)
      line.fail("'", name, "' cannot be both a ", type_name(field.type), " and a ",
                type_name(type));
    if (field.exact != exact) line.fail("all lines of '", name, "' must be exact, or none");
    if (line.accept("like")) field.notation = read_notation(line, type);
    if (type == Type::Category && !line.at_end()) categories_[place->second].declare(line, field);
  }

  void read_spellings(Line& line) {
    const auto index = columns_.read(line);
    Names spellings{"spellings"};
    spellings.declare(line);
    for (auto& spelling : spellings.list) {
      check_name(line, spelling);
      if (!categories_[index].index.find(spelling))
        line.fail("'", spelling, "' is no spelling of a category of '", columns_.list[index],
                  "' above");
      auto& known = model_.fields[index].spellings;
      if (std::ranges::count(known, spelling) == 0) known.push_back(std::move(spelling));
    }
  }

  void read_fallback(Line& line) {
    if (!line.accept("none")) line.fail_expecting("'several' or 'none'");
    line.expect({"fires", ":", "class"});
    if (std::exchange(has_fallback_, true)) line.fail("'when none fires' is stated twice");
    model_.default_class = classes_.read(line);
    default_record_ = read_record(line, classes_.names);
  }

  double read_value(Line& line, std::int64_t field) const {
    const auto type = model_.fields[field].type;
    if (type != Type::Category) return read_literal(line, type);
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
    const auto type = model_.fields[field].type;
    if (is_ordered(type)) return field;
    line.fail("'", columns_.list[field], "' is a ", type_name(type),
              ", which has no order. Use =, != or in.");
  }

  Condition read_test(Line& line, std::int64_t field) const {
    if (auto ahead = line; ahead.accept("<") && ahead.accept(">")) {
      line = ahead;
      return {field, Test::NotIn, {read_value(line, field)}};
    }
    if (const auto test = read_comparison(line))
      return {ordered(line, field), *test, {read_value(line, field)}};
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
    if (!starts_an_interval(model_, line.next())) {
      conditions.push_back(read_test(line, columns_.read(line)));
      return;
    }
    // How to read the first value shows only at the column's name, so it is read twice.
    auto start = line;
    if (auto ahead = line; as_number(ahead.word()) && !ahead.accept(":")) {
      read_number(line);
    } else {
      read_moment_text(line);
    }
    const auto test = read_comparison(line);
    if (!test) line.fail_expecting("< or <= after a value (a column's name may need quotes)");
    const auto field = ordered(line, columns_.read(line));
    const double value = read_value(start, field);
    if (!read_comparison(start)) start.fail_expecting("< or <= after a number");
    constexpr std::array kMirrored{Test::Below, Test::AtMost, Test::Above, Test::AtLeast};
    conditions.push_back({field, kMirrored.at(static_cast<int>(*test)), {value}});
    if (const auto other = read_comparison(line))
      conditions.push_back({field, *other, {read_value(line, field)}});
  }

  Rule read_rule(Line& line) const {
    Rule rule;
    for (bool more = !line.accept("true"); more; more = line.accept("and")) {
      read_condition(line, rule.conditions);
    }
    if (line.accept("or"))
      line.fail("a rule cannot hold 'or': use 'in {a, b}', or write two rules");
    if (!line.accept("then")) line.fail_expecting("'and' or 'then'");
    rule.label = classes_.read(line);
    return rule;
  }

  void add_rule(Line& line, bool locked) {
    model_.rules.emplace_back(read_rule(line)).locked = locked;
    records_.push_back(read_record(line, classes_.names));
  }

  Model model_{.target = {"", Type::Category}};
  Categories classes_{"classes", model_.target};
  Names columns_{"columns"};
  std::vector<Categories> categories_;                ///< Of each column.
  std::vector<std::optional<StatedRecord>> records_;  ///< Of each rule.
  std::optional<StatedRecord> default_record_;
  int version_ = 0;  ///< 0 until the first line is read.
  bool has_fallback_ = false;
};

std::string read_limited(const std::filesystem::path& file) {
  TORCH_CHECK_VALUE(!is_regular_file(file) || file_size(file) <= kLargestFile, file.string(),
                    " is past the limit of 64 MiB for rules or requirements");
  return detail::read_file(file);
}

}  // namespace

Model parse_model(std::string_view text, const std::string& source) {
  Parser parser;
  modules::syntax::for_each_line(text, source, [&](Line& line) { parser.read(line); });
  return parser.finish(Line("", source));
}

Model load(const std::filesystem::path& file) {
  return parse_model(read_limited(file), file.string());
}

std::vector<Requirement> parse_requirements(const Model& model, const Requirements& requirements) {
  Parser parser;
  const auto declarations =
      c10::str("boat table rules ", kFormatVersion, '\n', declarations_text(model));
  modules::syntax::for_each_line(declarations, "the model", [&](Line& line) { parser.read(line); });
  return parser.read_requirements(requirements);
}

Requirements load_requirements(const std::filesystem::path& file) {
  return {read_limited(file), file.string()};
}

bool is_as_fitted(const std::filesystem::path& file) {
  try {
    const auto model = load(file);
    const auto is_learned = [](const Rule& rule) { return rule.record && !rule.locked; };
    return model.default_record && std::ranges::all_of(model.rules, is_learned) &&
           std::ranges::is_sorted(model.rules, {},
                                  [&](const Rule& rule) { return rank_in_file(model, rule); }) &&
           to_text(model) == detail::read_file(file);
  } catch (const c10::ValueError&) {
    return false;
  }
}

}  // namespace boat::zoo::tables
