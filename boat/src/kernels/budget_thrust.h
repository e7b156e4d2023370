#pragma once

#include <boat/detail/launchers.h>
#include "budget.h"

namespace boat::kernels {

/// Groups are counted in chunks of this many bits, each by one thread.
inline constexpr int kChunkSize = 32;

/// Restores the budget of a group that fits one chunk.
struct ShortGroups {
  BudgetUpdate budget;

  BOAT_HOST_DEVICE void operator()(std::int64_t group) const {
    const Range range{group * budget.size, (group + 1) * budget.size};
    std::int64_t set = 0;
    BOAT_KEEP_LOOP
    for (auto i = range.begin; i < range.end; ++i) set += budget.is_set(i) ? 1 : 0;
    if (set == budget.ones) return;
    Selection chosen(set - budget.ones);
    const auto is_weaker = [&](std::int64_t i, int level) {
      const int firmness = budget.firmness[i];
      return budget.is_set(i) == chosen.crowded && !budget.is_frozen(i) && firmness < level;
    };
    chosen.search([&](int level) {
      std::int64_t count = 0;
      BOAT_KEEP_LOOP
      for (auto i = range.begin; i < range.end; ++i) count += is_weaker(i, level) ? 1 : 0;
      return count;
    });
    BOAT_KEEP_LOOP
    for (auto i = range.begin; i < range.end; ++i) {
      if (is_weaker(i, chosen.cutoff) || (is_weaker(i, chosen.cutoff + 1) && chosen.ties-- > 0)) {
        budget.flip(i, chosen.crowded);
      } else {
        budget.firmness[i] = chosen.shifted(budget.firmness[i], budget.is_set(i));
      }
    }
    detail::add_count(budget.flips, chosen.excess);
  }
};

/// What the passes over longer groups share. Each counts some bits in every chunk, and a scan of
/// those counts gives both the groups' totals and each chunk's place among the ties.
struct LongGroups {
  /// A key is a bit's firmness with these flags. Chunks are padded with frozen, clear bits.
  static constexpr int kSet = 256;
  static constexpr int kFrozen = 512;
  struct alignas(16) Chunk {
    std::uint16_t keys[kChunkSize];
  };

  BudgetUpdate budget;
  std::int64_t group_chunks;
  Chunk* chunks;
  std::int64_t* before;   ///< [chunks + 1]: the last pass's count in all earlier chunks.
  Selection* selections;  ///< [groups]

  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t all_chunks() const {
    return budget.groups * group_chunks;
  }
  /// Returns the index of the bit behind a key, or -1 for padding.
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t bit_of(std::int64_t key) const {
    const auto group = key / (group_chunks * kChunkSize);
    const auto place = key - group * group_chunks * kChunkSize;
    return place < budget.size ? group * budget.size + place : -1;
  }
  [[nodiscard]] BOAT_HOST_DEVICE std::int64_t total(std::int64_t group) const {
    return before[(group + 1) * group_chunks] - before[group * group_chunks];
  }
};

struct WriteKeys : LongGroups {
  BOAT_HOST_DEVICE void operator()(std::int64_t key) const {
    const auto i = bit_of(key);
    chunks[key / kChunkSize].keys[key % kChunkSize] =
        i < 0 ? kFrozen
              : budget.firmness[i] + (budget.is_set(i) ? kSet : 0) +
                    (budget.is_frozen(i) ? kFrozen : 0);
  }
};

/// In place of a stride: the pass that counts the set bits.
inline constexpr int kSetBits = 0;

/// Counts a chunk's bits that are free, on the crowded side, and less than a stride above the
/// cutoff.
struct CountKeys : LongGroups {
  int stride;

  BOAT_HOST_DEVICE std::int64_t operator()(std::int64_t chunk) const {
    if (chunk == all_chunks()) return 0;
    const auto own = chunks[chunk];
    int count = 0;
    if (stride == kSetBits) {
      for (const int key : own.keys) count += (key & kSet) != 0 ? 1 : 0;
      return count;
    }
    const auto& chosen = selections[chunk / group_chunks];
    const int first = (chosen.crowded ? kSet : 0) + chosen.cutoff;
    for (const int key : own.keys) count += key >= first && key < first + stride ? 1 : 0;
    return count;
  }
};

/// Takes a group's total from CountKeys with the same stride.
struct NarrowSelection : LongGroups {
  int stride;

  BOAT_HOST_DEVICE void operator()(std::int64_t group) const {
    auto& chosen = selections[group];
    if (stride == kSetBits) {
      chosen = Selection(total(group) - budget.ones);
      detail::add_count(budget.flips, chosen.excess);
    } else {
      chosen.try_cutoff(chosen.cutoff + stride, chosen.excess - chosen.ties + total(group));
    }
  }
};

/// Flips or shifts one bit, after CountKeys has counted the ties.
struct ApplySelection : LongGroups {
  BOAT_HOST_DEVICE void operator()(std::int64_t key) const {
    const auto chunk = key / kChunkSize;
    const auto group = chunk / group_chunks;
    const auto i = bit_of(key);
    const auto chosen = selections[group];
    if (i < 0 || chosen.excess == 0) return;
    const auto* keys = chunks[chunk].keys;
    const int own = keys[key % kChunkSize];
    const int side = chosen.crowded ? kSet : 0;
    bool leaves = own >= side && own < side + chosen.cutoff;
    if (own == side + chosen.cutoff) {
      auto earlier = before[chunk] - before[group * group_chunks];
      for (int place = 0; place < key % kChunkSize; ++place) {
        const int other = keys[place];
        earlier += other == own ? 1 : 0;
      }
      leaves = earlier < chosen.ties;
    }
    if (leaves) {
      budget.flip(i, chosen.crowded);
    } else if (chosen.cutoff > 0) {
      budget.firmness[i] = chosen.shifted(own % kSet, (own & kSet) != 0);
    }
  }
};

template <typename Launcher>
void launch_budget(const BudgetUpdate& budget) {
  if (budget.size <= kChunkSize) {
    detail::launch<Launcher>(budget.groups, ShortGroups{budget});
    return;
  }
  const auto group_chunks = detail::tiles_of(budget.size, kChunkSize);
  const auto count = budget.groups * group_chunks;
  const auto chunks = Launcher::template scratch<LongGroups::Chunk>(count);
  const auto before = Launcher::template scratch<std::int64_t>(count + 1);
  const auto selections = Launcher::template scratch<Selection>(budget.groups);
  const LongGroups groups{budget, group_chunks, chunks.get(), before.get(), selections.get()};

  detail::launch<Launcher>(count * kChunkSize, WriteKeys{groups});
  for (const int stride : {kSetBits, 128, 64, 32, 16, 8, 4, 2, 1}) {
    detail::scan<Launcher>(count + 1, CountKeys{groups, stride}, before.get());
    detail::launch<Launcher>(budget.groups, NarrowSelection{groups, stride});
  }
  detail::scan<Launcher>(count + 1, CountKeys{groups, 1}, before.get());
  detail::launch<Launcher>(count * kChunkSize, ApplySelection{groups});
}

}  // namespace boat::kernels
