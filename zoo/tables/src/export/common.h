#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include <boat/zoo/tables/detail/spellings.h>
#include "rule_format.h"

/// What the exports share.
namespace boat::zoo::tables {

template <typename Items, typename Spell>
std::string joined(const Items& items, std::string_view separator, const Spell& spell) {
  return fmt::format("{}", fmt::join(items | std::views::transform(spell), separator));
}

inline const char* comparison(const Condition& condition) {
  return kComparisons.at(static_cast<int>(condition.test));
}

/// Returns the texts that a language must list to match a category, if it folds the case of ASCII
/// letters and drops the `.0` of whole numbers, unless the field is exact.
inline std::vector<std::string> spellings_of(const Field& field, double value) {
  std::vector texts{field.text_of(value)};
  if (field.exact) return texts;
  const auto key = category_key(texts.front());
  if (is_whole_numeral(key) && is_ascii(texts.front())) texts = {key};
  if (key == "true" || key == "false") {
    if (is_ascii(texts.front())) texts.clear();
    texts.insert(texts.end(), {key, key == "true" ? "yes" : "no"});
  }
  for (const auto& spelling : field.spellings) {
    if (category_key(spelling) == key) texts.push_back(spelling);
  }
  return texts;
}

/// Returns the categories that a model's conditions on a field name.
inline std::vector<std::string> tested_categories(const Model& model, std::int64_t field) {
  std::vector<std::string> texts;
  for (const auto& rule : model.rules) {
    for (const auto& each : rule.conditions) {
      if (each.field != field || model.fields[field].type != Type::Category) continue;
      for (const double value : each.values) texts.push_back(model.fields[field].text_of(value));
    }
  }
  return texts;
}

/// Returns a sentence if some tested category has letters whose case `language` cannot fold.
inline std::optional<std::string> note_on_letters(const Model& model, std::int64_t field,
                                                  std::string_view language) {
  const auto texts = tested_categories(model, field);
  const auto found = std::ranges::find_if_not(texts, is_ascii);
  if (model.fields[field].exact || found == texts.end()) return std::nullopt;
  return fmt::format(
      "In the column '{}', letters beyond ASCII, as in '{}', are sure to match only in the "
      "spellings seen in training: {} cannot always fold their case or Unicode form.",
      model.fields[field].name, *found, language);
}

}  // namespace boat::zoo::tables
