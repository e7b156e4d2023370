#include "packed_bits.h"

#include <algorithm>
#include <array>
#include <atomic>

#include <boat/detail/host_device.h>
#include <boat/detail/parallel.h>

#define HWY_TARGET_INCLUDE "kernels/packed_bits.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <boat/detail/vectors-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

constexpr hn::RebindToUnsigned<decltype(kFloats)> kHalves;
using Halves = hn::Vec<decltype(kHalves)>;

/// Reads up to a vector of values as zeros and ones, and marks in `odd` any that were neither.
HWY_INLINE Halves read_bits(const std::uint8_t* values, std::int64_t left, Halves& odd) {
  const hn::Rebind<std::uint8_t, decltype(kHalves)> bytes;
  const auto bits = hn::PromoteTo(kHalves, load_as(bytes, values, left));
  odd = hn::Or(odd, hn::ShiftRight<1>(bits));
  return bits;
}

HWY_INLINE Halves read_bits(const float* values, std::int64_t left, Halves& odd) {
  const auto read = load(values, left);
  const auto is_one = hn::RebindMask(kHalves, hn::Eq(read, splat(1)));
  // By its bits, less the sign: a comparison would take a denormal for zero.
  odd = hn::Or(odd, hn::IfThenZeroElse(is_one, hn::ShiftLeft<1>(hn::BitCast(kHalves, read))));
  return hn::IfThenElseZero(is_one, hn::Set(kHalves, 1));
}

/// Packs the rows of the words from `begin` to `end`. A lane gathers 32 rows of one column.
template <typename Value>
HWY_INLINE bool pack_words(const Value* values, std::int64_t rows, std::int64_t columns,
                           Word* words, std::int64_t begin, std::int64_t end) {
  const auto stride = detail::tiles_of(rows, 64);
  auto odd = hn::Zero(kHalves);
  alignas(64) std::array<std::array<std::uint32_t, kMaxLanes>, 2> halves;
  for (auto word = begin; word < end; ++word) {
    for (std::int64_t column = 0; column < columns; column += lanes()) {
      for (std::int64_t half = 0; half < 2; ++half) {
        const auto first = 64 * word + 32 * half;
        auto bits = hn::Zero(kHalves);
        for (auto row = std::min(first + 32, rows) - 1; row >= first; --row) {
          const auto* from = values + row * columns + column;
          __builtin_prefetch(values + std::min(row + 64, rows - 1) * columns + column);
          bits = hn::Or(hn::ShiftLeft<1>(bits), read_bits(from, columns - column, odd));
        }
        hn::Store(bits, kHalves, halves[half].data());
      }
      for (std::int64_t lane = 0; lane < std::min(lanes(), columns - column); ++lane) {
        words[(column + lane) * stride + word] = halves[0][lane] | Word{halves[1][lane]} << 32;
      }
    }
  }
  return hn::AllTrue(kHalves, hn::Eq(odd, hn::Zero(kHalves)));
}

bool pack_bytes(const std::uint8_t* values, std::int64_t rows, std::int64_t columns, Word* words,
                std::int64_t begin, std::int64_t end) {
  return pack_words(values, rows, columns, words, begin, end);
}

bool pack_floats(const float* values, std::int64_t rows, std::int64_t columns, Word* words,
                 std::int64_t begin, std::int64_t end) {
  return pack_words(values, rows, columns, words, begin, end);
}

void fire_words(std::span<const Condition> conditions, std::span<Word> fired) {
  const hn::ScalableTag<Word> tag;
  for (std::int64_t i = 0; i < std::ssize(fired); i += hn::Lanes(tag)) {
    const auto left = std::ssize(fired) - i;
    auto holds = hn::Set(tag, ~Word{0});
    for (const auto& [words, invert] : conditions) {
      holds = hn::And(holds, hn::Xor(load_as(tag, words + i, left), hn::Set(tag, invert)));
    }
    store_as(tag, hn::Or(holds, load_as(tag, &fired[i], left)), &fired[i], left);
  }
}

}  // namespace
}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::modules::kernels {
namespace {

HWY_EXPORT(pack_bytes);
HWY_EXPORT(pack_floats);
HWY_EXPORT(fire_words);

template <typename Value, typename PackWords>
bool pack_on_threads(PackWords pack_words, const Value* values, std::int64_t rows,
                     std::int64_t columns, Word* words) {
  std::atomic<bool> binary = true;
  detail::parallel_for(detail::tiles_of(rows, 64), 16 * columns, [&](auto begin, auto end) {
    if (!pack_words(values, rows, columns, words, begin, end)) binary = false;
  });
  return binary;
}

}  // namespace

bool pack(const std::uint8_t* values, std::int64_t rows, std::int64_t columns, Word* words) {
  return pack_on_threads(HWY_DYNAMIC_POINTER(pack_bytes), values, rows, columns, words);
}

bool pack(const float* values, std::int64_t rows, std::int64_t columns, Word* words) {
  return pack_on_threads(HWY_DYNAMIC_POINTER(pack_floats), values, rows, columns, words);
}

void fire(std::span<const Condition> conditions, std::span<Word> fired) {
  HWY_DYNAMIC_DISPATCH(fire_words)(conditions, fired);
}

}  // namespace boat::modules::kernels
#endif
