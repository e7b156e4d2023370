#pragma once

#include <cstdint>
#include <span>

#include "packed_bits.h"

namespace boat::modules::kernels {

/// Returns the number of bits that are set in both.
std::int64_t count_both(std::span<const Word> a, std::span<const Word> b);

/// Columns are counted this many at a time, from a table that is laid out [blocks, words, kBlock].
inline constexpr std::int64_t kBlock = 32;

/// The rows to count in one word.
struct Chosen {
  std::int64_t word;
  Word rows;
};

/// Adds, for each column of such a table, `weight` times its bits on the chosen rows to `sums`.
void count_columns(const Word* table, std::int64_t words, std::span<const Chosen> chosen,
                   double weight, std::span<double> sums);

}  // namespace boat::modules::kernels
