// The answer to a yes-or-no question about symbolic sizes: where it holds, and an example of each outcome.
#pragma once

#include <stridewise/algebra/facts.hpp>

namespace stridewise {

enum class Holds { always, never, when, unknown };

/// The sizes at which the algebra does not know the answer, in a form that a solver can take on.
struct OpenCases {
  Condition region;
  /// Has `unknowns` beside the sizes. Within the region, the answer is `affirms` exactly where some values satisfy it.
  Condition certificate;
  Symbols unknowns;  ///< Without any there is no certificate.
  bool affirms = false;
  std::string reason;
};

struct Judgement {
  Holds verdict = Holds::unknown;
  /// Necessary and sufficient under the facts. Within `open->region` it is only sufficient.
  Condition condition;
  std::optional<Bindings> holds_at;  ///< Given with `when`.
  std::optional<Bindings> fails_at;  ///< Given with `when` and `never`.
  std::optional<OpenCases> open;
};

/// `always` and `never` are proved, and `when` has both examples. The condition loses the parts that it does not need.
/// Throws Error if the facts are found to contradict each other.
Judgement judge(const Condition& condition, const Facts& facts);

/// For a question whose answer is yes where `sufficient` holds, open in the rest of `open.region`, and no elsewhere.
Judgement judge(const Condition& sufficient, OpenCases open, const Facts& facts);

/// "always", "never", "when" or "unknown".
const char* to_string(Holds verdict);

}  // namespace stridewise
