// A limit on the time that one thread spends reasoning about symbols.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include <stridewise/algebra/stop.hpp>

namespace stridewise {

/// While one lives, `Facts` on this thread throws Undecided once the time is up. Without one there is no limit.
class TimeLimit {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TimeLimit(Clock::duration time)
      : outer_(std::exchange(deadline_, std::min(deadline_, Clock::now() + time))) {}
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit() { deadline_ = outer_; }

  static void check() {
    Stoppable::check();
    if (deadline_ != Clock::time_point::max() && Clock::now() > deadline_)
      throw Undecided("the time limit was reached");
  }

 private:
  static inline thread_local Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point outer_;
};

}  // namespace stridewise
