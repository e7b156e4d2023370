#include "tidy.h"

#include <algorithm>
#include <utility>

namespace boat::zoo::tables {
namespace {

using Conditions = std::vector<Condition>;

bool is_set(const Condition& condition) {
  return condition.test == Test::In || condition.test == Test::NotIn;
}

void unite(std::vector<double>& values, const std::vector<double>& more) {
  values.insert(values.end(), more.begin(), more.end());
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

/// Makes `kept` say what both do, if one condition can.
bool absorb(Condition& kept, const Condition& other) {
  if (kept.field != other.field) return false;
  if (kept == other || (other.test == Test::Present && kept.test != Test::Missing)) return true;
  if (kept.test == Test::In) {
    auto left = kept.values;
    std::erase_if(left, [&](double value) { return !other.holds(value); });
    if (!left.empty()) kept.values = left;
    return !left.empty();
  }
  if (kept.test != other.test) return false;
  if (kept.test == Test::NotIn) {
    unite(kept.values, other.values);
  } else {
    const auto [low, high] = std::minmax({kept.values.front(), other.values.front()});
    kept.values = {kept.test <= Test::AtLeast ? high : low};
  }
  return true;
}

Conditions merged(const Conditions& conditions) {
  Conditions kept;
  for (auto condition : conditions) {
    std::erase_if(kept, [&](const Condition& each) { return absorb(condition, each); });
    const auto takes_it = [&](Condition& each) { return absorb(each, condition); };
    if (std::ranges::none_of(kept, takes_it)) kept.push_back(std::move(condition));
  }
  std::ranges::sort(kept);
  return kept;
}

/// Returns the same set of categories, said the other way round.
Condition complement(const Condition& condition, const Field& field) {
  Condition other{condition.field, condition.test == Test::In ? Test::NotIn : Test::In};
  for (std::int64_t code = 0; std::cmp_less(code, count_levels(field)); ++code) {
    if (std::ranges::count(condition.values, code) == 0) other.values.push_back(code);
  }
  return other;
}

class Tidier {
 public:
  Tidier(const Model& model, const TrainingSet& data) : fields_(&model.fields) {
    for (std::size_t field = 0; field < model.fields.size(); ++field) {
      is_closed_.push_back(!is_ordered(model.fields[field].type) &&
                           std::ranges::count(data.values[field], kUnseen) == 0);
    }
  }

  /// Spells each set in the way that takes fewer words and, between equals, says what it is.
  [[nodiscard]] Conditions shortest(Conditions conditions) const {
    for (auto& condition : conditions) {
      if (!is_set(condition) || !is_closed_[condition.field]) continue;
      const auto other = complement(condition, (*fields_)[condition.field]);
      if (!other.values.empty() &&
          std::pair(other.size(), other.test) < std::pair(condition.size(), condition.test)) {
        condition = other;
      }
    }
    return merged(conditions);
  }

  /// Widens `kept` to fire where either does, if they differ in one set alone.
  static bool join(Rule& kept, const Rule& other) {
    if (kept.locked || kept.label != other.label ||
        kept.conditions.size() != other.conditions.size())
      return false;
    const auto [own, theirs] = std::ranges::mismatch(kept.conditions, other.conditions);
    if (own == kept.conditions.end()) return true;
    if (own->field != theirs->field || own->test != Test::In || theirs->test != Test::In ||
        !std::equal(own + 1, kept.conditions.end(), theirs + 1)) {
      return false;
    }
    unite(own->values, theirs->values);
    return true;
  }

 private:
  const std::vector<Field>* fields_;
  std::vector<bool> is_closed_;  ///< Whether a field lists all the categories of the training rows.
};

}  // namespace

void tidy(Model& model, const TrainingSet& data) {
  const Tidier tidier(model, data);
  for (std::size_t before = 0; before != model.rules.size();) {
    before = model.rules.size();
    std::vector<Rule> kept;
    for (auto rule : model.rules) {
      if (!rule.locked) rule.conditions = tidier.shortest(merged(rule.conditions));
      const auto takes_it = [&](Rule& each) { return Tidier::join(each, rule); };
      if (rule.locked || std::ranges::none_of(kept, takes_it)) kept.push_back(std::move(rule));
    }
    model.rules = std::move(kept);
  }
}

}  // namespace boat::zoo::tables
