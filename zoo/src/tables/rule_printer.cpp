#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/rule_file.h>
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

namespace syntax = modules::syntax;

/// A bare number starts an interval, so a column that is called one gets quotes.
std::string field_text(const Field& field) {
  return as_number(field.name) ? '"' + field.name + '"' : syntax::spelling(field.name);
}

std::string value_text(const Field& field, double value) {
  if (field.type == Type::Number) return number_text(value);
  return syntax::spelling(field.categories.at(static_cast<std::size_t>(value)));
}

bool is_interval(const Condition& lower, const Condition& upper) {
  return lower.field == upper.field && lower.test <= Test::AtLeast && upper.is_bound() &&
         upper.test >= Test::Below;
}

}  // namespace

std::string record_comment(const Record& record, const std::string& subject) {
  std::uint32_t hash = 2166136261;  // FNV-1a
  for (const unsigned char byte : subject) hash = (hash ^ byte) * 16777619;
  return fmt::format("# covers {}, precision {:.3f} [{:06x}]", record.rows, record.precision,
                     hash >> 8);
}

std::string class_text(const Model& model, std::int64_t label) {
  return syntax::spelling(model.target.categories.at(label));
}

std::string to_text(const Model& model, const Condition& condition) {
  const auto& field = model.fields.at(condition.field);
  const auto name = field_text(field);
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
      lower = number_text(all[i].values.at(0)) + (all[i].test == Test::Above ? " < " : " <= ");
      ++i;
    }
    parts.push_back(lower + to_text(model, all[i]));
  }
  if (parts.empty()) parts.emplace_back("true");
  return fmt::format("if {} then {}", fmt::join(parts, " and "), class_text(model, rule.label));
}

std::string rules_text(const Model& model) {
  const auto ending = [](const std::optional<Record>& record, const std::string& subject) {
    return record ? "   " + record_comment(*record, subject) + '\n' : "\n";
  };
  std::vector<std::string> order;
  order.reserve(model.preference.size());
  for (const auto label : model.preference) order.push_back(class_text(model, label));
  const auto fallback = class_text(model, model.default_class);
  auto text = fmt::format("when several fire: prefer {}\nwhen none fires: class {}{}\n",
                          fmt::join(order, ", "), fallback, ending(model.default_record, fallback));
  for (const auto& rule : model.rules) {
    const auto line = to_text(model, rule);
    text += (rule.locked ? "lock " : "") + line + ending(rule.record, line);
  }
  return text;
}

std::string to_text(const Model& model) {
  auto text = fmt::format("boat table rules {}\ntarget: {}\n{}\n", kFormatVersion,
                          syntax::spelling(model.target.name),
                          syntax::list_lines("classes", model.target.categories));
  for (const auto& field : model.fields) {
    const auto heading = (field.type == Type::Number ? "number " : "category ") + field_text(field);
    text +=
        field.categories.empty() ? heading + '\n' : syntax::list_lines(heading, field.categories);
  }
  return text + "\n# A missing value fails every test but 'is missing'.\n" + rules_text(model);
}

void save(const std::filesystem::path& file, const Model& model) {
  const auto text = to_text(model);
  parse_model(text, "the model");  // What cannot be read again must not replace a file.
  detail::write_file(file, text);
}

}  // namespace boat::zoo::tables
