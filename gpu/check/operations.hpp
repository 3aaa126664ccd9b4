// The cases of `stridewise gpu-check` that take a program: epilogues, convolutions, and several products.
#pragma once

#include <stridewise/gpu/measure.hpp>

namespace stridewise::gpu {

struct OperationCase {
  [[nodiscard]] lowering::ProvedProgram proved() const;

  std::string name;
  /// The operation at any sizes, so that a failure can be shrunk. It may throw Error for sizes that make no sense.
  std::function<lowering::Operation(const Shape<Int>& sizes)> build;
  Shape<Int> sizes;
  const lowering::Target* target;
  lowering::Preferences preferences;
  lowering::Values values = lowering::Values::small_integers;
};

/// What other systems have got wrong. Sizes that only make a case large are cut to `longest`.
std::vector<OperationCase> named_operations(Int longest = 81920);
/// Every kind, type and epilogue, on awkward views. Every fourth is a fused pair, with sizes up to `longest`.
std::vector<OperationCase> random_operations(std::uint64_t seed, Int count, Int longest);

}  // namespace stridewise::gpu
