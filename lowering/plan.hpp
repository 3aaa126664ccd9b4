// A plan is a list of steps on buffers: library calls, and loop nests that our own kernels run.
//
// Running example: `bhqk,bkhd->bhqd` with sizes b=2, h=12, q=k=2048, d=64. One Gemm step does it: m=2048, n=64, k=2048,
// a batch of 12 whose right matrices are 64 elements apart with leading dimension 768, and one repeat of extent 2.
//
// Each type is a template over the kind of size: `Gemm` is `GemmOf<Int>`, and `GemmOf<Size>` is symbolic.
// A Plan is a proposal that anyone may build. Executors take a ProvedPlan (check/checker.hpp).
#pragma once

#include <array>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/lowering/epilogue.hpp>

namespace stridewise::lowering {

/// The operands of a step or of a contraction. As buffer numbers they are the caller's memory; scratch follows.
enum Operand : std::size_t { left, right, result };
inline constexpr std::array all_operands{left, right, result};
inline constexpr std::size_t first_scratch = 3;

template <class Value>
using PerOperand = std::array<Value, 3>;

template <class S>
struct LoopOf {
  S extent = 1;
  PerOperand<S> strides{};
  /// A witness, which nothing trusts or runs: the loop's counter in terms of the contraction's indices.
  Size position;
};

template <class S>
using LoopsOf = std::vector<LoopOf<S>>;

template <class S>
struct PointerOf {
  std::size_t buffer = 0;
  S offset = 0;
};

/// At each point of `kept`: result = the sum over `summed` of left * right, in the compute type and rounded once.
/// A copy has no right operand and no sum.
template <class S>
struct NestOf {
  bool copy = false;
  PerOperand<PointerOf<S>> starts;
  LoopsOf<S> kept;
  LoopsOf<S> summed;
};

/// A size of a GEMM. Past the library's limit it takes several calls, the last of them with what is left.
template <class S>
struct ExtentOf {
  S total = 1;
  S per_call = 1;
  Size position;  ///< As in Loop.
};

/// Row-major: `leading` is the stride between rows, or between columns if `transposed`.
template <class S>
struct MatrixOf {
  PointerOf<S> start;
  S leading = 1;
  S batch_stride = 0;
  bool transposed = false;
};

/// Calls of a strided batched GEMM: result[m, n] = epilogue(left[m, k] * right[k, n]).
template <class S>
struct GemmOf {
  ExtentOf<S> m, n, k, batch;
  PerOperand<MatrixOf<S>> matrices;
  LoopsOf<S> pointer_array;  ///< In place of a strided batch: one call takes a matrix for each point.
  LoopsOf<S> repeats;        ///< A call for each point.
  LoopsOf<S> accumulations;  ///< A call for each point, which adds to the result of the first.
  /// The library applies it. Each addend is given by its first offset. The bias has one element for each column, side
  /// by side, and the residual has the strides of the result.
  Epilogue<S> epilogue;
};

/// The epilogue that no call has applied: the last step, and a copy into the result but for that. It may be in place.
template <class S>
struct FinishOf {
  NestOf<S> copy;
  Epilogue<Layout<S>> epilogue;  ///< An addend has an axis for each loop of the copy.
};

template <class S>
using StepOf = std::variant<GemmOf<S>, NestOf<S>, FinishOf<S>>;

template <class S>
struct ScratchOf {
  DType dtype;
  S elements;
};

template <class S>
struct PlanOf {
  std::vector<ScratchOf<S>> scratch;
  std::vector<StepOf<S>> steps;
};

using Loop = LoopOf<Int>;
using Loops = LoopsOf<Int>;
using Pointer = PointerOf<Int>;
using Nest = NestOf<Int>;
using Extent = ExtentOf<Int>;
using Matrix = MatrixOf<Int>;
using Gemm = GemmOf<Int>;
using Finish = FinishOf<Int>;
using Step = StepOf<Int>;
using Scratch = ScratchOf<Int>;
using Plan = PlanOf<Int>;

/// The number of points. Throws Overflow.
Int count(std::span<const Loop> loops);
Size count(std::span<const LoopOf<Size>> loops);

/// Visits the offsets of each point, the last loop fastest.
void for_each_point(std::span<const Loop> loops, const PerOperand<Int>& start,
                    const std::function<void(const PerOperand<Int>&)>& visit);

inline PerOperand<Int> offsets_of(const PerOperand<Pointer>& starts) {
  return {starts[left].offset, starts[right].offset, starts[result].offset};
}

/// The addresses at which a nest writes, or reads one operand, over its kept loops.
template <class S>
Layout<S> kept_layout(const NestOf<S>& nest, Operand operand) {
  Layout<S> layout{.offset = nest.starts[operand].offset};
  for (const LoopOf<S>& loop : nest.kept) layout.append(loop.extent, loop.strides[operand]);
  return layout;
}

/// The least and the greatest offset that one operand reaches. Throws Overflow.
std::pair<Int, Int> reach(const Nest& nest, Operand operand);

/// What the arguments of a Gemm mean, as loops.
template <class S>
struct GemmLoopsOf {
  LoopOf<S> m, n, k, batch;
};
using GemmLoops = GemmLoopsOf<Int>;
GemmLoops loops_of(const Gemm& gemm);
GemmLoopsOf<Size> loops_of(const GemmOf<Size>& gemm);

/// What a step computes, before its epilogue.
Nest meaning(const Step& step);
NestOf<Size> meaning(const StepOf<Size>& step);

/// What it then does to each element. An addend has an axis for each kept loop of `meaning(step)`.
Epilogue<Layout<Int>> epilogue_of(const Step& step);
Epilogue<Layout<Size>> epilogue_of(const StepOf<Size>& step);

/// What changes from one library call of a Gemm to the next.
struct Call {
  Int m, n, k, batch;
  PerOperand<Int> offsets;
  bool accumulate;                  ///< beta is 1, and not 0.
  PerAddend<Int> addend_offsets{};  ///< Of those that the Gemm has.
};

/// Law calls-compute-the-step: made in this order, the calls compute `meaning(gemm)`.
void for_each_call(const Gemm& gemm, const std::function<void(const Call&)>& visit);
Int count_calls(const Gemm& gemm);
Size count_calls(const GemmOf<Size>& gemm);
bool accumulates(const Gemm& gemm);
Condition accumulates(const GemmOf<Size>& gemm);

/// Each matrix of one operand starts at a sum of multiples of these offsets.
Shape<Int> start_steps(const Gemm& gemm, Operand operand);
Shape<Size> start_steps(const GemmOf<Size>& gemm, Operand operand);

/// The greatest power of two that divides the address of every matrix of one operand, in bytes, where its buffer
/// starts at a multiple of `buffer_alignment`.
Int start_alignment(const Gemm& gemm, Operand operand, Int element_bytes, Int buffer_alignment);

constexpr Int ceil_div(Int a, Int b) { return a / b + (a % b > 0 ? 1 : 0); }
inline Size ceil_div(const Size& a, const Size& b) { return floor_div(a + b - 1, b); }
constexpr Int round_up(Int a, Int multiple) { return checked_mul(ceil_div(a, multiple), multiple); }

}  // namespace stridewise::lowering
