#pragma once

#include <cstdint>

#include <boat/detail/host_device.h>

namespace boat::kernels {

/// Philox4x32-10 (Salmon et al., 2011): 128 random bits as a pure function of a key and a counter.
struct Philox {
  static constexpr int kRounds = 10;
  static constexpr std::uint32_t kMultiplier0 = 0xD2511F53;
  static constexpr std::uint32_t kMultiplier1 = 0xCD9E8D57;
  static constexpr std::uint32_t kKeyStep0 = 0x9E3779B9;
  static constexpr std::uint32_t kKeyStep1 = 0xBB67AE85;

  std::uint32_t words[4] = {};

  BOAT_HOST_DEVICE Philox(std::uint64_t key, std::uint64_t counter) {
    words[0] = low(counter);
    words[1] = high(counter);
    for (std::uint32_t round = 0; round < kRounds; ++round) {
      const auto product0 = std::uint64_t{kMultiplier0} * words[0];
      const auto product1 = std::uint64_t{kMultiplier1} * words[2];
      words[0] = high(product1) ^ words[1] ^ (low(key) + round * kKeyStep0);
      words[1] = low(product1);
      words[2] = high(product0) ^ words[3] ^ (high(key) + round * kKeyStep1);
      words[3] = low(product0);
    }
  }

  /// Returns a word's top 24 bits as a number in [0, 1).
  [[nodiscard]] BOAT_HOST_DEVICE float uniform(int word) const {
    return static_cast<float>(words[word] >> 8) * 0x1p-24F;
  }

  BOAT_HOST_DEVICE static std::uint32_t low(std::uint64_t x) {
    return static_cast<std::uint32_t>(x);
  }
  BOAT_HOST_DEVICE static std::uint32_t high(std::uint64_t x) { return low(x >> 32); }
};

}  // namespace boat::kernels
