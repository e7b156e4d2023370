#include <boat/modules/bit_matrix.h>

#include <ATen/ATen.h>

#include "kernels/packed_bits.h"

namespace boat::modules {
namespace {

constexpr const char* kBitMatrix = "boat::modules::BitMatrix";

std::int64_t size_of_table(const at::Tensor& values, std::int64_t dimension) {
  TORCH_CHECK_VALUE(values.dim() == 2, kBitMatrix, ": values must be [rows, columns], got ",
                    values.sizes());
  return values.size(dimension);
}

}  // namespace

BitMatrix::BitMatrix(std::int64_t rows, std::int64_t columns) : rows_(rows), columns_(columns) {
  TORCH_CHECK_VALUE(rows >= 0 && columns >= 0, kBitMatrix, ": sizes cannot be negative, got ", rows,
                    " by ", columns);
  words_.resize(words_per_column() * columns);
}

BitMatrix::BitMatrix(const at::Tensor& values)
    : BitMatrix(size_of_table(values, 0), size_of_table(values, 1)) {
  auto table = values.detach().cpu().contiguous();
  bool binary = true;
  if (table.scalar_type() == at::kFloat) {
    binary = kernels::pack(table.const_data_ptr<float>(), rows_, columns_, words_.data());
  } else {
    // A plain cast could round a value to a bit.
    if (table.element_size() > 1 || table.is_floating_point()) {
      table = table.eq(1).to(at::kByte).masked_fill_(table.ne(0) & table.ne(1), 2);
    }
    const auto* bytes = static_cast<const std::uint8_t*>(table.const_data_ptr());
    binary = kernels::pack(bytes, rows_, columns_, words_.data());
  }
  TORCH_CHECK_VALUE(binary, kBitMatrix, ": values must be 0 or 1, got ",
                    values.masked_select(values.ne(0) & values.ne(1))[0].item<double>(),
                    ". Threshold soft concepts first.");
}

at::Tensor BitMatrix::unpack() const {
  auto table = at::empty({rows_, columns_}, at::kBool);
  bool* next = table.data_ptr<bool>();
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (std::int64_t index = 0; index < columns_; ++index) *next++ = (*this)(row, index);
  }
  return table;
}

std::vector<BitMatrix::Word> BitMatrix::full_column() const {
  std::vector<Word> words(words_per_column(), ~Word{0});
  if (rows_ % kWordBits != 0) words.back() >>= kWordBits - rows_ % kWordBits;
  return words;
}

}  // namespace boat::modules
