#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "packed_bits.h"

namespace boat::modules::kernels {

/// Returns the number of bits that are set in both.
std::int64_t count_both(std::span<const Word> a, std::span<const Word> b);

enum class Join : std::uint8_t { Both, Either, Without };

/// Replaces each word of `a` by its AND with that of `b`, their OR, or its AND with the negation.
void join(std::span<Word> a, Join how, const Word* b);

/// The rows on which a class fires, and those that have its label.
struct Verdict {
  const Word* fired;
  const Word* members;
};

/// Lets each class in turn decide the rows on which it fires, and marks those that it gets wrong.
void overrule(std::span<Word> wrong, std::span<const Verdict> verdicts);

/// A set of rows, as the words that are not empty. Each array has kChosenSlack spare places.
struct Chosen {
  std::uint64_t* places;
  Word* words;
  std::int64_t count = 0;  ///< Of the words.
  std::int64_t rows = 0;
  std::uint64_t hash = 0;  ///< Of the set.
};
inline constexpr std::int64_t kChosenSlack = 8;

/// Fills `chosen` with the rows that are in all three sets.
void choose(std::span<const Word> a, const Word* b, const Word* c, Chosen& chosen);

/// Columns are counted this many at a time, from a table that is laid out [blocks, words, kBlock].
inline constexpr std::int64_t kBlock = 32;

/// Counts, for each column of such a table, its bits on the chosen rows.
void count_columns(const Word* table, std::int64_t words, const Chosen& chosen,
                   std::span<std::int32_t> counts);

/// Adds `weight` times each count to its sum or, if `is_first`, to zero. They come in whole blocks.
void add_weighted(std::span<double> sums, double weight, const std::int32_t* counts, bool is_first);

/// Returns the least and the greatest of a - b. They come in whole blocks.
std::pair<double, double> extreme_differences(std::span<const double> a, const double* b);

}  // namespace boat::modules::kernels
