// Z3, behind one small type.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/substitution.hpp>

namespace stridewise {

enum class Satisfiable { no, yes, unknown };

enum class Effort {
  /// Linear arithmetic, with lemmas about products. It is complete on linear questions.
  quick,
  /// Then Z3's nonlinear arithmetic, for at most `Solver::patience`.
  thorough,
  /// Also its procedure for real closed fields, which can ignore every time limit. Never for a user's input.
  unbounded,
};

/// Decides conditions on integers. A solver costs 11 ms at its first question, so keep it. It serves one thread.
class Solver {
 public:
  using Clock = std::chrono::steady_clock;

  struct Answer {
    Satisfiable verdict;
    Bindings model;  ///< With `yes`: values of the symbols, checked by evaluation unless the formula has a lookup.
  };

  Solver();
  ~Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  Answer check(const Condition& formula, Effort effort = Effort::thorough);

  /// False means not proved: the claim may be false or too hard.
  bool proves(const Condition& hypotheses, const Condition& claim, Effort effort = Effort::thorough) {
    return check(hypotheses && !claim, effort).verdict == Satisfiable::no;
  }

  /// Whether `claim` follows from the evidence alone, with every atom and monomial taken as a plain integer.
  bool confirms(const Evidence& evidence, const Condition& claim);

  /// A model with the least sum of magnitudes that the solver can reach.
  Answer smallest(const Condition& formula);

  /// Throws Undecided once the deadline has passed. Every question does this first.
  void check_deadline() const;

  std::chrono::milliseconds patience{1000};
  Clock::time_point deadline = Clock::time_point::max();
  /// Where set, it receives an SMT-LIB script for each formula found unsatisfiable.
  std::vector<std::string>* transcript = nullptr;

  /// For the other files of this folder.
  struct Engine;
  Engine& engine();

 private:
  std::unique_ptr<Engine> engine_;
};

/// The calling thread's own solver.
Solver& thread_solver();

}  // namespace stridewise
