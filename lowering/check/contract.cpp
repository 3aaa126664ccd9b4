#include <algorithm>

#include <fmt/core.h>
#include <stridewise/lowering/check/contract.hpp>

namespace stridewise::lowering {
namespace {

using Broken = std::optional<std::string>;

/// A column-major call is the row-major one with its operands exchanged. Messages keep the caller's names.
bool exchanged(const Gemm& gemm) { return gemm.matrices[left].start.buffer == right; }
char letter_of(const Gemm& gemm, Operand operand) { return (exchanged(gemm) ? "bac" : "abc")[operand]; }

Int longest(const Extent& extent) { return std::min(extent.total, extent.per_call); }

Broken broken_sizes(const Gemm& gemm, const Target& target) {
  struct Limited {
    const char* name;
    const Extent& extent;
    Int limit;
  };
  const Target::Limits& limits = target.limits;
  for (const auto& [name, extent, limit] :
       {Limited{exchanged(gemm) ? "n" : "m", gemm.m, limits.m}, Limited{exchanged(gemm) ? "m" : "n", gemm.n, limits.n},
        Limited{"k", gemm.k, limits.k}, Limited{"batch", gemm.batch, limits.batch}}) {
    if (extent.total < 0 || extent.per_call < 1) return fmt::format("{} is negative", name);
    if (longest(extent) > limit) return fmt::format("{} is {}, above the limit of {}", name, longest(extent), limit);
  }
  if (gemm.batch.total < target.least_batch) return fmt::format("batch must be at least {}", target.least_batch);
  if (count(gemm.accumulations) < 1) return "no call is made";
  if (gemm.pointer_array.empty()) return std::nullopt;
  if (target.pointer_arrays == PointerArrays::none) return "there is no call for pointer arrays";
  if (gemm.batch.total != 1) return "a call takes a pointer array or a strided batch, not both";
  if (count(gemm.pointer_array) > limits.batch) return fmt::format("a pointer array holds at most {}", limits.batch);
  return std::nullopt;
}

Broken broken_strides(const Gemm& gemm, const Target& target, Operand operand) {
  const Matrix& matrix = gemm.matrices[operand];
  const Extent& rows = operand == right ? gemm.k : gemm.m;
  const Extent& columns = operand == left ? gemm.k : gemm.n;
  const Int least = std::max(target.least_leading, longest(matrix.transposed ? rows : columns));
  const char letter = letter_of(gemm, operand);
  if (operand == result && matrix.transposed) return "c cannot be transposed";
  if (matrix.leading < least) return fmt::format("ld{} is {}, but must be at least {}", letter, matrix.leading, least);
  if (matrix.leading > target.limits.leading) {
    return fmt::format("ld{} is {}, above the limit of {}", letter, matrix.leading, target.limits.leading);
  }
  if (matrix.batch_stride < 0 && !target.negative_batch_stride) return fmt::format("stride_{} is negative", letter);
  return std::nullopt;
}

/// cuBLAS cannot see the pointers of an array, so for 16-bit types it takes their alignment from k.
Int array_alignment(const Gemm& gemm, const Target& target, DType inputs) {
  if (gemm.pointer_array.empty() || target.pointer_arrays != PointerArrays::aligned_by_k) return 1;
  if (info(inputs).bytes != 2) return 1;
  if (gemm.k.per_call < gemm.k.total || gemm.k.total % 8 == 0) return 16;
  return gemm.k.total % 2 == 0 ? 4 : 1;
}

}  // namespace

Broken broken_rule(const Gemm& gemm, const Target& target, DType inputs, DType results, Int buffer_alignment) {
  const TypeRule& rule = target.rule_for(inputs);
  const std::string_view type = info(inputs).name;
  if (std::ranges::find(rule.results, results) == rule.results.end()) {
    return fmt::format("{} inputs give no {} result", type, info(results).name);
  }
  if (Broken broken = broken_sizes(gemm, target)) return broken;
  for (const Operand operand : all_operands) {
    if (Broken broken = broken_strides(gemm, target, operand)) return broken;
    const Int bytes = info(operand == result ? results : inputs).bytes;
    const Int alignment = operand == result ? rule.result_alignment : rule.input_alignment;
    if (gemm.matrices[operand].leading * bytes % alignment != 0) {
      return fmt::format("with {}, ld{} must be a multiple of {} bytes", type, letter_of(gemm, operand), alignment);
    }
    const Int needed = std::max(alignment, array_alignment(gemm, target, inputs));
    if (start_alignment(gemm, operand, bytes, buffer_alignment) < needed) {
      return fmt::format("with {}, each matrix of {} must start at a multiple of {} bytes", type,
                         letter_of(gemm, operand), needed);
    }
  }
  if (!gemm.pointer_array.empty() && !rule.pointer_arrays)
    return fmt::format("with {}, there are no pointer arrays", type);
  if (rule.k_contiguous && (gemm.matrices[left].transposed || !gemm.matrices[right].transposed)) {
    return fmt::format("with {}, a and b must both be contiguous along k", type);
  }
  const Int multiple = ceil_div(rule.extent_alignment, info(inputs).bytes);
  for (const Extent* extent : {&gemm.n, &gemm.k}) {
    if (extent->total % multiple != 0 || longest(*extent) % multiple != 0) {
      return fmt::format("with {}, {} and k must be multiples of {}", type, exchanged(gemm) ? 'm' : 'n', multiple);
    }
  }
  if (accumulates(gemm) && results != rule.compute) {
    return fmt::format("partial sums would be rounded to {}", info(results).name);
  }
  return std::nullopt;
}

}  // namespace stridewise::lowering
