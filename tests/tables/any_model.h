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
      made.fields.push_back(below(2) == 0 ? tables::Field{name}
                                          : tables::Field{name, tables::Type::Category, names(3)});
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
        const double near = number();
        values.push_back(
            std::array{near, near, std::nextafter(near, 1e300), tables::kMissing}.at(below(4)));
        const auto known = field.categories.empty() ? "" : field.categories[below(3)];
        texts.push_back(Words{known, known, known, "unseen", known + "x", ""}[below(6)]);
      }
      made.columns.push_back(field.type == tables::Type::Number
                                 ? tables::numbers(field.name, values)
                                 : tables::categories(field.name, texts));
    }
    return made;
  }

  std::int64_t below(std::size_t count) { return static_cast<std::int64_t>(random_() % count); }

 private:
  Words names(std::size_t count) {
    Words all{"plain",   "two words",   "two_words", "it's",  "a \"b\"", "'); DROP TABLE data; --",
              "*/ x /*", "back\\slash", "?\?/",      "%s{}",  "年齢",    "Größe",
              "if",      "select",      "int",       "12",    "1e3",     "-",
              "a,b",     "a\nb",        "#x",        "<=50K", "=1+1"};
    std::ranges::shuffle(all, random_);
    all.resize(count);
    return all;
  }

  double number() {
    return std::array{-2.5, 0.1, 0.3, 1.0, 5095.0, 1e-7, 1e21, 16777217.0}.at(below(8));
  }

  tables::Condition condition(const tables::Model& model) {
    const auto field = below(model.fields.size());
    const bool is_number = model.fields[field].type == tables::Type::Number;
    tables::Condition made{field, static_cast<tables::Test>(is_number ? below(8) : 4 + below(4))};
    if (made.test >= tables::Test::Missing) return made;
    made.values.resize(made.is_bound() ? 1 : 1 + below(2));
    for (auto& value : made.values) value = is_number ? number() : static_cast<double>(below(3));
    return made;
  }

  std::mt19937 random_;
};

}  // namespace boat::test
