// Whether a library accepts a Gemm's calls.
#pragma once

#include <optional>
#include <string>

#include <stridewise/lowering/plan.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

/// The first rule of the target that one of the calls breaks. Buffers start at multiples of `buffer_alignment` bytes.
/// With `b_first`, the caller knows the right operand as A, and the message does too.
std::optional<std::string> broken_rule(const Gemm& gemm, const Target& target, DType inputs, DType results,
                                       Int buffer_alignment, bool b_first = false);

struct Acceptance {
  Condition when;                     ///< The sizes at which no rule is broken.
  std::optional<std::string> broken;  ///< A rule that is broken at all sizes.
};

Acceptance acceptance(const GemmOf<Size>& gemm, const Target& target, DType inputs, DType results,
                      Int buffer_alignment);

}  // namespace stridewise::lowering
