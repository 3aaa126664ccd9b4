// Lets one thread end the work of another, as Ctrl-C in Python does.
#pragma once

#include <stop_token>
#include <utility>

#include <stridewise/algebra/error.hpp>

namespace stridewise {

/// While one lives, a stop that is requested of its token acts on this thread like a time limit that has passed.
class Stoppable {
 public:
  explicit Stoppable(const std::stop_token& token) : token_(token), outer_(std::exchange(current_, &token_)) {}
  Stoppable(const Stoppable&) = delete;
  Stoppable& operator=(const Stoppable&) = delete;
  ~Stoppable() { current_ = outer_; }

  /// This thread's token, for the threads that it starts.
  static std::stop_token token() { return current_ != nullptr ? *current_ : std::stop_token(); }

  static void check() {
    if (current_ != nullptr && current_->stop_requested()) throw Undecided("the work was stopped");
  }

 private:
  static inline thread_local const std::stop_token* current_ = nullptr;
  std::stop_token token_;
  const std::stop_token* outer_;
};

}  // namespace stridewise
