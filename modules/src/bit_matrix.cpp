#include <boat/modules/bit_matrix.h>

#include <ATen/ATen.h>

namespace boat::modules {
namespace {

constexpr const char* kName = "boat::modules::BitMatrix";

std::int64_t size_of_table(const at::Tensor& values, std::int64_t dimension) {
  TORCH_CHECK_VALUE(values.dim() == 2, kName, ": values must be [rows, columns], got ",
                    values.sizes());
  return values.size(dimension);
}

}  // namespace

BitMatrix::BitMatrix(std::int64_t rows, std::int64_t columns) : rows_(rows), columns_(columns) {
  TORCH_CHECK_VALUE(rows >= 0 && columns >= 0, kName, ": sizes cannot be negative, got ", rows,
                    " by ", columns);
  words_.resize(words_per_column() * columns);
}

BitMatrix::BitMatrix(const at::Tensor& values)
    : BitMatrix(size_of_table(values, 0), size_of_table(values, 1)) {
  const auto bits = values.detach().to(at::kBool);
  TORCH_CHECK_VALUE(bits.eq(values).all().item<bool>(), kName, ": values must be 0 or 1, got ",
                    values.masked_select(bits.ne(values))[0].item<double>(),
                    ". Threshold soft concepts first.");
  const auto table = bits.cpu().contiguous();
  const bool* next = table.const_data_ptr<bool>();
  const auto stride = words_per_column();
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (std::int64_t index = 0; index < columns_; ++index) {
      words_[index * stride + row / kWordBits] |= static_cast<Word>(*next++) << (row % kWordBits);
    }
  }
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
