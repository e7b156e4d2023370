#include "atoms.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "thresholds.h"

namespace boat::zoo::tables {
namespace {

constexpr std::size_t kAtoms = 2048;  ///< About so many are shared out among the columns.
constexpr std::size_t kMostThresholds = 36;
constexpr std::size_t kMostCategoryTests = 256;
constexpr std::size_t kCoarseThresholds = 6;
constexpr std::size_t kCoarseCategories = 16;
constexpr std::size_t kMostCodes = 6;  ///< So few whole numbers may well stand for categories.

Condition opposite(Condition condition) {
  constexpr std::array kOpposites{Test::AtMost, Test::Below, Test::AtLeast, Test::Above,
                                  Test::NotIn,  Test::In,    Test::Present, Test::Missing};
  condition.test = kOpposites.at(static_cast<int>(condition.test));
  return condition;
}

/// Returns how far the classes of each category's rows are from those of all rows.
std::vector<double> chi_squares(const TrainingSet& data, std::int64_t field,
                                std::size_t categories) {
  std::vector counts(categories, std::vector<double>(data.class_weights.size()));
  std::vector<double> shares(data.class_weights.size());
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    shares[data.labels[row]] += 1 / static_cast<double>(data.rows());
    if (const double code = data.values[field][row]; code >= 0)
      ++counts[static_cast<std::size_t>(code)][data.labels[row]];
  }
  std::vector<double> sums(categories);
  for (std::size_t code = 0; code < categories; ++code) {
    const double rows = std::reduce(counts[code].begin(), counts[code].end());
    for (std::size_t label = 0; label < shares.size(); ++label) {
      const double expected = rows * shares[label];
      if (expected > 0) sums[code] += std::pow(counts[code][label] - expected, 2) / expected;
    }
  }
  return sums;
}

auto key_of(const Condition& test) { return std::tuple(test.field, test.test, test.values); }

}  // namespace

void Atoms::add(const Condition& test, bool has_gaps, bool is_coarse) {
  if (is_coarse) coarse_.push_back(std::ssize(tests_));
  for (const auto& each : {test, opposite(test)}) {
    if (indices_.emplace(key_of(each), tests_.size()).second) {
      tests_.push_back(each);
      uses_.push_back({each.size(), /*negatable=*/!has_gaps});
    }
    if (!has_gaps) break;
  }
}

void Atoms::add_numbers(const TrainingSet& data, std::int64_t field, std::size_t count,
                        bool has_gaps) {
  const auto cuts = find_thresholds(data, field, std::min(count, kMostThresholds));
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    add({field, Test::AtMost, {cuts[i]}}, has_gaps, i < std::min(kCoarseThresholds, 1 + count / 4));
  }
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
  std::vector<std::pair<std::int64_t, double>> ranked(
      field.categories.size());  // Minus the rows, and the code.
  for (const double code : data.values[index]) {
    if (!(code >= 0)) continue;
    auto& entry = ranked[static_cast<std::size_t>(code)];
    entry = {entry.first - 1, code};
  }
  std::ranges::sort(ranked);
  // Of two categories, the second is the first's negation.
  const auto wanted =
      ranked.size() == 2 ? 1 : std::min({ranked.size(), 4 * count, kMostCategoryTests});
  if (wanted > 1 && wanted < ranked.size()) {  // After the commonest come those that say most.
    const auto telling = chi_squares(data, index, ranked.size());
    std::ranges::stable_sort(std::span(ranked).subspan(std::min(kCoarseCategories, wanted / 2)), {},
                             [&](const auto& it) {
                               return it.first < -1 ? -telling[static_cast<std::size_t>(it.second)]
                                                    : 1;
                             });
  }
  for (std::size_t i = 0; i < wanted && (ranked[i].first < -1 || i < kCoarseCategories); ++i) {
    add({index, Test::In, {ranked[i].second}}, has_gaps, i < std::min(kCoarseCategories, count));
  }
}

Atoms::Atoms(const Model& model, const TrainingSet& data) {
  const auto each =
      std::max<std::size_t>(kAtoms / std::max<std::size_t>(model.fields.size(), 1), 2);
  for (std::int64_t field = 0; field < std::ssize(model.fields); ++field) {
    const auto gaps =
        std::ranges::count_if(data.values[field], [](double value) { return std::isnan(value); });
    if (gaps == data.rows()) continue;
    if (model.fields[field].type == Type::Number) {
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

modules::BitMatrix Atoms::pack(const TrainingSet& data) const {
  modules::BitMatrix bits(data.rows(), std::ssize(tests_));
  for (std::int64_t atom = 0; atom < bits.columns(); ++atom) {
    const auto& test = tests_[atom];
    const auto& values = data.values[test.field];
    const auto column = bits.column(atom);
    for (std::size_t row = 0; row < values.size(); ++row) {
      column[row / 64] |= static_cast<modules::BitMatrix::Word>(test.holds(values[row]))
                          << (row % 64);
    }
  }
  return bits;
}

modules::Rule Atoms::encode(const Rule& rule) const {
  modules::Rule encoded{rule.label};
  for (const auto& test : rule.conditions)
    encoded.conditions.push_back({indices_.at(key_of(test))});
  return encoded;
}

Rule Atoms::decode(const modules::Rule& rule) const {
  Rule decoded{rule.label};
  for (const auto [atom, negated] : rule.conditions) {
    decoded.conditions.push_back(negated ? opposite(tests_[atom]) : tests_[atom]);
  }
  return decoded;
}

modules::Literal Atoms::allowed(modules::Literal literal) const {
  if (!literal.negated || uses_[literal.atom].negatable) return literal;
  return {indices_.at(key_of(opposite(tests_[literal.atom])))};
}

}  // namespace boat::zoo::tables
