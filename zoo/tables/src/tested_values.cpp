#include "tested_values.h"

#include <array>
#include <charconv>
#include <set>

namespace boat::zoo::tables {
namespace {

/// Below this, floats have fractions finer than a sixteenth.
constexpr double kLargestWidened = 0x1p19;

/// Returns the shortest decimal of a widened float, and any other number as it is. Whole numbers,
/// and fractions as short as 1234.5625, are taken to be meant as they stand.
double undo_widening(double value) {
  if (!(std::abs(value) < kLargestWidened) || static_cast<float>(value) != value) return value;
  if (const double sixteenths = 16 * value; sixteenths == std::floor(sixteenths)) return value;
  std::array<char, 32> text{};
  const auto* end = std::to_chars(text.begin(), text.end(), static_cast<float>(value)).ptr;
  std::from_chars(text.begin(), end, value);
  return value;
}

bool undoes_widening(const Field& field) { return field.type == Type::Number && !field.exact; }

std::set<double> thresholds_of(const Model& model, std::int64_t field) {
  std::set<double> thresholds;
  for (const auto& rule : model.rules) {
    for (const auto& each : rule.conditions) {
      if (each.field == field) thresholds.insert(each.values.begin(), each.values.end());
    }
  }
  return thresholds;
}

}  // namespace

std::vector<double> tested_values(const Model& model, std::int64_t field, const Table& table) {
  return as_tested(model, field, values_of(model.fields.at(field), table));
}

std::vector<double> as_tested(const Model& model, std::int64_t field, std::vector<double> values) {
  if (!undoes_widening(model.fields.at(field))) return values;
  const auto thresholds = thresholds_of(model, field);
  for (auto& value : values) {
    const double decimal = undo_widening(value);
    if (decimal != value && !thresholds.contains(value)) value = decimal;
  }
  return values;
}

std::map<double, double> floats_near_thresholds(const Model& model, std::int64_t field) {
  std::map<double, double> floats;
  if (!undoes_widening(model.fields.at(field))) return floats;
  const auto thresholds = thresholds_of(model, field);
  for (const double threshold : thresholds) {
    if (!(std::abs(threshold) < kLargestWidened)) continue;
    const double widened = static_cast<float>(threshold);
    const double decimal = undo_widening(widened);
    if (decimal != widened && !thresholds.contains(widened)) floats[widened] = decimal;
  }
  return floats;
}

}  // namespace boat::zoo::tables
