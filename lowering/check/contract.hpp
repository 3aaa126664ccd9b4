// Whether a library accepts a Gemm's calls.
#pragma once

#include <optional>
#include <string>

#include <stridewise/lowering/plan.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

/// The first rule of the target that one of the calls breaks. Buffers start at multiples of `buffer_alignment` bytes.
std::optional<std::string> broken_rule(const Gemm& gemm, const Target& target, DType inputs, DType results,
                                       Int buffer_alignment);

}  // namespace stridewise::lowering
