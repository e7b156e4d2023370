#pragma once

#include <random>

#include "sample.h"

/// Finds and improves one rule while all others stay as they are.
namespace boat::modules::search {

/// The standard fixes this generator's numbers, though not those of its distributions.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : generator_(seed) {}
  std::size_t below(std::size_t count) { return generator_() % count; }
  double uniform() { return static_cast<double>(generator_()) * 0x1p-32; }
  /// Returns one of the rows, or -1 if there are none.
  std::int64_t row_of(const Rows& rows);

 private:
  std::mt19937 generator_;
};

/// What is at stake for a further rule of one class.
struct Stakes {
  Rows gains;         ///< The rows that would become right if it fired.
  Rows losses;        ///< Those that would become wrong.
  Rows members;       ///< All rows of the class.
  double price;       ///< The errors that a condition must save.
  std::int64_t room;  ///< The most conditions that it may have.
};

struct Valued {
  Term term;
  double value;  ///< The errors that it saves, less its price.
};

/// Adds, drops and swaps single literals while that raises the value.
Valued improve(Sample& sample, const Stakes& stakes, Term term);

/// Grows a term around a random row to gain, by literals that raise its precision, and returns its
/// most valuable beginning. Its first literals usually lose, so improve() alone would not start.
Term grow(Sample& sample, const Stakes& stakes, Dice& dice);

/// Returns the term that covers most of the class, among those of the same value one swap away.
Term widen(Sample& sample, const Stakes& stakes, Term term);

/// Returns the errors that a rule with this cover saves.
double saving(const Sample& sample, const Stakes& stakes, const Rows& cover);

}  // namespace boat::modules::search
