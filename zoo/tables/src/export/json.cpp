#include <boat/zoo/tables/export.h>

#include <nlohmann/json.hpp>

#include "common.h"

namespace boat::zoo::tables {
namespace {

using Json = nlohmann::ordered_json;

Json json_value(const Field& field, double value) {
  if (field.type == Type::Number) return value;
  if (field.type == Type::Boolean) return value != 0;
  return field.text_of(value);
}

Json json_column(const Field& field) {
  Json json{{"name", field.name}, {"type", type_name(field.type)}};
  if (field.type == Type::Category) json["categories"] = field.categories;
  if (!field.spellings.empty()) json["spellings"] = field.spellings;
  if (field.notation != Notation::Usual)
    json["like"] = kNotationExamples.at(static_cast<int>(field.notation));
  if (field.exact) json["exact"] = true;
  return json;
}

Json json_condition(const Field& field, const Condition& condition) {
  constexpr std::array kOthers{"in", "not in", "is missing", "is not missing"};
  Json json{{"column", field.name}};
  if (condition.is_bound()) {
    json.update(
        {{"test", comparison(condition)}, {"value", json_value(field, condition.values.at(0))}});
    return json;
  }
  json["test"] = kOthers.at(static_cast<int>(condition.test) - static_cast<int>(Test::In));
  for (const double value : condition.values) json["values"].push_back(json_value(field, value));
  return json;
}

Json with_record(const Model& model, Json json, const std::optional<Record>& record) {
  if (!record) return json;
  json.update({{"covers", record->rows}, {"precision", record->precision}});
  for (const auto& [label, rows] : record->errors)
    json["errors"][model.target.categories.at(label)] = rows;
  return json;
}

}  // namespace

std::string to_json(const Model& model) {
  const auto& classes = model.target.categories;
  Json json{{"format", "boat table rules"},
            {"format_version", kFormatVersion},
            {"target", model.target.name},
            {"classes", classes},
            {"columns", Json::array()},
            {"preference", Json::array()},
            {"default", with_record(model, {{"class", classes.at(model.default_class)}},
                                    model.default_record)},
            {"rules", Json::array()}};
  if (model.target.exact) json["exact_classes"] = true;
  for (const auto& field : model.fields) json["columns"].push_back(json_column(field));
  for (const auto label : model.preference) json["preference"].push_back(classes.at(label));
  for (const auto& rule : model.rules) {
    auto conditions = Json::array();
    for (const auto& each : rule.conditions)
      conditions.push_back(json_condition(model.fields.at(each.field), each));
    json["rules"].push_back(with_record(
        model,
        {{"class", classes.at(rule.label)}, {"conditions", conditions}, {"locked", rule.locked}},
        rule.record));
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace boat::zoo::tables
