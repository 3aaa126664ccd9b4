// Plans in words.
#pragma once

#include <string>
#include <vector>

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// `one GEMM`, `a pointer array`, `copy b, then a loop of 2 strided batches`, ...
std::string summary(const Plan& plan);

/// One line for each step, with the arguments of its calls and the indices that they cover.
std::vector<std::string> describe_steps(const ProvedPlan& proved);

/// `a`, `b`, `c`, `scratch0`, ...
std::string buffer_name(std::size_t buffer);

}  // namespace stridewise::lowering
