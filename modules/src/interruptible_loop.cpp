#include "interruptible_loop.h"

#include <ATen/Parallel.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include <boat/modules/interrupt.h>

namespace boat::modules {
namespace {

class SharedLoop {
 public:
  SharedLoop(std::int64_t count, const std::function<void(std::int64_t)>& work)
      : count_(count), work_(&work), failed_item_(count) {}

  /// Only the calling thread can learn of an interruption, so it polls until all have finished.
  void lead() {
    take_items();
    const auto all_are_done = [&] {
      std::unique_lock lock(mutex_);
      return helper_left_.wait_for(lock, std::chrono::milliseconds(10),
                                   [&] { return helpers_ == 0; });
    };
    while (!has_failed_ && !all_are_done()) attempt(-1, poll_interrupt);
  }

  void help() {
    const Interruptible after_a_failure([&] {
      if (has_failed_) throw Abandoned();
    });
    count_helpers(1);
    take_items();
    count_helpers(-1);
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Abandoned : std::exception {};

  void count_helpers(int change) {
    const std::scoped_lock lock(mutex_);
    helpers_ += change;
    helper_left_.notify_one();
  }

  void take_items() {
    while (!has_failed_) {
      const auto item = next_++;
      if (item >= count_) return;
      attempt(item, [&] { (*work_)(item); });
    }
  }

  void attempt(std::int64_t item, const std::function<void()>& action) {
    try {
      action();
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      has_failed_ = true;
      if (item >= failed_item_) return;
      failed_item_ = item;
      failure_ = std::current_exception();
    }
  }

  std::int64_t count_;
  const std::function<void(std::int64_t)>* work_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable helper_left_;
  int helpers_ = 0;
  std::int64_t failed_item_;
  std::exception_ptr failure_;
};

}  // namespace

void for_each_interruptibly(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  SharedLoop loop(count, work);
  const auto caller = std::this_thread::get_id();
  at::parallel_for(0, count, 1, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    std::this_thread::get_id() == caller ? loop.lead() : loop.help();
  });
  loop.rethrow();
}

}  // namespace boat::modules
