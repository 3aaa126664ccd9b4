// What `stridewise gpu-check` runs.
#pragma once

#include <stridewise/gpu/measure.hpp>

namespace stridewise::gpu {

struct Case {
  std::string name;
  lowering::ProvedPlan proved;
  lowering::Values values = lowering::Values::small_integers;
  std::size_t tiling = 0;
};

/// A plan's summary without its counts.
std::string kind_of(const lowering::Plan& plan);

/// Layouts that have broken compilers, and each behaviour of the libraries that the contracts rely on.
std::vector<Case> named_cases();
/// Offsets past 2^31 elements. Each takes about 4 GiB, on the host and on the device.
std::vector<Case> large_cases();
/// They take each target, type and kind of plan in turn.
std::vector<Case> random_cases(std::uint64_t seed, Int count, Int most_products);

inline constexpr std::string_view empty_sum_probe = "empty-sum-with-bias";

/// A call outside cuBLAS's contract, to see what this card does with it. It may end the CUDA context.
/// Throws Error, which lists the names.
Case probe(std::string_view name);

}  // namespace stridewise::gpu
