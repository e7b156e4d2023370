#pragma once

#include <cstdint>
#include <span>

/// Loops over tables that are packed by column, as in BitMatrix. They run on the CPU.
namespace boat::modules::kernels {

using Word = std::uint64_t;

/// Packs row-major values, [rows, columns], into words, [columns, ceil(rows / 64)]. Returns whether
/// all were 0 or 1.
bool pack(const std::uint8_t* values, std::int64_t rows, std::int64_t columns, Word* words);
bool pack(const float* values, std::int64_t rows, std::int64_t columns, Word* words);

/// A packed column, or its negation.
struct Condition {
  const Word* words;
  Word invert;  ///< All ones or all zeros.
};

/// Sets the bits of `fired` on whose rows all conditions hold. Its last word's padding may be set.
void fire(std::span<const Condition> conditions, std::span<Word> fired);

}  // namespace boat::modules::kernels
