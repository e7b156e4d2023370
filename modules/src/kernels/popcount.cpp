#include "popcount.h"

#include <array>

// Unlike the other kernels, these gain from the later AVX-512, which counts bits in one
// instruction.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_ALL_SVE)
#define HWY_WANT_AVX3_DL

#define HWY_TARGET_INCLUDE "kernels/popcount.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <boat/detail/vectors-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boat::modules::kernels::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

constexpr hn::CappedTag<Word, 8> kWords;

std::int64_t count_both_words(std::span<const Word> a, std::span<const Word> b) {
  auto counts = hn::Zero(kWords);
  for (std::int64_t i = 0; i < std::ssize(a); i += hn::Lanes(kWords)) {
    const auto left = std::ssize(a) - i;
    const auto both = hn::And(load_as(kWords, &a[i], left), load_as(kWords, &b[i], left));
    counts = hn::Add(counts, hn::PopulationCount(both));
  }
  return static_cast<std::int64_t>(hn::ReduceSum(kWords, counts));
}

// A vector holds one word of neighbouring columns, so words without a chosen row cost nothing.
void count_blocks(const Word* table, std::int64_t words, std::span<const Chosen> chosen,
                  double weight, std::span<double> sums) {
  constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(kWords));
  for (std::int64_t first = 0; first < std::ssize(sums); first += 4 * kLanes) {
    const Word* columns = table + first / kBlock * kBlock * words + first % kBlock;
    const auto zero = hn::Zero(kWords);
    hn::Vec<decltype(kWords)> counts[] = {zero, zero, zero, zero};
    for (const auto [word, rows] : chosen) {
      for (int i = 0; i < 4; ++i) {
        const auto bits = hn::LoadU(kWords, columns + word * kBlock + i * kLanes);
        counts[i] = hn::Add(counts[i], hn::PopulationCount(hn::And(bits, hn::Set(kWords, rows))));
      }
    }
    std::array<Word, 4 * kLanes> found;
    for (int i = 0; i < 4; ++i) hn::StoreU(counts[i], kWords, &found[i * kLanes]);
    for (std::int64_t i = 0; i < 4 * kLanes; ++i) {
      sums[first + i] += weight * static_cast<std::int32_t>(found[i]);
    }
  }
}

}  // namespace
}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::modules::kernels {
namespace {

HWY_EXPORT(count_both_words);
HWY_EXPORT(count_blocks);

}  // namespace

std::int64_t count_both(std::span<const Word> a, std::span<const Word> b) {
  return HWY_DYNAMIC_DISPATCH(count_both_words)(a, b);
}

void count_columns(const Word* table, std::int64_t words, std::span<const Chosen> chosen,
                   double weight, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(count_blocks)(table, words, chosen, weight, sums);
}

}  // namespace boat::modules::kernels
#endif
