#pragma once

#include <algorithm>
#include <utility>

#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {

inline Solver::Clock::duration time_left(const Solver& solver) { return solver.deadline - Solver::Clock::now(); }

/// Shortens a solver's deadline and its patience for as long as it lives.
class Limits {
 public:
  Limits(Solver& solver, Solver::Clock::duration time,
         std::chrono::milliseconds patience = std::chrono::milliseconds::max())
      : solver_(solver),
        deadline_(
            std::exchange(solver.deadline, time < time_left(solver) ? Solver::Clock::now() + time : solver.deadline)),
        patience_(std::exchange(solver.patience, std::min(patience, solver.patience))) {}
  Limits(const Limits&) = delete;
  Limits& operator=(const Limits&) = delete;
  ~Limits() {
    solver_.deadline = deadline_;
    solver_.patience = patience_;
  }

 private:
  Solver& solver_;
  Solver::Clock::time_point deadline_;
  std::chrono::milliseconds patience_;
};

/// Runs `action` for at most `time`. False if it threw Undecided.
template <class Action>
bool for_at_most(Solver& solver, Solver::Clock::duration time, const Action& action) {
  const Limits limits(solver, time);
  try {
    action();
  } catch (const Undecided&) {
    return false;
  }
  return true;
}

}  // namespace stridewise
