#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/detail/dates.h>
#include <boat/zoo/tables/rule_file.h>
#include "records.h"
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

namespace syntax = modules::syntax;

std::string field_text(const Model& model, const Field& field) {
  return starts_an_interval(model, field.name) ? '"' + field.name + '"'
                                               : syntax::spelling(field.name);
}

std::string value_text(const Field& field, double value) {
  const auto text = field.text_of(value);
  return field.type == Type::Category ? syntax::spelling(text) : text;
}

std::string declaration(const Model& model, const Field& field) {
  const auto name = field_text(model, field);
  auto heading = fmt::format("{}{} {}", field.exact ? "exact " : "", type_name(field.type), name);
  if (field.notation != Notation::Usual)
    heading += fmt::format(" like \"{}\"", kNotationExamples.at(static_cast<int>(field.notation)));
  if (field.categories.empty()) return heading + '\n';
  return syntax::list_lines(heading, field.categories) +
         syntax::list_lines("spellings " + name, field.spellings);
}

bool is_interval(const Condition& lower, const Condition& upper) {
  return lower.field == upper.field && lower.test <= Test::AtLeast && upper.is_bound() &&
         upper.test >= Test::Below;
}

}  // namespace

std::optional<double> as_moment(Type type, std::string_view text) {
  if (type == Type::Time) return read_time(text);
  const bool is_iso = text.size() >= 10 && text[4] == '-' && text[7] == '-' &&
                      text.substr(0, 4).find_first_not_of("0123456789") == std::string_view::npos;
  return is_iso ? DateCell(text).readings[0] : std::nullopt;
}

bool starts_an_interval(const Model& model, std::string_view word) {
  if (as_number(word)) return true;
  // Only the digits of a day: the hour may follow after a T.
  return as_moment(Type::Date, word.substr(0, 10)) &&
         word.find_first_not_of("0123456789-T") == std::string_view::npos &&
         std::ranges::count(model.fields, Type::Date, &Field::type) > 0;
}

std::string declarations_text(const Model& model) {
  auto text = fmt::format("target: {}\n{}\n", syntax::spelling(model.target.name),
                          syntax::list_lines(model.target.exact ? "exact classes" : "classes",
                                             model.target.categories));
  for (const auto& field : model.fields) text += declaration(model, field);
  return text;
}

std::string preference_text(const Model& model) {
  std::vector<std::string> order;
  order.reserve(model.preference.size());
  for (const auto label : model.preference) order.push_back(class_text(model, label));
  return fmt::format("{}", fmt::join(order, ", "));
}

std::string class_text(const Model& model, std::int64_t label) {
  return syntax::spelling(model.target.categories.at(label));
}

std::string to_text(const Model& model, const Condition& condition) {
  const auto& field = model.fields.at(condition.field);
  const auto name = field_text(model, field);
  if (condition.test == Test::Missing) return name + " is missing";
  if (condition.test == Test::Present) return name + " is not missing";
  std::vector<std::string> values;
  values.reserve(condition.values.size());
  for (const double value : condition.values) values.push_back(value_text(field, value));
  if (condition.is_bound()) {
    return fmt::format("{} {} {}", name, kComparisons.at(static_cast<int>(condition.test)),
                       values.at(0));
  }
  const bool in = condition.test == Test::In;
  if (values.size() == 1) return fmt::format("{} {} {}", name, in ? "=" : "!=", values[0]);
  return fmt::format("{} {} {{{}}}", name, in ? "in" : "not in", fmt::join(values, ", "));
}

std::string to_text(const Model& model, const Rule& rule) {
  std::vector<std::string> parts;
  const auto& all = rule.conditions;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::string lower;
    if (i + 1 < all.size() && is_interval(all[i], all[i + 1])) {
      lower = model.fields.at(all[i].field).text_of(all[i].values.at(0)) +
              (all[i].test == Test::Above ? " < " : " <= ");
      ++i;
    }
    parts.push_back(lower + to_text(model, all[i]));
  }
  if (parts.empty()) parts.emplace_back("true");
  return fmt::format("if {} then {}", fmt::join(parts, " and "), class_text(model, rule.label));
}

std::string rules_text(const Model& model) {
  auto endings = record_comments(model);
  for (auto& ending : endings) ending = ending.empty() ? "\n" : fmt::format("   {}\n", ending);
  auto text =
      fmt::format("when several fire: prefer {}\nwhen none fires: class {}{}\n",
                  preference_text(model), class_text(model, model.default_class), endings.back());
  for (std::size_t i = 0; i < model.rules.size(); ++i)
    text += (model.rules[i].locked ? "lock " : "") + to_text(model, model.rules[i]) + endings[i];
  return text;
}

std::string to_text(const Model& model) {
  return fmt::format(
      "boat table rules {}\n{}\n# A missing value fails every test but 'is missing'.\n{}",
      kFormatVersion, declarations_text(model), rules_text(model));
}

void save(const std::filesystem::path& file, const Model& model) {
  const auto text = to_text(model);
  parse_model(text, "the model");  // What cannot be read again must not replace a file.
  detail::write_file(file, text);
}

}  // namespace boat::zoo::tables
