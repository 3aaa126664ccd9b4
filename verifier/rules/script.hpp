// A counterexample as a Python program.
#pragma once

#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {

/// A program that needs only NumPy, sets `before` and `after`, and prints them.
/// Nothing if the rule uses what NumPy lacks, or the inputs are too large to write out.
std::optional<std::string> numpy_script(const RuleText& text, const Rule& rule, const Counterexample& found);

}  // namespace stridewise
