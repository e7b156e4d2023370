#include <boat/modules/interrupt.h>

#include <utility>

#include "clock.h"

namespace boat::modules {
namespace {

constexpr double kSecondsBetweenPolls = 0.05;

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(std::function<void()> poll)
    : poll_(std::move(poll)),
      outer_(std::exchange(innermost, this)),
      next_poll_(steady_seconds() + kSecondsBetweenPolls) {}

Interruptible::~Interruptible() { innermost = outer_; }

void poll_interrupt() {
  if (innermost == nullptr) return;
  const double now = steady_seconds();
  if (now < innermost->next_poll_) return;
  innermost->next_poll_ = now + kSecondsBetweenPolls;
  innermost->poll_();
}

}  // namespace boat::modules
