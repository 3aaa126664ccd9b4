// What a GEMM library accepts. Each target is a file in spec/targets/, whose fields spec/plans.md explains.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <stridewise/graph/dtype.hpp>

namespace stridewise::lowering {

/// Alignments count bytes.
struct TypeRule {
  DType inputs;
  std::vector<DType> results;  ///< The first is the default.
  DType compute;
  Int input_alignment = 1;   ///< Of each input matrix's start and leading dimension.
  Int result_alignment = 1;  ///< Of each result matrix's start.
  Int result_leading_alignment = 1;
  Int extent_alignment = 1;  ///< Of k and n, in bytes of input.
  bool k_contiguous = false;
  bool pointer_arrays = true;  ///< Where the target has them at all.
  /// What a call can apply: `scale`, and the names of addends and activations.
  std::vector<std::string> epilogue;
};

enum class PointerArrays { none, any, aligned_by_k };
enum class NegativeStride { refused, if_unused, accepted };

struct Target {
  /// The greatest arguments of one row-major call.
  struct Limits {
    Int m, n, k, batch, leading;
  };

  std::string name;
  bool on_gpu;
  /// Whether our contraction kernel competes with the library. Otherwise it is the last resort.
  bool own_kernel;
  Limits limits;
  Int least_leading;
  Int least_batch;
  NegativeStride negative_batch_stride;
  PointerArrays pointer_arrays;
  bool one_addend;  ///< A call takes a bias or a residual, but not both.
  std::vector<TypeRule> types;

  [[nodiscard]] bool has(DType inputs, DType results) const;
  /// Throws Error, which lists the types, if the library has no GEMM for these inputs.
  [[nodiscard]] const TypeRule& rule_for(DType inputs) const;
};

std::span<const Target> targets();
/// Throws Error, which lists the targets.
const Target& find_target(std::string_view name);

}  // namespace stridewise::lowering
