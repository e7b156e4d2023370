#include "telling_values.h"

#include <fmt/format.h>

#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

constexpr double kLastSecondOfADay = 86'399;

/// Returns a number with few digits between two others, either of which may be infinite.
std::optional<double> number_within(double low, double high) {
  const auto is_within = [&](double value) { return low < value && value < high; };
  for (const double whole : {std::floor(low) + 1, std::ceil(high) - 1, 0.0}) {
    if (is_within(whole)) return whole + 0.0;  // The sum turns -0 into 0.
  }
  double middle = low / 2 + high / 2;
  if (std::isinf(middle)) middle = 2 * (std::isinf(low) ? high : low);
  for (int digits = 1; digits < 17; ++digits) {
    const auto rounded = as_number(fmt::format("{:.{}g}", middle, digits));
    if (rounded && is_within(*rounded)) return rounded;
  }
  const double next = std::nextafter(low, high);
  return is_within(next) ? std::optional(next) : std::nullopt;
}

/// Dates and times are whole seconds. A date is put at the start of a day if it can be.
std::optional<double> moment_within(Type type, double low, double high) {
  if (type == Type::Time) {
    low = std::max(low, -1.0);
    high = std::min(high, kLastSecondOfADay + 1);
  }
  for (const double step : {kLastSecondOfADay + 1, 60.0, 1.0}) {
    const auto steps = number_within(low / step, high / step);
    if (steps && *steps == std::floor(*steps)) return *steps * step;
  }
  return std::nullopt;
}

}  // namespace

std::vector<double> telling_values(const Field& field, const std::set<double>& constants) {
  if (field.type == Type::Boolean) return {0, 1, kMissing};
  std::vector<double> values;
  if (field.type == Type::Category) {
    values.assign(constants.begin(), constants.end());
    double other = 0;  // One that no condition names behaves as an unseen one does.
    while (constants.contains(other)) ++other;
    values.push_back(other < static_cast<double>(field.categories.size()) ? other : kUnseen);
  } else {
    double low = -HUGE_VAL;
    const auto add_gap = [&](double high) {
      const auto value = field.type == Type::Number ? number_within(low, high)
                                                    : moment_within(field.type, low, high);
      if (value) values.push_back(*value);
      if (value || field.type != Type::Number || low == high) return;
      // Beyond the largest finite numbers, a cell may still be infinite.
      if (values.empty()) values.push_back(low);
      if (!constants.contains(high)) values.push_back(high);
    };
    for (const double constant : constants) {
      add_gap(constant);
      values.push_back(low = constant);
    }
    add_gap(HUGE_VAL);
  }
  values.push_back(kMissing);
  return values;
}

}  // namespace boat::zoo::tables
