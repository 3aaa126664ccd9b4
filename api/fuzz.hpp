// A fuzzing campaign, with its findings as folders.
#pragma once

#include <functional>

#include <stridewise/api/report.hpp>

namespace stridewise::api {

struct FuzzWatcher {
  /// Gets the counts so far, a few times a second.
  std::function<void(const Json&)> on_progress;
  /// Asked often, from any thread. The findings so far are kept.
  std::function<bool()> is_interrupted = [] { return false; };
};

/// The request has the options of `stridewise fuzz`.
Report fuzz(const Json& request, const FuzzWatcher& watcher = {});

}  // namespace stridewise::api
