#pragma once

#include <cstdint>

#include "step.h"

namespace boat::kernels {

/// Brings each group of bits back to its budget of ones; see boat::BudgetStep. In a group with too
/// many bits on one side, the set or the clear one, the least firm of those change sides.
struct BudgetUpdate {
  static constexpr int kFirmnessAfter = static_cast<int>(InertiaUpdate::kLeastAfterFlip);

  void* bits = nullptr;  ///< In row-major order, as are the next two.
  std::uint8_t* firmness = nullptr;
  const std::uint8_t* frozen = nullptr;  ///< Not zero for bits that must stay. It may be null.
  std::int64_t* flips = nullptr;         ///< A count to add to.
  std::int64_t groups = 0;
  std::int64_t size = 1;  ///< Of each group.
  std::int64_t ones = 0;  ///< In each group.
  float low = 0;          ///< Bits are this or 1.
  Format format = Format::Float32;

  [[nodiscard]] BOAT_HOST_DEVICE float boundary() const { return (low + 1) / 2; }
  [[nodiscard]] BOAT_HOST_DEVICE bool is_set(std::int64_t i) const {
    return read_float(bits, format, i) > boundary();
  }
  [[nodiscard]] BOAT_HOST_DEVICE bool is_frozen(std::int64_t i) const {
    return frozen != nullptr && frozen[i] != 0;
  }

  /// Moves a bit away from the crowded side.
  BOAT_HOST_DEVICE void flip(std::int64_t i, bool crowded) const {
    write_bit(bits, format, i, 1 + (low - 1) * static_cast<float>(crowded));  // Without a branch.
    firmness[i] = kFirmnessAfter;
  }
};

/// Which bits of a group change sides: on the crowded side, all that are less firm than the cutoff,
/// and the first #ties of those that are just as firm.
struct Selection {
  bool crowded = false;  ///< Whether there are too many set bits, and not too few.
  std::int64_t excess = 0;
  int cutoff = 0;
  std::int64_t ties = 0;

  /// Starts from a group's ones less its budget.
  BOAT_HOST_DEVICE explicit Selection(std::int64_t surplus = 0)
      : crowded(surplus > 0), excess(crowded ? surplus : -surplus), ties(excess) {}

  /// Raises the cutoff to `level`, unless the `weaker` bits below that level suffice.
  BOAT_HOST_DEVICE bool try_cutoff(int level, std::int64_t weaker) {
    if (weaker >= excess) return false;
    cutoff = level;
    ties = excess - weaker;
    return true;
  }

  /// Finds the cutoff, given a function that counts the crowded side's free bits below a level.
  /// It is mostly near zero, so the levels double before they are bisected.
  template <typename CountWeaker>
  BOAT_HOST_DEVICE void search(const CountWeaker& count_weaker) {
    int stride = 1;
    while (stride <= InertiaUpdate::kMostFirmness && try_cutoff(stride, count_weaker(stride))) {
      stride *= 2;
    }
    for (stride /= 4; stride > 0; stride /= 2) {
      try_cutoff(cutoff + stride, count_weaker(cutoff + stride));
    }
  }

  /// Returns the new firmness of a bit that keeps its side.
  [[nodiscard]] BOAT_HOST_DEVICE std::uint8_t shifted(int firmness, bool is_set) const {
    if (is_set == crowded) return firmness > cutoff ? firmness - cutoff : 0;
    return detail::least(firmness + cutoff, InertiaUpdate::kMostFirmness);
  }
};

}  // namespace boat::kernels
