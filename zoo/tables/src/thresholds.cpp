#include "thresholds.h"

#include <algorithm>
#include <charconv>
#include <queue>

#include <boat/zoo/tables/detail/dates.h>

namespace boat::zoo::tables {
namespace {

struct Point {
  double value;
  std::int64_t label;

  auto operator<=>(const Point&) const = default;
};

/// The best place to part the points from `begin` to `end`: before `place`.
struct Split {
  double gain = 0;
  std::size_t begin = 0;
  std::size_t place = 0;
  std::size_t end = 0;

  auto operator<=>(const Split&) const = default;
};

/// The weights of the classes on one side of a split.
struct Side {
  std::vector<double> weights;
  double total = 0;
  double squares = 0;

  void add(std::int64_t label, double weight) {
    squares += weight * (2 * weights[label] + weight);
    weights[label] += weight;
    total += weight;
  }

  /// The total, less the Gini impurity.
  [[nodiscard]] double purity() const { return squares / total; }
};

Split best_split(const std::vector<Point>& points, std::size_t begin, std::size_t end,
                 const std::vector<double>& class_weights) {
  Side left{std::vector<double>(class_weights.size())};
  Side right = left;
  for (auto i = begin; i < end; ++i) right.add(points[i].label, class_weights[points[i].label]);
  const double before = right.purity();
  Split best{1e-9 * right.total, begin, begin, end};
  for (auto i = begin + 1; i < end; ++i) {
    const auto label = points[i - 1].label;
    left.add(label, class_weights[label]);
    right.add(label, -class_weights[label]);
    if (points[i].value == points[i - 1].value) continue;
    const double gain = left.purity() + right.purity() - before;
    if (gain > best.gain) best = {gain, begin, i, end};
  }
  return best;
}

/// How many rules of each class fire on each row.
class Firings {
 public:
  Firings(const Model& model, const TrainingSet& data)
      : model_(&model),
        data_(&data),
        counts_(model.preference.size(), std::vector<std::int32_t>(data.rows())) {
    for (const auto& rule : model.rules) count(rule, 1);
  }

  [[nodiscard]] bool passes(const Rule& rule, std::int64_t row,
                            const Condition* but = nullptr) const {
    return std::ranges::all_of(rule.conditions, [&](const Condition& each) {
      return &each == but || each.holds(data_->values[each.field][row]);
    });
  }

  void count(const Rule& rule, int change) {
    for (std::int64_t row = 0; row < data_->rows(); ++row) {
      if (passes(rule, row)) counts_[rule.label][row] += change;
    }
  }

  /// Returns the weight of errors saved on a row if a further rule for `label` fired.
  [[nodiscard]] double gain(std::int64_t label, std::int64_t row) const {
    const auto& order = model_->preference;
    const auto winner =
        std::ranges::find_if(order, [&](auto each) { return counts_[each][row] > 0; });
    if (winner <= std::ranges::find(order, label)) return 0;
    const auto answer = winner == order.end() ? model_->default_class : *winner;
    const auto truth = data_->labels[row];
    return data_->class_weights[truth] *
           (static_cast<int>(truth == label) - static_cast<int>(truth == answer));
  }

 private:
  const Model* model_;
  const TrainingSet* data_;
  std::vector<std::vector<std::int32_t>> counts_;
};

/// Returns a round threshold near the middle, under which upper_bound_test() passes `low` and fails
/// `high`.
double cut_between(Type type, double low, double high) {
  if (type != Type::Number) return round_moment_between(low, high);
  if (std::isinf(low)) return std::isinf(high) ? 0 : std::floor(std::nextafter(high, low));
  if (std::isinf(high) || (high - low == 1 && low == std::floor(low))) return low;
  const double middle = low / 2 + high / 2;
  const double reach = high / 4 - low / 4;
  if (std::abs(middle) < reach) return 0;
  for (int digits = 0; digits < 17; ++digits) {
    std::array<char, 32> text{};
    const auto* end =
        std::to_chars(text.begin(), text.end(), middle, std::chars_format::scientific, digits).ptr;
    double cut = high;
    std::from_chars(text.begin(), end, cut);
    if (std::abs(cut - middle) <= reach && cut >= low && cut < high) return cut;
  }
  return low;
}

/// @param gains The value and gain of each row that the bound alone decides on.
void move_bound(Condition& bound, Type type, std::vector<std::pair<double, double>> gains) {
  std::ranges::sort(gains);
  const double sign = bound.test >= Test::Below ? 1 : -1;  // Of the rows below the threshold.
  const Condition under{bound.field, upper_bound_test(type), bound.values};
  double present = 0;
  for (const auto& [value, gain] : gains) present += under.holds(value) ? sign * gain : 0;
  double best = present;
  double sum = 0;
  for (std::size_t i = 0; i + 1 < gains.size(); ++i) {
    sum += sign * gains[i].second;
    const double low = gains[i].first;
    const double high = gains[i + 1].first;
    const bool stays = under.holds(low) && !under.holds(high) && best == present;
    if (low == high || (sum <= best + 1e-9 && !stays)) continue;
    if (!stays) best = sum;
    bound.values = {cut_between(type, low, high)};
  }
}

}  // namespace

std::vector<double> find_thresholds(const TrainingSet& data, std::int64_t field,
                                    std::size_t count) {
  std::vector<Point> points;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    const double value = data.values[field][row];
    if (!std::isnan(value)) points.push_back({value, data.labels[row]});
  }
  if (points.empty()) return {};
  std::ranges::sort(points);
  std::vector<double> cuts;
  const auto cut_before = [&](std::size_t place) {
    const double cut = cut_between(data.types[field], points[place - 1].value, points[place].value);
    if (cuts.size() < count && std::ranges::count(cuts, cut) == 0) cuts.push_back(cut);
  };
  std::priority_queue<Split> splits;
  const auto consider = [&](std::size_t begin, std::size_t end) {
    if (const auto split = best_split(points, begin, end, data.class_weights); split.place > begin)
      splits.push(split);
  };
  for (consider(0, points.size()); !splits.empty() && cuts.size() < count - count / 3;) {
    const auto [gain, begin, place, end] = splits.top();
    splits.pop();
    cut_before(place);
    consider(begin, place);
    consider(place, end);
  }
  const auto quantiles = count - cuts.size();
  for (std::size_t i = 1; i <= quantiles; ++i) {
    const double value = points[i * (points.size() - 1) / (quantiles + 1)].value;
    const auto [first, past] = std::ranges::equal_range(points, value, {}, &Point::value);
    if (past != points.end()) {
      cut_before(past - points.begin());
    } else if (first != points.begin()) {
      cut_before(first - points.begin());
    }
  }
  return cuts;
}

void refine_thresholds(Model& model, const TrainingSet& data) {
  Firings firings(model, data);
  for (auto& rule : model.rules) {
    if (rule.locked) continue;
    firings.count(rule, -1);
    for (auto& bound : rule.conditions) {
      const auto type = data.types[bound.field];
      const bool parts_above = bound.test == Test::Above || bound.test == Test::AtMost;
      if (!bound.is_bound() || parts_above != (type == Type::Number)) continue;  // A user's own.
      std::vector<std::pair<double, double>> gains;
      for (std::int64_t row = 0; row < data.rows(); ++row) {
        const double value = data.values[bound.field][row];
        if (std::isnan(value) || !firings.passes(rule, row, &bound)) continue;
        if (const double gain = firings.gain(rule.label, row); gain != 0)
          gains.emplace_back(value, gain);
      }
      move_bound(bound, type, std::move(gains));
    }
    firings.count(rule, 1);
  }
}

}  // namespace boat::zoo::tables
