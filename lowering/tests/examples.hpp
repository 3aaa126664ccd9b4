#pragma once

#include <gmock/gmock.h>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::lowering {

/// Probabilities [B, H, S, S] times values [B, H, S, D] that are stored as [B, S, H, D].
inline Contraction attention(Int b, Int h, Int s, Int d, DType dtype = DType::f32) {
  return {"bhqk,bhkd->bhqd", {dense({b, h, s, s}), dense({b, h, s, d}, {0, 2, 1, 3}), dense({b, h, s, d})}, dtype};
}

inline Contraction on_dense(const std::string& equation, const Shape<Int>& a, const Shape<Int>& b,
                            DType dtype = DType::f32) {
  return {equation, {dense(a), dense(b), dense(result_shape(equation, a, b))}, dtype};
}

inline constexpr Preferences in_place{.no_copy = true, .library_only = true};

}  // namespace stridewise::lowering
