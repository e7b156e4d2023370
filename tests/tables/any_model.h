#pragma once

#include "samples.h"

namespace boat::test {

/// Makes random models, and tables for them, from names and numbers that are awkward somewhere.
class AnyModel {
 public:
  explicit AnyModel(std::uint32_t seed) : random_(seed) {}

  tables::Model model() {
    tables::Model made{.target = {"the 'target'", tables::Type::Category, names(3)},
                       .preference = {0, 1, 2}};
    std::ranges::shuffle(made.preference, random_);
    made.default_class = below(3);
    for (const auto& name : names(4)) {
      auto& field = made.fields.emplace_back(name, static_cast<tables::Type>(below(7) % 5));
      field.exact = field.type <= tables::Type::Category && below(3) == 0;
      if (field.type == tables::Type::Category) field.categories = names(3);
    }
    made.rules.resize(below(7));
    for (auto& rule : made.rules) {
      rule = {below(3), std::vector<tables::Condition>(below(20) == 0 ? 0 : 1 + below(3)),
              below(4) == 0};
      for (auto& each : rule.conditions) each = condition(made);
    }
    return made;
  }

  /// Its values lie on and beside the thresholds, or are missing, padded or unseen.
  tables::Table table(const tables::Model& model, std::size_t rows) {
    tables::Table made;
    for (const auto& field : model.fields) {
      std::vector<double> values;
      Words texts;
      for (std::size_t row = 0; row < rows; ++row) {
        const double near = value(field);
        const double next =
            field.type == tables::Type::Number ? std::nextafter(near, 1e300) : near - 1;
        values.push_back(
            std::array{near, near, next < 0 && near == 0 ? near : next, tables::kMissing}.at(
                below(4)));
        if (field.type == tables::Type::Number && below(5) == 0)
          values.back() = static_cast<float>(near);
        const auto known = field.categories.empty() ? "" : field.categories[below(3)];
        auto capital = known;
        if (!capital.empty() && capital[0] >= 'a' && capital[0] <= 'z') capital[0] -= 'a' - 'A';
        texts.push_back(Words{known, known, capital, "unseen", known + "x", ""}[below(6)]);
      }
      const std::vector<std::string_view> views(texts.begin(), texts.end());
      made.columns.push_back(field.type == tables::Type::Category
                                 ? tables::ColumnReader(field, {}).read(views).column
                                 : tables::Column{field, values});
    }
    return made;
  }

  std::int64_t below(std::size_t count) { return static_cast<std::int64_t>(random_() % count); }

 private:
  Words names(std::size_t count) {
    Words all{"plain",   "two words",   "two_words", "it's",  "a \"b\"", "'); DROP TABLE data; --",
              "*/ x /*", "back\\slash", "?\?/",      "%s{}",  "年齢",    "Größe",
              "if",      "select",      "int",       "12",    "1e3",     "-",
              "a,b",     "a\nb",        "#x",        "<=50K", "=1+1",    "2024-07-01",
              "true"};
    std::ranges::shuffle(all, random_);
    all.resize(count);
    return all;
  }

  double value(const tables::Field& field) {
    switch (field.type) {
      case tables::Type::Number:
        return std::array{-2.5, 0.1, 0.3, 1.0, 5095.0, 1e-7, 1e21, 16777217.0}.at(below(8));
      case tables::Type::Date:
        return std::array{-86400.0, 0.0, 951782400.0, 1688221815.0}.at(below(4));
      case tables::Type::Time:
        return std::array{0.0, 43200.0, 86399.0}.at(below(3));
      default:
        return static_cast<double>(below(field.type == tables::Type::Boolean ? 2 : 3));
    }
  }

  tables::Condition condition(const tables::Model& model) {
    const auto field = below(model.fields.size());
    const bool has_order = is_ordered(model.fields[field].type);
    tables::Condition made{field, static_cast<tables::Test>(has_order ? below(8) : 4 + below(4))};
    if (made.test >= tables::Test::Missing) return made;
    made.values.resize(made.is_bound() ? 1 : 1 + below(2));
    for (auto& each : made.values) each = value(model.fields[field]);
    return made;
  }

  std::mt19937 random_;
};

}  // namespace boat::test
