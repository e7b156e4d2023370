#include "popcount.h"

#include <cmath>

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

void join_words(std::span<Word> a, Join how, const Word* b) {
  const auto with = [&](const auto& combine) HWY_ATTR {
    for (std::int64_t i = 0; i < std::ssize(a); i += hn::Lanes(kWords)) {
      const auto left = std::ssize(a) - i;
      store_as(kWords, combine(load_as(kWords, &a[i], left), load_as(kWords, b + i, left)), &a[i],
               left);
    }
  };
  if (how == Join::Both) with([](auto x, auto y) HWY_ATTR { return hn::And(x, y); });
  if (how == Join::Either) with([](auto x, auto y) HWY_ATTR { return hn::Or(x, y); });
  if (how == Join::Without) with([](auto x, auto y) HWY_ATTR { return hn::AndNot(y, x); });
}

void overrule_words(std::span<Word> wrong, std::span<const Verdict> verdicts) {
  for (std::int64_t i = 0; i < std::ssize(wrong); i += hn::Lanes(kWords)) {
    const auto left = std::ssize(wrong) - i;
    auto words = load_as(kWords, &wrong[i], left);
    for (const auto [fired, members] : verdicts) {
      words = hn::BitwiseIfThenElse(load_as(kWords, fired + i, left),
                                    hn::Not(load_as(kWords, members + i, left)), words);
    }
    store_as(kWords, words, &wrong[i], left);
  }
}

/// Mixes each word with its place, by the finaliser of SplitMix64. Their sum is the set's hash.
std::uint64_t hash_of(const Chosen& chosen) {
  auto sum = hn::Zero(kWords);
  for (std::int64_t i = 0; i < chosen.count; i += hn::Lanes(kWords)) {
    const auto left = chosen.count - i;
    const auto mix = [](auto x, Word factor) HWY_ATTR {
      return hn::Mul(hn::Xor(x, hn::ShiftRight<30>(x)), hn::Set(kWords, factor));
    };
    auto x = hn::Add(mix(load_as(kWords, chosen.words + i, left), 0xBF58476D1CE4E5B9),
                     hn::ShiftLeft<20>(load_as(kWords, chosen.places + i, left)));
    x = mix(mix(x, 0x94D049BB133111EB), 0xBF58476D1CE4E5B9);
    sum = hn::Add(sum, hn::Xor(x, hn::ShiftRight<31>(x)));
  }
  return hn::ReduceSum(kWords, sum);
}

void choose_words(std::span<const Word> a, const Word* b, const Word* c, Chosen& chosen) {
  auto rows = hn::Zero(kWords);
  std::int64_t count = 0;
  auto* const places = chosen.places;
  auto* const words = chosen.words;
  for (std::int64_t i = 0; i < std::ssize(a); i += hn::Lanes(kWords)) {
    const auto left = std::ssize(a) - i;
    const auto all = hn::And(hn::And(load_as(kWords, &a[i], left), load_as(kWords, b + i, left)),
                             load_as(kWords, c + i, left));
    const auto has_rows = hn::Ne(all, hn::Zero(kWords));
    rows = hn::Add(rows, hn::PopulationCount(all));
    hn::StoreU(hn::Compress(hn::Iota(kWords, i), has_rows), kWords, places + count);
    hn::StoreU(hn::Compress(all, has_rows), kWords, words + count);
    count += static_cast<std::int64_t>(hn::CountTrue(kWords, has_rows));
  }
  chosen.count = count;
  chosen.rows = static_cast<std::int64_t>(hn::ReduceSum(kWords, rows));
  chosen.hash = hash_of(chosen);
}

