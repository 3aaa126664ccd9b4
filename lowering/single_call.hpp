// Whether one strided batched call can run a matmul on its operands as they lie, and the way out if not.
#pragma once

#include <optional>
#include <string>

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

struct Obstacle {
  std::string reason;  ///< Names the strides.
  /// A proved plan that copies the fewest bytes, in words.
  std::string remedy;
  Int copied_bytes;
};

/// Nothing if one call can. The matmul broadcasts as NumPy's does, and batch axes may fold into m or n.
/// Throws Error for layouts that are no matmul, and for a type that the target lacks.
std::optional<Obstacle> single_call_obstacle(const Layout<Int>& a, const Layout<Int>& b, const Layout<Int>& c,
                                             DType dtype, const Target& target);

/// The same for any contraction: only the reason.
std::optional<std::string> why_no_single_call(const Contraction& contraction, const Target& target);

}  // namespace stridewise::lowering
