// Z3 on the layout questions that the algebra leaves open.
#pragma once

#include <chrono>

#include <stridewise/algebra/judgement.hpp>

namespace stridewise {

/// How long Z3 may work on one layout question.
inline constexpr std::chrono::milliseconds layout_time_limit{2000};

/// Decides an `unknown` judgement where Z3 can, and otherwise narrows its open cases. Any other verdict stays as it is
/// and costs nothing. Throws Error if the facts contradict each other.
void settle(Judgement& judgement, const Facts& facts, std::chrono::milliseconds limit = layout_time_limit);

/// `settled(ask_overlap(layout, facts), facts)`
template <std::derived_from<Judgement> AnyJudgement>
AnyJudgement settled(AnyJudgement judgement, const Facts& facts) {
  settle(judgement, facts);
  return judgement;
}

}  // namespace stridewise