// A vector holds one word of neighbouring columns, so words without a chosen row cost nothing.
void count_blocks(const Word* table, std::int64_t words, const Chosen& chosen,
                  std::span<std::int32_t> counts) {
  constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(kWords));
  const hn::Rebind<std::uint32_t, decltype(kWords)> halves;
  for (std::int64_t first = 0; first < std::ssize(counts); first += 4 * kLanes) {
    const Word* columns = table + first / kBlock * kBlock * words + first % kBlock;
    const auto zero = hn::Zero(kWords);
    hn::Vec<decltype(kWords)> sums[] = {zero, zero, zero, zero};
    for (std::int64_t k = 0; k < chosen.count; ++k) {
      const auto rows = hn::Set(kWords, chosen.words[k]);
      for (int i = 0; i < 4; ++i) {
        const auto bits = hn::LoadU(kWords, columns + chosen.places[k] * kBlock + i * kLanes);
        sums[i] = hn::Add(sums[i], hn::PopulationCount(hn::And(bits, rows)));
      }
    }
    const hn::RebindToSigned<decltype(halves)> integers;
    for (int i = 0; i < 4; ++i)
      hn::StoreU(hn::BitCast(integers, hn::TruncateTo(halves, sums[i])), integers,
                 &counts[first + i * kLanes]);
  }
}

constexpr hn::CappedTag<double, 8> kDoubles;

void add_weighted_counts(std::span<double> sums, double weight, const std::int32_t* counts,
                         bool is_first) {
  const hn::Rebind<std::int32_t, decltype(kDoubles)> integers;
  for (std::size_t i = 0; i < sums.size(); i += hn::Lanes(kDoubles)) {
    const auto before = is_first ? hn::Zero(kDoubles) : hn::LoadU(kDoubles, &sums[i]);
    const auto more = hn::PromoteTo(kDoubles, hn::LoadU(integers, counts + i));
    hn::StoreU(hn::MulAdd(more, hn::Set(kDoubles, weight), before), kDoubles, &sums[i]);
  }
}

std::pair<double, double> extremes(std::span<const double> a, const double* b) {
  auto least = hn::Set(kDoubles, HUGE_VAL);
  auto greatest = hn::Neg(least);
  for (std::size_t i = 0; i < a.size(); i += hn::Lanes(kDoubles)) {
    const auto difference = hn::Sub(hn::LoadU(kDoubles, &a[i]), hn::LoadU(kDoubles, b + i));
    least = hn::Min(least, difference);
    greatest = hn::Max(greatest, difference);
  }
  return {hn::ReduceMin(kDoubles, least), hn::ReduceMax(kDoubles, greatest)};
}

}  // namespace
}  // namespace boat::modules::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::modules::kernels {
namespace {

HWY_EXPORT(count_both_words);
HWY_EXPORT(join_words);
HWY_EXPORT(overrule_words);
HWY_EXPORT(choose_words);
HWY_EXPORT(count_blocks);
HWY_EXPORT(add_weighted_counts);
HWY_EXPORT(extremes);

}  // namespace

std::int64_t count_both(std::span<const Word> a, std::span<const Word> b) {
  return HWY_DYNAMIC_DISPATCH(count_both_words)(a, b);
}

void join(std::span<Word> a, Join how, const Word* b) {
  HWY_DYNAMIC_DISPATCH(join_words)(a, how, b);
}

void overrule(std::span<Word> wrong, std::span<const Verdict> verdicts) {
  HWY_DYNAMIC_DISPATCH(overrule_words)(wrong, verdicts);
}

void choose(std::span<const Word> a, const Word* b, const Word* c, Chosen& chosen) {
  HWY_DYNAMIC_DISPATCH(choose_words)(a, b, c, chosen);
}

void count_columns(const Word* table, std::int64_t words, const Chosen& chosen,
                   std::span<std::int32_t> counts) {
  HWY_DYNAMIC_DISPATCH(count_blocks)(table, words, chosen, counts);
}

void add_weighted(std::span<double> sums, double weight, const std::int32_t* counts,
                  bool is_first) {
  HWY_DYNAMIC_DISPATCH(add_weighted_counts)(sums, weight, counts, is_first);
}

std::pair<double, double> extreme_differences(std::span<const double> a, const double* b) {
  return HWY_DYNAMIC_DISPATCH(extremes)(a, b);
}

}  // namespace boat::modules::kernels
#endif
