#pragma once

#include <random>

#include "sample.h"

/// Finds and improves one rule while all others stay as they are.
namespace boat::modules::search {

/// The standard fixes this generator's numbers, though not those of its distributions.
class Rng {
 public:
  explicit Rng(std::uint32_t seed) : generator_(seed) {}
  std::size_t below(std::size_t count) { return generator_() % count; }
  double uniform() { return static_cast<double>(generator_()) * 0x1p-32; }
  /// Returns one of the rows, or -1 if there are none.
  std::int64_t row_of(const Rows& rows);

 private:
  std::mt19937 generator_;
};

/// The rows that a further rule of one class would gain and lose.
struct RuleObjective {
  Rows gains;         ///< The rows that would become right if it fired.
  Rows losses;        ///< The rows that would become wrong.
  Rows members;       ///< All rows of the class.
  double price;       ///< The errors that a condition must save.
  std::int64_t room;  ///< The most conditions that it may have.
};

struct Valued {
  Term term;
  double value;  ///< The errors that it saves, less its price.
};

/// Adds, drops and swaps single literals while that raises the value.
Valued improve(Sample& sample, const RuleObjective& objective, Term term);

/// Grows a term around a random row to gain, by literals that raise its precision, and returns its
/// most valuable beginning. Its first literals usually lose, so improve() alone would not start.
Term grow(Sample& sample, const RuleObjective& objective, Rng& rng);

/// Returns the term that covers most of the class, among those of the same value one swap away.
Term widen(Sample& sample, const RuleObjective& objective, Term term);

/// Returns the errors that a rule with this cover saves.
double saving(const Sample& sample, const RuleObjective& objective, const Rows& cover);

}  // namespace boat::modules::search
