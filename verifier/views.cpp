#include <stridewise/verifier/views.hpp>

namespace stridewise {
namespace {

/// A question with infinitely many kinds of certificate never closes.
constexpr int most_certificates = 12;

class Settler {
 public:
  Settler(Judgement& judgement, const Facts& facts, Solver& solver)
      : judgement_(judgement), facts_(facts), solver_(solver), stated_(facts.stated()), deadline_(solver.deadline) {
    solver.deadline = std::min(deadline_, Solver::Clock::now() + layout_time_limit);
  }
  ~Settler() { solver_.deadline = deadline_; }
  Settler(const Settler&) = delete;
  Settler& operator=(const Settler&) = delete;

  void run() {
    const Satisfiable consistent = facts_.find_sizes(true).sizes ? Satisfiable::yes : solver_.check(stated_).verdict;
    if (consistent == Satisfiable::no) throw Error("the assumptions contradict each other");
    if (consistent == Satisfiable::unknown) return;
    for (int round = 0; judgement_.open && round < most_certificates && narrow(*judgement_.open); ++round) continue;
    if (!judgement_.open) decide();
  }

 private:
  /// Small examples come from the algebra's search, which is also the quicker where it succeeds.
  Solver::Answer example(const Condition& condition) {
    SizeSearch found = facts_.find_sizes(condition);
    if (found.sizes) return {Satisfiable::yes, std::move(*found.sizes)};
    return found.impossible ? Solver::Answer{Satisfiable::no} : solver_.check(stated_ && condition);
  }

  /// Finds one certificate, and takes all the sizes at which it works out of the region. With none left, the rest of
  /// the region has the other answer.
  bool narrow(OpenCases& open) {
    Solver::Answer found = example(open.region && open.certificate);
    if (found.verdict == Satisfiable::unknown) return false;
    if (found.verdict == Satisfiable::no) {
      judgement_ = judge(judgement_.condition || (open.region && !open.affirms), facts_);
      return true;
    }
    Substitution values;
    for (const std::string& unknown : open.unknowns) values.emplace(unknown, found.model[unknown]);
    const Condition shown = facts_.simplify(substitute(open.certificate, values));
    if (open.affirms) judgement_.condition = judgement_.condition || (whole_region_ && shown);
    open.region = open.region && !shown;
    std::optional<Bindings>& example = open.affirms ? judgement_.holds_at : judgement_.fails_at;
    if (!example) example = facts_.completed(found.model);
    return true;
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
  Condition whole_region_ = judgement_.open ? judgement_.open->region : false;
  Solver::Clock::time_point deadline_;
};

}  // namespace

void settle(Judgement& judgement, const Facts& facts, Solver& solver) {
  if (judgement.verdict != Holds::unknown) return;
  try {
    Settler(judgement, facts, solver).run();
  } catch (const Undecided&) {  // What was learned before the time limit stays true.
    solver.check_deadline();
  }
}

}  // namespace stridewise
