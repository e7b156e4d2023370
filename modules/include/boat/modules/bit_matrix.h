#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

namespace boat::modules {
/// @addtogroup rules
/// @{

/// A Boolean table packed by column, 64 rows to a word, so that one instruction tests a condition
/// on 64 rows. Bits past the last row are zero.
class BitMatrix {
 public:
  using Word = std::uint64_t;                    ///< Row r is bit r % 64 of word r / 64.
  static constexpr std::int64_t kWordBits = 64;  ///< The rows in a word.

  /// Makes a table of zeros.
  BitMatrix(std::int64_t rows, std::int64_t columns);

  /// Packs a [rows, columns] tensor of any type, on any device.
  /// @throws c10::ValueError Unless every value is 0 or 1.
  explicit BitMatrix(const at::Tensor& values);

  /// Returns a Boolean tensor, [rows, columns].
  [[nodiscard]] at::Tensor unpack() const;

  /// Returns the number of rows.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  /// Returns the number of columns.
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  /// Returns the length of a packed column.
  [[nodiscard]] std::int64_t words_per_column() const {
    return (rows_ + kWordBits - 1) / kWordBits;
  }

  /// Returns a row's bit in the column `index`. Neither is checked.
  [[nodiscard]] bool operator()(std::int64_t row, std::int64_t index) const {
    return ((column(index)[row / kWordBits] >> (row % kWordBits)) & 1) != 0;
  }

  /// Returns a packed column.
  [[nodiscard]] std::span<const Word> column(std::int64_t index) const {
    return std::span(words_).subspan(index * words_per_column(), words_per_column());
  }
  /// Returns a packed column to write to. Keep the bits past the last row zero.
  [[nodiscard]] std::span<Word> column(std::int64_t index) {
    return std::span(words_).subspan(index * words_per_column(), words_per_column());
  }

  /// Returns a column with every row set.
  [[nodiscard]] std::vector<Word> full_column() const;

  /// Compares shapes and bits.
  bool operator==(const BitMatrix&) const = default;

 private:
  std::int64_t rows_;
  std::int64_t columns_;
  std::vector<Word> words_;
};

/// @}
}  // namespace boat::modules
