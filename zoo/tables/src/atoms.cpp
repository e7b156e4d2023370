#include "atoms.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "category_stats.h"
#include "thresholds.h"

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kAtoms = 2048;  ///< About so many are shared out among the columns.
constexpr std::size_t kMostThresholds = 36;
constexpr std::size_t kMostCategoryTests = 256;
constexpr std::size_t kCoarseThresholds = 6;
constexpr std::size_t kCoarseCategories = 16;
constexpr std::size_t kMostCodes = 6;  ///< So few whole numbers may well stand for categories.

}  // namespace

void Atoms::add(const Condition& test, bool has_gaps, bool is_coarse) {
  if (is_coarse) coarse_.push_back(std::ssize(uses_));
  for (const auto& each : {test, opposite(test)}) {
    if (tests_.add(each) == std::ssize(uses_))
      uses_.push_back({each.size(), /*negatable=*/!has_gaps});
    if (!has_gaps) break;
  }
}

void Atoms::add_numbers(const TrainingSet& data, std::int64_t field, std::size_t count,
                        bool has_gaps) {
  const auto cuts = find_thresholds(data, field, std::min(count, kMostThresholds));
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    add({field, upper_bound_test(data.types[field]), {cuts[i]}}, has_gaps,
        i < std::min(kCoarseThresholds, 1 + count / 4));
  }
  if (data.types[field] != Type::Number) return;
  std::set<double> codes;
  for (const double value : data.values[field]) {
    if (std::isnan(value)) continue;
    codes.insert(value);
    if (codes.size() > kMostCodes || value != std::floor(value)) return;
  }
  for (const double code : codes) {  // The first and the last have a threshold.
    if (code != *codes.begin() && code != *codes.rbegin())
      add({field, Test::In, {code}}, has_gaps, true);
  }
}

void Atoms::add_categories(const Field& field, const TrainingSet& data, std::int64_t index,
                           std::size_t count, bool has_gaps) {
  const auto stats = category_stats(data.values[index], count_levels(field),
                                    std::vector<double>(data.labels.begin(), data.labels.end()));
  std::vector<std::size_t> ranked(stats.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, {}, [&](auto code) { return -stats[code].rows; });
  // Of two categories, the second is the first's negation.
  const auto wanted =
      ranked.size() == 2 ? 1 : std::min({ranked.size(), 4 * count, kMostCategoryTests});
  if (wanted > 1 && wanted < ranked.size()) {  // After the commonest come those that say most.
    std::ranges::stable_sort(
        std::span(ranked).subspan(std::min(kCoarseCategories, wanted / 2)), {},
        [&](auto code) { return stats[code].rows > 1 ? -stats[code].chi_square : 1; });
  }
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const auto& [rows, chi_square, tells_the_class] = stats[ranked[i]];
    const bool is_wanted = i < wanted && rows > (i < kCoarseCategories ? 0 : 1);
    if (!is_wanted && (!tells_the_class || ranked.size() <= 2)) continue;
    add({index, Test::In, {static_cast<double>(ranked[i])}}, has_gaps,
        is_wanted && i < std::min(kCoarseCategories, count));
  }
}

Atoms::Atoms(const Model& model, const TrainingSet& data) {
  const auto each =
      std::max<std::size_t>(kAtoms / std::max<std::size_t>(model.fields.size(), 1), 2);
  for (std::int64_t field = 0; field < std::ssize(model.fields); ++field) {
    const auto gaps =
        std::ranges::count_if(data.values[field], [](double value) { return std::isnan(value); });
    if (gaps == data.rows()) continue;
    if (is_ordered(model.fields[field].type)) {
      add_numbers(data, field, each, gaps > 0);
    } else {
      add_categories(model.fields[field], data, field, each, gaps > 0);
    }
    if (gaps > 0) add({field, Test::Missing}, /*has_gaps=*/false, /*is_coarse=*/true);
  }
  for (const auto& rule : model.rules) {
    for (const auto& test : rule.conditions) add(test, /*has_gaps=*/true, /*is_coarse=*/false);
  }
}

modules::Literal Atoms::allowed(modules::Literal literal) const {
  if (!literal.negated || uses_[literal.atom].negatable) return literal;
  return {tests_.at(opposite(tests_.all()[literal.atom]))};
}

}  // namespace boat::zoo::tables
