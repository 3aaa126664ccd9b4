// What emitted code needs for each library. The support code itself is in runtime/.
#pragma once

#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

struct Dialect {
  std::string includes;
  /// Our names of the element types, then `Context`, `Buffer`, `gemm`, `multiply` and `copy`.
  std::string support;
  std::string parameters;  ///< That come before the tensors, with a comma after each
  std::string context;     ///< The arguments of the `Context`
};

/// Throws Undecided for a target that has none.
Dialect dialect_of(const Target& target, bool with_fused_step);

}  // namespace stridewise::lowering
