#pragma once

#include <cstdint>
#include <functional>

namespace boat {
/// @addtogroup training
/// @{

/// Maps the number of steps done to a factor, which must be finite and at least 0.
using Schedule = std::function<double(std::int64_t steps_done)>;

/// Factors on an optimizer's options, in all its groups. The options themselves stay as they are.
///
/// @snippet tour.cpp schedules
struct Schedules {
  /// For continuous parameters, temperatures, latents, and the bits under every rule but Bop.
  Schedule learning_rate = nullptr;
  Schedule rate = nullptr;       ///< For BopOptions::rate, which it never takes past 1.
  Schedule threshold = nullptr;  ///< For Bop's threshold, whether given or measured.
};

/// Goes from 1 to `last` in a straight line over `steps`, and stays there.
/// @throws c10::ValueError If `steps` is below 1 or `last` below 0.
Schedule linear_schedule(std::int64_t steps, double last = 0);

/// Goes from 1 to `last` along half a cosine over `steps`, and stays there.
Schedule cosine_schedule(std::int64_t steps, double last = 0);

/// Goes from 1 to `last`, which must be above 0, by one ratio in each of `steps`, and stays there.
Schedule exponential_schedule(std::int64_t steps, double last);

/// Starts at 1, and is multiplied by `factor` after every `steps`.
/// @throws c10::ValueError If `steps` is below 1 or `factor` below 0.
Schedule staircase_schedule(std::int64_t steps, double factor);

/// @}
}  // namespace boat
