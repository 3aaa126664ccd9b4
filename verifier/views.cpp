#include <stridewise/verifier/smt/solver.hpp>
#include <stridewise/verifier/views.hpp>

namespace stridewise {
namespace {

/// A question with infinitely many kinds of certificate never closes.
constexpr int most_certificates = 8;
constexpr Int small_value = 16;
/// A solver grows with each question, so a long stream replaces it.
constexpr unsigned questions_for_a_solver = 64;

class Settler {
 public:
  Settler(Judgement& judgement, const Facts& facts, Solver& solver)
      : judgement_(judgement), facts_(facts), solver_(solver), stated_(facts.stated()) {}

  void run() {
    const Satisfiable consistent = facts_.find_sizes(true).sizes ? Satisfiable::yes : solver_.check(stated_).verdict;
    if (consistent == Satisfiable::no) throw Error("the assumptions contradict each other");
    if (consistent == Satisfiable::unknown) return;
    if (judgement_.open && !judgement_.open->unknowns.empty()) close(*judgement_.open);
    if (!judgement_.open) decide();
  }

 private:
  /// A small certificate works at the most sizes. The algebra's search is the quicker where it succeeds.
  Solver::Answer example(const Condition& condition) {
    solver_.check_deadline();
    SizeSearch found = facts_.find_sizes(condition);
    const auto small = [](const auto& binding) {
      return SizeRange{-small_value, small_value}.contains(binding.second);
    };
    if (found.sizes && std::ranges::all_of(*found.sizes, small)) return {Satisfiable::yes, std::move(*found.sizes)};
    return found.impossible ? Solver::Answer{Satisfiable::no} : solver_.smallest(stated_ && condition);
  }

  /// Finds certificates one by one, and takes out the sizes at which each works. If none is left, the rest of the
  /// region has the other answer.
  void close(const OpenCases& open) {
    Condition certified = false;
    for (int round = 0; round < most_certificates; ++round) {
      Solver::Answer found = example(open.region && !judgement_.condition && !certified && open.certificate);
      if (found.verdict == Satisfiable::unknown) return;
      if (found.verdict == Satisfiable::no) {
        judgement_ = judge(judgement_.condition || (open.region && (open.affirms ? certified : !certified)), facts_);
        return;
      }
      Substitution values;
      for (const std::string& unknown : open.unknowns) {
        values.emplace(unknown, found.model[unknown]);
        found.model.erase(unknown);
      }
      certified = certified || facts_.simplify(substitute(open.certificate, values));
      std::optional<Bindings>& example = open.affirms ? judgement_.holds_at : judgement_.fails_at;
      if (!example) example = facts_.completed(found.model);
    }
  }

  void decide() {
    for (const bool outcome : {false, true}) {
      std::optional<Bindings>& sizes = outcome ? judgement_.holds_at : judgement_.fails_at;
      if (sizes || judgement_.verdict != Holds::unknown) continue;
      const Solver::Answer found = solver_.check(stated_ && (outcome ? judgement_.condition : !judgement_.condition));
      if (found.verdict == Satisfiable::yes) sizes = facts_.completed(found.model);
      if (found.verdict != Satisfiable::no) continue;
      judgement_.verdict = outcome ? Holds::never : Holds::always;
      judgement_.condition = !outcome;
    }
    if (judgement_.verdict == Holds::unknown && judgement_.holds_at && judgement_.fails_at) {
      judgement_.verdict = Holds::when;
    }
    if (judgement_.verdict == Holds::never && !judgement_.fails_at) judgement_.verdict = Holds::unknown;
  }

  Judgement& judgement_;
  const Facts& facts_;
  Solver& solver_;
  Condition stated_;
};

}  // namespace

void settle(Judgement& judgement, const Facts& facts, std::chrono::milliseconds limit) {
  if (judgement.verdict != Holds::unknown) return;
  thread_local std::optional<Solver> solver;
  thread_local unsigned questions = 0;
  if (questions++ % questions_for_a_solver == 0) solver.emplace();
  solver->deadline = Solver::Clock::now() + limit;
  try {
    Settler(judgement, facts, *solver).run();
  } catch (const Undecided&) {  // What was learned before the time limit stays true.
    return;
  }
}

}  // namespace stridewise
