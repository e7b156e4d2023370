#include "pool.h"

#include <array>

#include <boat/detail/parallel.h>

#define HWY_TARGET_INCLUDE "kernels/pool.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.

#include <boat/detail/vectors-inl.h>

HWY_BEFORE_NAMESPACE();
namespace boat::zoo::kernels::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

constexpr hn::CappedTag<std::int16_t, 32> kBits;
constexpr hn::Rebind<std::uint8_t, decltype(kBits)> kBytes;
using Bits = hn::Vec<decltype(kBits)>;

/// Returns integers that order as the numbers do.
HWY_INLINE Bits rank(Bits values) {
  const auto size = hn::And(values, hn::Set(kBits, 0x7FFF));
  const auto is_nan = hn::Gt(size, hn::Set(kBits, 0x7F80));
  return hn::IfThenElse(hn::AndNot(is_nan, hn::Lt(values, hn::Zero(kBits))), hn::Neg(size), size);
}

/// Calls `visit(output, corners, left)` with the offsets of a vector of channels and of its inputs.
template <typename Visit>
HWY_INLINE void for_each_window(const Pooling& op, std::int64_t begin, std::int64_t end,
                                const Visit& visit) {
  const auto row = op.columns * op.channels;
  for (auto y = begin; y < end; ++y) {
    for (std::int64_t x = 0; x < row; x += op.channels) {
      for (std::int64_t c = 0; c < op.channels; c += hn::Lanes(kBits)) {
        const auto top = 4 * y * row + 2 * x + c;
        const auto bottom = top + 2 * row;
        visit(y * row + x + c, std::array{top, top + op.channels, bottom, bottom + op.channels},
              op.channels - c);
      }
    }
  }
}

void pool_rows(const Pooling op, std::int64_t begin, std::int64_t end) {
  for_each_window(op, begin, end, [&](auto output, const auto& corners, auto left) HWY_ATTR {
    auto best = load_as(kBits, op.maps + corners[0], left);
    auto winner = hn::Zero(kBits);
    for (std::int16_t corner = 1; corner < 4; ++corner) {
      const auto values = load_as(kBits, op.maps + corners[corner], left);
      const auto wins = hn::Gt(rank(values), rank(best));
      best = hn::IfThenElse(wins, values, best);
      winner = hn::IfThenElse(wins, hn::Set(kBits, corner), winner);
    }
    store_as(kBits, best, op.pooled + output, left);
    store_as(kBytes, hn::DemoteTo(kBytes, winner), op.winners + output, left);
  });
}

void unpool_rows(const Pooling op, std::int64_t begin, std::int64_t end) {
  for_each_window(op, begin, end, [&](auto output, const auto& corners, auto left) HWY_ATTR {
    const auto gradient = load_as(kBits, op.pooled + output, left);
    const auto winner = hn::PromoteTo(kBits, load_as(kBytes, op.winners + output, left));
    for (std::int16_t corner = 0; corner < 4; ++corner) {
      store_as(kBits, hn::IfThenElseZero(hn::Eq(winner, hn::Set(kBits, corner)), gradient),
               op.maps + corners[corner], left);
    }
  });
}

}  // namespace
}  // namespace boat::zoo::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace boat::zoo::kernels {
namespace {

HWY_EXPORT(pool_rows);
HWY_EXPORT(unpool_rows);

}  // namespace

void pool(const Pooling& op) {
  detail::parallel_for(op.rows, op.columns * op.channels, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(pool_rows)(op, begin, end);
  });
}

void unpool(const Pooling& op) {
  detail::parallel_for(op.rows, op.columns * op.channels, [&](auto begin, auto end) {
    HWY_DYNAMIC_DISPATCH(unpool_rows)(op, begin, end);
  });
}

}  // namespace boat::zoo::kernels
#endif
