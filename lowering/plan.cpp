#include <algorithm>
#include <numeric>

#include <stridewise/lowering/plan.hpp>

namespace stridewise::lowering {
namespace {

/// A size of 0 still takes one call.
template <class S>
S pieces(const ExtentOf<S>& extent) {
  return extent.total == extent.per_call ? S(1) : greater(ceil_div(extent.total, extent.per_call), 1);
}

/// Visits the start and the length of each piece.
template <class Visit>
void for_each_piece(const Extent& extent, const Visit& visit) {
  for (Int piece = 0; piece < pieces(extent); ++piece) {
    visit(piece * extent.per_call, std::min(extent.per_call, extent.total - piece * extent.per_call));
  }
}

template <class S>
S points_of(std::span<const LoopOf<S>> loops) {
  if (std::ranges::any_of(loops, [](const LoopOf<S>& loop) { return loop.extent == 0; })) return 0;
  S points = 1;
  for (const LoopOf<S>& loop : loops) points = checked_mul(points, loop.extent);
  return points;
}

template <class S>
GemmLoopsOf<S> gemm_loops(const GemmOf<S>& gemm) {
  const auto& [a, b, c] = gemm.matrices;
  const auto down = [](const MatrixOf<S>& matrix) { return matrix.transposed ? S(1) : matrix.leading; };
  const auto across = [](const MatrixOf<S>& matrix) { return matrix.transposed ? matrix.leading : S(1); };
  return {.m = {gemm.m.total, {down(a), 0, down(c)}, gemm.m.position},
          .n = {gemm.n.total, {0, across(b), across(c)}, gemm.n.position},
          .k = {gemm.k.total, {across(a), down(b), 0}, gemm.k.position},
          .batch = {gemm.batch.total, {a.batch_stride, b.batch_stride, c.batch_stride}, gemm.batch.position}};
}

template <class S>
NestOf<S> nest_of(const StepOf<S>& step) {
  if (const auto* nest = std::get_if<NestOf<S>>(&step)) return *nest;
  if (const auto* finish = std::get_if<FinishOf<S>>(&step)) return finish->copy;
  const auto& gemm = std::get<GemmOf<S>>(step);
  const GemmLoopsOf<S> loops = loops_of(gemm);
  NestOf<S> nest{.starts = {gemm.matrices[left].start, gemm.matrices[right].start, gemm.matrices[result].start},
                 .kept = gemm.repeats,
                 .summed = gemm.accumulations};
  nest.kept.insert(nest.kept.end(), gemm.pointer_array.begin(), gemm.pointer_array.end());
  nest.kept.insert(nest.kept.end(), {loops.batch, loops.m, loops.n});
  nest.summed.push_back(loops.k);
  return nest;
}

template <class S>
Epilogue<Layout<S>> epilogue_over_loops(const StepOf<S>& step) {
  if (const auto* finish = std::get_if<FinishOf<S>>(&step)) return finish->epilogue;
  const auto* gemm = std::get_if<GemmOf<S>>(&step);
  if (gemm == nullptr) return {};
  return gemm->epilogue.placed([&](Addend addend, const S& offset) {
    Layout<S> layout = kept_layout(meaning(step), result);
    layout.offset = offset;
    if (addend == bias) {
      std::ranges::fill(layout.strides, S(0));
      layout.strides.back() = 1;
    }
    return layout;
  });
}

template <class S>
S calls_of(const GemmOf<S>& gemm) {
  S calls = checked_mul(count(gemm.repeats), count(gemm.accumulations));
  for (const auto* extent : {&gemm.m, &gemm.n, &gemm.k, &gemm.batch}) calls = checked_mul(calls, pieces(*extent));
  return calls;
}

template <class S>
Truth<S> adds_calls(const GemmOf<S>& gemm) {
  return lt(S(1), count(gemm.accumulations)) || lt(gemm.k.per_call, gemm.k.total);
}

template <class S>
Shape<S> steps_between_starts(const GemmOf<S>& gemm, Operand operand) {
  Shape<S> steps{gemm.matrices[operand].start.offset};
  const auto step_along = [&](const LoopOf<S>& loop) {
    steps.push_back(select(lt(S(1), loop.extent), loop.strides[operand], S(0)));
  };
  for (const auto* loops : {&gemm.pointer_array, &gemm.repeats, &gemm.accumulations}) {
    std::ranges::for_each(*loops, step_along);
  }
  const GemmLoopsOf<S> loops = loops_of(gemm);
  step_along(loops.batch);
  for (const auto& [extent, loop] : {std::pair(&gemm.m, &loops.m), {&gemm.n, &loops.n}, {&gemm.k, &loops.k}}) {
    if (is_false(lt(extent->per_call, extent->total))) continue;
    steps.push_back(checked_mul(extent->per_call, loop->strides[operand]));
  }
  return steps;
}

}  // namespace

Int count(std::span<const Loop> loops) { return points_of(loops); }
Size count(std::span<const LoopOf<Size>> loops) { return points_of(loops); }
GemmLoops loops_of(const Gemm& gemm) { return gemm_loops(gemm); }
GemmLoopsOf<Size> loops_of(const GemmOf<Size>& gemm) { return gemm_loops(gemm); }
Nest meaning(const Step& step) { return nest_of(step); }
NestOf<Size> meaning(const StepOf<Size>& step) { return nest_of(step); }
Epilogue<Layout<Int>> epilogue_of(const Step& step) { return epilogue_over_loops(step); }
Epilogue<Layout<Size>> epilogue_of(const StepOf<Size>& step) { return epilogue_over_loops(step); }
Int count_calls(const Gemm& gemm) { return calls_of(gemm); }
Size count_calls(const GemmOf<Size>& gemm) { return calls_of(gemm); }
bool accumulates(const Gemm& gemm) { return adds_calls(gemm); }
Condition accumulates(const GemmOf<Size>& gemm) { return adds_calls(gemm); }
Shape<Int> start_steps(const Gemm& gemm, Operand operand) { return steps_between_starts(gemm, operand); }
Shape<Size> start_steps(const GemmOf<Size>& gemm, Operand operand) { return steps_between_starts(gemm, operand); }

void for_each_point(std::span<const Loop> loops, const PerOperand<Int>& start,
                    const std::function<void(const PerOperand<Int>&)>& visit) {
  if (loops.empty()) return visit(start);
  for (Int counter = 0; counter < loops[0].extent; ++counter) {
    PerOperand<Int> offsets = start;
    for (const Operand operand : all_operands) offsets[operand] += counter * loops[0].strides[operand];
    for_each_point(loops.subspan(1), offsets, visit);
  }
}

std::pair<Int, Int> reach(const Nest& nest, Operand operand) {
  Int least = nest.starts[operand].offset;
  Int greatest = least;
  for (const Loops* loops : {&nest.kept, &nest.summed}) {
    for (const Loop& loop : *loops) {
      const Int distance = checked_mul(std::max<Int>(loop.extent, 1) - 1, loop.strides[operand]);
      Int& end = distance < 0 ? least : greatest;
      end = checked_add(end, distance);
    }
  }
  return {least, greatest};
}

void for_each_call(const Gemm& gemm, const std::function<void(const Call&)>& visit) {
  const GemmLoops loops = loops_of(gemm);
  const auto moved = [](PerOperand<Int> offsets, const Loop& loop, Int steps) {
    for (const Operand operand : all_operands) offsets[operand] += steps * loop.strides[operand];
    return offsets;
  };
  const auto sum = [&](Int m, Int n, Int batch, Int column, const PerOperand<Int>& start) {
    const PerAddend<Int> addends{
        gemm.epilogue.addends[bias].value_or(0) + column,
        gemm.epilogue.addends[residual].value_or(0) + start[result] - gemm.matrices[result].start.offset};
    bool started = false;
    for_each_point(gemm.accumulations, start, [&](const PerOperand<Int>& offsets) {
      for_each_piece(gemm.k, [&](Int first, Int k) {
        visit({m, n, k, batch, moved(offsets, loops.k, first), started, addends});
        started = true;
      });
    });
  };
  const auto& [a, b, c] = gemm.matrices;
  for_each_point(gemm.repeats, offsets_of({a.start, b.start, c.start}), [&](const PerOperand<Int>& start) {
    for_each_piece(gemm.batch, [&](Int matrix, Int batch) {
      for_each_piece(gemm.m, [&](Int row, Int m) {
        for_each_piece(gemm.n, [&](Int column, Int n) {
          sum(m, n, batch, column, moved(moved(moved(start, loops.batch, matrix), loops.m, row), loops.n, column));
        });
      });
    });
  });
}

Int start_alignment(const Gemm& gemm, Operand operand, Int element_bytes, Int buffer_alignment) {
  Int alignment = buffer_alignment;
  for (const Int step : start_steps(gemm, operand)) alignment = std::gcd(alignment, step % alignment * element_bytes);
  return alignment;
}

}  // namespace stridewise::lowering
