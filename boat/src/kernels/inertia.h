#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "tally.h"

namespace boat::kernels {

/// The floating-point types that InertiaUpdate reads in place.
enum class Format : std::uint8_t { Float32, BFloat16, Float16 };

BOAT_HOST_DEVICE inline float float_from_word(std::uint32_t word) {
  float value = 0;
  memcpy(&value, &word, sizeof(value));
  return value;
}

BOAT_HOST_DEVICE inline float read_float(const void* array, Format format, std::int64_t i) {
  if (format == Format::Float32) return static_cast<const float*>(array)[i];
  const std::uint32_t word = static_cast<const std::uint16_t*>(array)[i];
  if (format == Format::BFloat16) return float_from_word(word << 16);
  // Float16 has a sign, 5 bits of exponent and 10 of fraction. An infinity comes out as a NaN.
  const auto magnitude = word & 0x7FFF;
  if (magnitude >= 0x7C00) return NAN;
  const float size = magnitude < 0x0400 ? static_cast<float>(magnitude) * 0x1p-24F
                                        : float_from_word(magnitude << 13) * 0x1p112F;
  return word == magnitude ? size : -size;
}

/// Stores -1, 0 or 1.
BOAT_HOST_DEVICE inline void write_bit(void* array, Format format, std::int64_t i, float value) {
  if (format == Format::Float32) {
    static_cast<float*>(array)[i] = value;
    return;
  }
  const int one = format == Format::BFloat16 ? 0x3F80 : 0x3C00;
  static_cast<std::uint16_t*>(array)[i] = (value != 0 ? one : 0) | (value < 0 ? 0x8000 : 0);
}

/// The default flip rule; see boat::InertiaStep. Each bit has a byte of firmness, which gradients
/// that oppose the bit wear down and the others build up. Below zero, the bit flips.
///
/// Every backend adds a block's squares in one order, and the rest is integer arithmetic, so
/// replicas agree on any hardware with a fused multiply-add.
struct InertiaUpdate {
  // Firmness, in the units of its byte.
  static constexpr int kFirstFirmness = 13;
  static constexpr int kMostFirmness = 255;
  /// A flipped bit gets kFirmnessPerSquare z^2, for a gradient that scale_for() brings to z, and at
  /// least kLeastAfterFlip. So a bit that is badly missed comes back to stay.
  static constexpr float kFirmnessPerSquare = 4;
  static constexpr float kLeastAfterFlip = 16;
  static constexpr float kUsualPush = 3.2F;  ///< That of a gradient of its block's usual size.

  static constexpr float kPowerRate = 0.005F;  ///< The weight of a new step in #power.
  static constexpr float kSettlingSteps = 100;

  /// Pushes are fixed-point numbers with this many bits of fraction.
  static constexpr int kFractionBits = 16;
  static constexpr float kLargestPush = 256 << kFractionBits;

  /// Rounding adds frac(a index + b step), for irrational a and b (Roberts's R2 sequence). Along
  /// either axis that covers [0, 1) more evenly than random numbers would.
  static constexpr std::uint32_t kDitherPerIndex = 0xC13FA9A9;
  static constexpr std::uint32_t kDitherPerStep = 0x91E10DA5;

  /// A block's squares go into this many sums in turn, which are then added by halves.
  static constexpr int kPartialSums = 32;

  void* bits = nullptr;
  const void* gradient = nullptr;
  std::uint8_t* firmness = nullptr;
  float* power = nullptr;  ///< For each block, the running mean of its gradient's mean square.
  /// Only for a shard: each block's sum of squares. A first launch with #measures_only writes the
  /// shard's part, and the step then reads the totals over all shards.
  float* squares = nullptr;
  std::int64_t step = 1;
  float speed = 0;    ///< sqrt(pace)
  float agility = 1;  ///< 1 / inertia
  float age = 0;      ///< The steps so far at the learning rate's peak.
  float low = 0;      ///< Bits are this or 1.
  Format format = Format::Float32;
  bool is_aging = false;  ///< Whether further steps like this one add to #age.
  bool measures_only = false;

  // Derived by prepare().
  std::uint32_t dither = 0;
  float power_rate = 0;

  /// Readies the step that comes `elapsed` after #step, for arrays that start at index `first`.
  BOAT_HOST_DEVICE void prepare(std::int64_t elapsed, std::int64_t first) {
    step += elapsed;
    if (is_aging) age += static_cast<float>(elapsed);
    speed *= kUsualPush * (1 << kFractionBits) / sqrtf(1 + age / kSettlingSteps);
    power_rate = fmaxf(kPowerRate, 1 / static_cast<float>(step));  // At first, a plain mean.
    dither = static_cast<std::uint32_t>(step) * kDitherPerStep +
             static_cast<std::uint32_t>(first) * kDitherPerIndex;
  }

  /// Adds one gradient's square to a partial sum.
  BOAT_HOST_DEVICE static float add_square(float slope, float sum) {
    return is_usable(slope) ? fmaf(slope, slope, sum) : sum;
  }

  /// Returns a block's new #power, given the sum of the squares of its `size` gradients, which
  /// may have overflowed.
  [[nodiscard]] BOAT_HOST_DEVICE float next_power(std::int64_t block, float sum,
                                                  std::int64_t size) const {
    const float mean = fminf(sum / static_cast<float>(size), kLargestGradient * kLargestGradient);
    return fmaf(power_rate, mean - power[block], power[block]);
  }

  /// Returns the factor that brings a block's gradients to a usual size of 1 / inertia.
  [[nodiscard]] BOAT_HOST_DEVICE float scale_for(float block_power) const {
    return block_power > 0 ? agility / sqrtf(block_power) : 0;
  }

  struct Element {
    float bit, slope;
    int firmness;
  };

  [[nodiscard]] BOAT_HOST_DEVICE Element read(std::int64_t i) const {
    return {read_float(bits, format, i), read_float(gradient, format, i), firmness[i]};
  }

  /// Flips a bit whose firmness has been worn through, and gives it a new one.
  BOAT_HOST_DEVICE void flip(std::int64_t i, const Element& old, float scale) const {
    const float scaled = old.slope * scale;
    const float earned = kFirmnessPerSquare * scaled * scaled;
    firmness[i] = static_cast<int>(fminf(fmaxf(earned, kLeastAfterFlip), kMostFirmness));
    write_bit(bits, format, i, low + 1 - old.bit);
  }

  /// @param scale Its block's scale_for().
  [[nodiscard]] BOAT_HOST_DEVICE Tally write(std::int64_t i, const Element& old,
                                             float scale) const {
    const auto [bit, slope, before] = old;
    const bool binary = bit == low || bit == 1;
    const bool usable = is_usable(slope);
    if (!binary || !usable) return {0, usable ? 0 : 1, binary ? 0 : 1};

    const float support = (bit == 1 ? -slope : slope) * (speed * scale);
    const auto push = static_cast<int>(fminf(fmaxf(support, -kLargestPush), kLargestPush));
    const auto fraction = static_cast<int>(
        (dither + static_cast<std::uint32_t>(i) * kDitherPerIndex) >> (32 - kFractionBits));
    const int after = before + ((push + fraction) >> kFractionBits);
    if (after < 0) {
      flip(i, old, scale);
      return {1, 0, 0};
    }
    firmness[i] = after < kMostFirmness ? after : kMostFirmness;
    return {};
  }
};

}  // namespace boat::kernels
