#pragma once

#include <algorithm>
#include <array>
#include <charconv>

#include <boat/zoo/tables/requirements.h>

/// What the printer and the parser of a table's rule files must agree on.
namespace boat::zoo::tables {

inline constexpr int kFormatVersion = 2;
inline constexpr int kRequirementsVersion = 1;

/// A line of a file of requirements.
struct Requirement {
  Rule rule;
  bool is_always;     ///< Whether the rule's class is required where it fires, or else forbidden.
  std::string place;  ///< The file and the line.
};

/// Reads requirements with a model's names for columns, categories and classes.
/// @throws c10::ValueError With the line and the cause, or if there are none.
std::vector<Requirement> parse_requirements(const Model& model, const Requirements& requirements);

/// The spellings of the first four Tests.
inline constexpr std::array kComparisons{">", ">=", "<", "<="};

/// The example that names each Notation after the first, as in `number price like "1234,5"`.
inline constexpr std::array<std::string_view, 7> kNotationExamples{
    "", "1,234.5", "1234,5", "1.234,5", "31/12/2024", "12/31/2024", "24-12-31"};

/// Returns a finite number if the whole text is one.
inline std::optional<double> as_number(std::string_view text) {
  double value = 0;
  const auto* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Returns the seconds if the whole text is a date that starts with its year, or a time of day.
std::optional<double> as_moment(Type type, std::string_view text);

/// Returns whether a bare word at the start of a condition is the lower end of an interval, and
/// not a column's name.
bool starts_an_interval(const Model& model, std::string_view word);

/// Returns the key by which a fit sorts its rules. Each class's most precise
/// comes first, as that is the one named.
inline auto rank_in_file(const Model& model, const Rule& rule) {
  const auto& record = rule.record;
  return std::tuple(std::ranges::find(model.preference, rule.label),
                    record ? -record->precision : 0, record ? -record->rows : 0);
}

/// Returns the lines that declare the target, the classes and the columns.
std::string declarations_text(const Model& model);

/// Returns the classes in the order of preference.
std::string preference_text(const Model& model);

/// Returns a class's name as a rule file spells it.
std::string class_text(const Model& model, std::int64_t label);

}  // namespace boat::zoo::tables
