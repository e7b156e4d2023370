#include "terms.h"

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/popcount.h"

namespace boat::modules::search {
namespace {

constexpr std::size_t kLongestGrowth = 16;
constexpr double kSlack = 1e-7;  ///< Keeps rounding from passing for a gain.

/// The gains and losses under each literal, within some rows.
struct Outcomes {
  void weigh(Sample& sample, const RuleObjective& objective, const Rows& cover) {
    sample.weigh_literals(cover, objective.gains, gains);
    sample.weigh_literals(cover, objective.losses, losses);
  }

  /// Returns a bound on what any literal saves.
  [[nodiscard]] double most_saving() const {
    const auto [least, greatest] =
        kernels::extreme_differences(gains.by_atom, losses.by_atom.data());
    return std::max(greatest, gains.total - losses.total - least);
  }

  [[nodiscard]] double saving(Literal literal) const {
    return gains.of(literal) - losses.of(literal);
  }

  Weights gains;
  Weights losses;
};

Term less_one(Term term, std::size_t place) {
  if (place < term.size()) term.erase(term.begin() + static_cast<std::ptrdiff_t>(place));
  return term;
}

/// Returns the best of `base` itself and `base` with one more literal, if that is worth more than
/// `to_beat`.
/// @param outcomes Those within the rows that `base` covers.
Valued best_extension(const Sample& sample, const RuleObjective& objective, Term base,
                      const Outcomes& outcomes, double to_beat) {
  const auto size = sample.size(base);
  const double charge = objective.price * static_cast<double>(size);
  double best = outcomes.gains.total - outcomes.losses.total;
  if (outcomes.most_saving() - objective.price - charge <= to_beat)
    return {std::move(base), best - charge};
  const Literal* choice = nullptr;
  for (const auto& literal : sample.literals()) {
    const auto more = sample.size(literal);
    const double value = outcomes.saving(literal) - objective.price * static_cast<double>(more);
    if (value > best && size + more <= objective.room) {
      best = value;
      choice = &literal;
    }
  }
  if (choice != nullptr) base.push_back(*choice);
  return {std::move(base), best - charge};
}

}  // namespace

std::int64_t Rng::row_of(const Rows& rows) {
  const auto count = kernels::count_both(rows, rows);
  if (count == 0) return -1;
  auto rank = static_cast<std::int64_t>(below(count));
  std::int64_t index = 0;
  for (; rank >= std::popcount(rows[index]); ++index) rank -= std::popcount(rows[index]);
  auto word = rows[index];
  for (; rank > 0; --rank) word &= word - 1;
  return index * BitMatrix::kWordBits + std::countr_zero(word);
}

double saving(const Sample& sample, const RuleObjective& objective, const Rows& cover) {
  return sample.weigh(both(cover, objective.gains)) - sample.weigh(both(cover, objective.losses));
}

Valued improve(Sample& sample, const RuleObjective& objective, Term term) {
  const double price = objective.price * static_cast<double>(sample.size(term));
  auto cover = sample.covered(term);
  const double value = saving(sample, objective, cover) - price;
  Outcomes outcomes;
  Valued best{std::move(term), value};
  // Each place is tried in turn, and then one past the end, until a whole turn changes nothing.
  for (std::size_t place = 0, idle = 0; idle <= best.term.size();) {
    auto base = less_one(best.term, place);
    cover = sample.covered(base, std::move(cover));
    outcomes.weigh(sample, objective, cover);
    auto next = best_extension(sample, objective, std::move(base), outcomes, best.value + kSlack);
    if (next.value > best.value + kSlack) {
      best = std::move(next);
      idle = 0;
    } else {
      ++idle;
      ++place;
    }
    place %= best.term.size() + 1;
  }
  return best;
}

Term grow(Sample& sample, const RuleObjective& objective, Rng& rng) {
  const auto seed = rng.row_of(objective.gains);
  if (seed < 0) return {};
  const bool favours_precision = rng.below(2) == 0;
  Term term;
  Valued best{{}, -std::numeric_limits<double>::infinity()};
  auto of_seed = sample.literals();
  std::erase_if(of_seed, [&](Literal literal) { return !sample.holds(literal, seed); });
  Outcomes outcomes;
  for (auto cover = sample.all(); term.size() < kLongestGrowth;) {
    outcomes.weigh(sample, objective, cover);
    if (outcomes.losses.total == 0) break;
    const double before = outcomes.gains.total / (outcomes.gains.total + outcomes.losses.total);
    const auto room = objective.room - sample.size(term);
    double top = 0;
    const Literal* choice = nullptr;
    for (const auto& literal : of_seed) {
      const double gains = outcomes.gains.of(literal);
      const double rise = gains / (gains + outcomes.losses.of(literal)) - before;
      const double score = rise * (favours_precision ? std::sqrt(gains) : gains);
      if (score > top && sample.size(literal) <= room) {
        top = score;
        choice = &literal;
      }
    }
    if (choice == nullptr) break;
    term.push_back(*choice);
    cover = sample.narrowed(std::move(cover), *choice);
    const double value =
        outcomes.saving(*choice) - objective.price * static_cast<double>(sample.size(term));
    if (value > best.value) best = {term, value};
  }
  return best.term;
}

Term widen(Sample& sample, const RuleObjective& objective, Term term) {
  for (auto& own : term) {
    const auto cover = sample.covered(less_one(term, &own - term.data()));
    Outcomes outcomes;
    outcomes.weigh(sample, objective, cover);
    Weights members;
    sample.weigh_literals(cover, objective.members, members);
    for (const auto literal : sample.literals()) {
      if (outcomes.saving(literal) >= outcomes.saving(own) &&
          sample.size(literal) <= sample.size(own) && members.of(literal) > members.of(own)) {
        own = literal;
      }
    }
  }
  return term;
}

}  // namespace boat::modules::search
