// A plan is a list of steps on buffers: library calls, and loop nests that our own kernels run.
//
// Running example: `bhqk,bkhd->bhqd` with sizes b=2, h=12, q=k=2048, d=64. One Gemm step does it: m=2048, n=64, k=2048,
// a batch of 12 whose right matrices are 64 elements apart with leading dimension 768, and one repeat of extent 2.
//
// A Plan is a proposal that anyone may build. Executors take a ProvedPlan (check/checker.hpp).
#pragma once

#include <array>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include <stridewise/algebra/size.hpp>
#include <stridewise/graph/dtype.hpp>

namespace stridewise::lowering {

/// The operands of a step or of a contraction. As buffer numbers they are the caller's memory; scratch follows.
enum Operand : std::size_t { left, right, result };
inline constexpr std::array all_operands{left, right, result};
inline constexpr std::size_t first_scratch = 3;

template <class Value>
using PerOperand = std::array<Value, 3>;

struct Loop {
  Int extent = 1;
  PerOperand<Int> strides{};
  /// A witness, which nothing trusts or runs: the loop's counter in terms of the contraction's indices.
  Size position;
};

using Loops = std::vector<Loop>;

struct Pointer {
  std::size_t buffer = 0;
  Int offset = 0;
};

/// At each point of `kept`: result = the sum over `summed` of left * right, in the compute type and rounded once.
/// A copy has no right operand and no sum.
struct Nest {
  bool copy = false;
  PerOperand<Pointer> starts;
  Loops kept;
  Loops summed;
};

/// A size of a GEMM. Past the library's limit it takes several calls, the last of them with what is left.
struct Extent {
  Int total = 1;
  Int per_call = 1;
  Size position;  ///< As in Loop.
};

/// Row-major: `leading` is the stride between rows, or between columns if `transposed`.
struct Matrix {
  Pointer start;
  Int leading = 1;
  Int batch_stride = 0;
  bool transposed = false;
};

/// Calls of a strided batched GEMM: result[m, n] = left[m, k] * right[k, n].
struct Gemm {
  Extent m, n, k, batch;
  PerOperand<Matrix> matrices;
  Loops pointer_array;  ///< In place of a strided batch: one call takes a matrix for each point.
  Loops repeats;        ///< A call for each point.
  Loops accumulations;  ///< A call for each point, which adds to the result of the first.
};

using Step = std::variant<Gemm, Nest>;

struct Scratch {
  DType dtype;
  Int elements;
};

struct Plan {
  std::vector<Scratch> scratch;
  std::vector<Step> steps;
};

/// The number of points. Throws Overflow.
Int count(std::span<const Loop> loops);

/// Visits the offsets of each point, the last loop fastest.
void for_each_point(std::span<const Loop> loops, const PerOperand<Int>& start,
                    const std::function<void(const PerOperand<Int>&)>& visit);

inline PerOperand<Int> offsets_of(const PerOperand<Pointer>& starts) {
  return {starts[left].offset, starts[right].offset, starts[result].offset};
}

/// The least and the greatest offset that one operand reaches. Throws Overflow.
std::pair<Int, Int> reach(const Nest& nest, Operand operand);

/// What the arguments of a Gemm mean, as loops.
struct GemmLoops {
  Loop m, n, k, batch;
};
GemmLoops loops_of(const Gemm& gemm);

/// What a step computes.
Nest meaning(const Step& step);

/// What changes from one library call of a Gemm to the next.
struct Call {
  Int m, n, k, batch;
  PerOperand<Int> offsets;
  bool accumulate;  ///< beta is 1, and not 0.
};

/// Law calls-compute-the-step: made in this order, the calls compute `meaning(gemm)`.
void for_each_call(const Gemm& gemm, const std::function<void(const Call&)>& visit);
Int count_calls(const Gemm& gemm);
bool accumulates(const Gemm& gemm);

/// The greatest power of two that divides the address of every matrix of one operand, in bytes, where its buffer
/// starts at a multiple of `buffer_alignment`.
Int start_alignment(const Gemm& gemm, Operand operand, Int element_bytes, Int buffer_alignment);

constexpr Int ceil_div(Int a, Int b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr Int round_up(Int a, Int multiple) { return checked_mul(ceil_div(a, multiple), multiple); }

}  // namespace stridewise::lowering
