#pragma once

#include <c10/util/Exception.h>

#include <functional>

/// @file
/// How long work ends early: at a limit on its time, or because its caller asks.

namespace boat::modules {
/// @addtogroup proofs
/// @{

/// The usual limit on a search of the solver, in seconds.
inline constexpr double kSearchSeconds = 60;

/// Is thrown when a search reaches its limit. The answer is then unknown, and nothing is proved.
class Undecided : public c10::Error {
  using Error::Error;
};

/// While it exists, the long calls that its thread makes can be stopped: proofs, decoding,
/// simplify(), refine() and fits of tables.
///
/// They call `poll` on that thread, about 20 times a second. To stop them, throw from it: the
/// exception reaches their caller.
class Interruptible {
 public:
  /// Takes the place of any that the thread has, until it is destroyed.
  explicit Interruptible(std::function<void()> poll);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend void poll_interrupt();

  std::function<void()> poll_;
  Interruptible* outer_;
  double next_poll_;  ///< In seconds, on a steady clock.
};

/// Gives this thread's Interruptible, if there is one, its chance to throw. It costs about as much
/// as reading the clock.
void poll_interrupt();

/// @}
}  // namespace boat::modules
