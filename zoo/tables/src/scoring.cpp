#include <boat/zoo/tables/scoring.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <random>
#include <set>

#include <boat/zoo/tables/detail/column_reader.h>
#include <boat/zoo/tables/detail/spellings.h>

namespace boat::zoo::tables {

void Mismatches::add(const Field& field, const Table& table) {
  const auto values = values_of(field, table);
  missing += std::ranges::count_if(values, [](double value) { return std::isnan(value); });
  const auto& column = table[field.name];
  if (field.type != Type::Category || column.type != Type::Category) return;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isnan(values[row])) continue;
    const auto& cell = column.categories[static_cast<std::size_t>(column.values[row])];
    if (values[row] == kUnseen) {
      if (unseen++ == 0) first_unseen = cell;
    } else if (const auto& name = field.categories[static_cast<std::size_t>(values[row])];
               cell != name) {
      // `1.0` and `True` are how files write `1` and `true`, which is no news.
      if (is_whole_numeral(name) || name == "true" || name == "false") continue;
      if (respelt++ == 0) first_respelt = {cell, name};
    }
  }
}

std::vector<std::string> Mismatches::notes(const Field& field) const {
  std::vector<std::string> all;
  if (unreadable > 0) {
    all.push_back(c10::str(field.name, ": ", missing, " missing, ", unreadable,
                           " of them text in place of a ", type_name(field.type)));
  }
  if (unseen > 0) {
    all.push_back(
        c10::str(field.name, ": ", unseen, " of unseen categories, such as '", first_unseen, "'"));
  }
  if (respelt > 0) {
    all.push_back(c10::str(field.name, ": ", respelt,
                           " matched in another letter case, Unicode form or spelling, such as '",
                           first_respelt.first, "' for '", first_respelt.second, "'"));
  }
  return all;
}

Confusion::Confusion(const Model& model)
    : model_(&model),
      classes_(model.target.categories),
      counts_(classes_.size(), std::vector<std::int64_t>(classes_.size())) {}

void Confusion::add(const Table& table) {
  Field known{.name = model_->target.name,
              .type = Type::Category,
              .categories = classes_,
              .exact = model_->target.exact};
  const auto again = read_again(table[known.name], known);
  CategoryIndex index(known);
  for (const auto& name : (again ? *again : table[known.name]).categories) {
    if (index.find(name)) continue;
    TORCH_CHECK_VALUE(std::ssize(classes_) < std::ssize(model_->target.categories) + kMostClasses,
                      "the column '", known.name, "' has more than ", kMostClasses,
                      " labels that the rules do not know");
    index.add(name);
    classes_.push_back(name);
    counts_.emplace_back(model_->target.categories.size());
  }
  known.categories = classes_;
  const auto labels = values_of(known, table);
  const auto decisions = model_->predict(table);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (std::isnan(labels[row])) continue;
    ++counts_[static_cast<std::size_t>(labels[row])][decisions[row].label];
    ++rows_;
  }
}

std::int64_t Confusion::operator()(std::size_t truth, std::size_t answer) const {
  return answer < counts_.at(truth).size() ? counts_[truth][answer] : 0;
}

double Confusion::accuracy() const {
  double right = 0;
  for (std::size_t label = 0; label < classes_.size(); ++label) right += (*this)(label, label);
  return right / static_cast<double>(rows_);
}

double Confusion::macro_f1() const {
  double sum = 0;
  double count = 0;
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    double both = 0;  // The rows of the class, plus those given it.
    for (std::size_t other = 0; other < classes_.size(); ++other) {
      both += (*this)(label, other) + (*this)(other, label);
    }
    if (both == 0) continue;
    sum += 2 * (*this)(label, label) / both;
    ++count;
  }
  return sum / count;
}

std::pair<std::size_t, double> Confusion::majority() const {
  const auto total = [](const auto& row) { return std::reduce(row.begin(), row.end()); };
  const auto commonest = std::ranges::max_element(counts_, {}, total);
  return {commonest - counts_.begin(), static_cast<double>(total(*commonest)) / rows_};
}

std::vector<std::int64_t> stratified_folds(const Column& target, std::int64_t count,
                                           std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<std::tuple<double, std::uint32_t, std::size_t>> lots;  // Label, chance and row.
  for (std::size_t row = 0; row < target.values.size(); ++row) {
    if (!std::isnan(target.values[row])) lots.emplace_back(target.values[row], random(), row);
  }
  TORCH_CHECK_VALUE(count >= 2 && count <= std::ssize(lots),
                    "there must be at least 2 folds, and no more than the ", lots.size(),
                    " labelled rows; got ", count);
  std::ranges::sort(lots);
  std::vector<std::int64_t> folds(target.values.size());
  for (std::int64_t i = 0; i < std::ssize(lots); ++i) folds[std::get<2>(lots[i])] = i % count;
  return folds;
}

std::vector<FoldScore> cross_validate(const Table& table, const std::string& target,
                                      std::span<const std::int64_t> folds,
                                      const FitOptions& options) {
  TORCH_CHECK_VALUE(std::ssize(folds) == table.rows(), "there are ", folds.size(),
                    " fold numbers for ", table.rows(), " rows");
  const auto& labels = table[target].values;
  std::set<std::int64_t> numbers;
  for (std::size_t row = 0; row < folds.size(); ++row) {
    if (!std::isnan(labels[row])) numbers.insert(folds[row]);
  }
  TORCH_CHECK_VALUE(numbers.size() >= 2, "at least two folds must have labelled rows");
  std::vector<FoldScore> scores;
  for (const auto fold : numbers) {
    std::array<std::vector<std::int64_t>, 2> rows;  // Of the other folds, and of this one.
    for (std::int64_t row = 0; row < std::ssize(folds); ++row)
      rows.at(folds[row] == fold ? 1 : 0).push_back(row);
    const auto start = std::clock();
    const auto [model, unrestricted] = fit_both(table.select(rows[0]), target, options);
    const auto seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    const auto held_out = table.select(rows[1]);
    Confusion confusion(model);
    confusion.add(held_out);
    Confusion before(unrestricted);
    before.add(held_out);
    scores.push_back({confusion.accuracy(), confusion.macro_f1(),
                      static_cast<double>(model.rules.size()),
                      static_cast<double>(model.conditions()), seconds, before.accuracy()});
  }
  return scores;
}

}  // namespace boat::zoo::tables
