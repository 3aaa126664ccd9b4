#include <algorithm>
#include <numeric>

#include <stridewise/lowering/plan.hpp>

namespace stridewise::lowering {
namespace {

/// A size of 0 still takes one call.
Int pieces(const Extent& extent) { return std::max<Int>(1, ceil_div(extent.total, extent.per_call)); }

/// Visits the start and the length of each piece.
template <class Visit>
void for_each_piece(const Extent& extent, const Visit& visit) {
  for (Int piece = 0; piece < pieces(extent); ++piece) {
    visit(piece * extent.per_call, std::min(extent.per_call, extent.total - piece * extent.per_call));
  }
}

}  // namespace

Int count(std::span<const Loop> loops) {
  if (std::ranges::any_of(loops, [](const Loop& loop) { return loop.extent == 0; })) return 0;
  Int points = 1;
  for (const Loop& loop : loops) points = checked_mul(points, loop.extent);
  return points;
}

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

GemmLoops loops_of(const Gemm& gemm) {
  const auto& [a, b, c] = gemm.matrices;
  const auto down = [](const Matrix& matrix) { return matrix.transposed ? 1 : matrix.leading; };
  const auto across = [](const Matrix& matrix) { return matrix.transposed ? matrix.leading : 1; };
  return {.m = {gemm.m.total, {down(a), 0, down(c)}, gemm.m.position},
          .n = {gemm.n.total, {0, across(b), across(c)}, gemm.n.position},
          .k = {gemm.k.total, {across(a), down(b), 0}, gemm.k.position},
          .batch = {gemm.batch.total, {a.batch_stride, b.batch_stride, c.batch_stride}, gemm.batch.position}};
}

Nest meaning(const Step& step) {
  if (const Nest* nest = std::get_if<Nest>(&step)) return *nest;
  const Gemm& gemm = std::get<Gemm>(step);
  const GemmLoops loops = loops_of(gemm);
  Nest nest{.starts = {gemm.matrices[left].start, gemm.matrices[right].start, gemm.matrices[result].start},
            .kept = gemm.repeats,
            .summed = gemm.accumulations};
  nest.kept.insert(nest.kept.end(), gemm.pointer_array.begin(), gemm.pointer_array.end());
  nest.kept.insert(nest.kept.end(), {loops.batch, loops.m, loops.n});
  nest.summed.push_back(loops.k);
  return nest;
}

void for_each_call(const Gemm& gemm, const std::function<void(const Call&)>& visit) {
  const GemmLoops loops = loops_of(gemm);
  const auto moved = [](PerOperand<Int> offsets, const Loop& loop, Int steps) {
    for (const Operand operand : all_operands) offsets[operand] += steps * loop.strides[operand];
    return offsets;
  };
  const auto sum = [&](Int m, Int n, Int batch, const PerOperand<Int>& start) {
    bool started = false;
    for_each_point(gemm.accumulations, start, [&](const PerOperand<Int>& offsets) {
      for_each_piece(gemm.k, [&](Int first, Int k) {
        visit({m, n, k, batch, moved(offsets, loops.k, first), started});
        started = true;
      });
    });
  };
  const auto& [a, b, c] = gemm.matrices;
  for_each_point(gemm.repeats, offsets_of({a.start, b.start, c.start}), [&](const PerOperand<Int>& start) {
    for_each_piece(gemm.batch, [&](Int matrix, Int batch) {
      for_each_piece(gemm.m, [&](Int row, Int m) {
        for_each_piece(gemm.n, [&](Int column, Int n) {
          sum(m, n, batch, moved(moved(moved(start, loops.batch, matrix), loops.m, row), loops.n, column));
        });
      });
    });
  });
}

Int count_calls(const Gemm& gemm) {
  Int calls = checked_mul(count(gemm.repeats), count(gemm.accumulations));
  for (const Extent* extent : {&gemm.m, &gemm.n, &gemm.k, &gemm.batch}) calls = checked_mul(calls, pieces(*extent));
  return calls;
}

bool accumulates(const Gemm& gemm) { return count(gemm.accumulations) > 1 || pieces(gemm.k) > 1; }

Int start_alignment(const Gemm& gemm, Operand operand, Int element_bytes, Int buffer_alignment) {
  Int alignment = buffer_alignment;
  const auto step_by = [&](Int elements) { alignment = std::gcd(alignment, elements % alignment * element_bytes); };
  step_by(gemm.matrices[operand].start.offset);
  for (const Loops* loops : {&gemm.pointer_array, &gemm.repeats, &gemm.accumulations}) {
    for (const Loop& loop : *loops) step_by(loop.extent > 1 ? loop.strides[operand] : 0);
  }
  const GemmLoops loops = loops_of(gemm);
  if (gemm.batch.total > 1) step_by(loops.batch.strides[operand]);
  for (const auto& [extent, loop] : {std::pair(&gemm.m, &loops.m), {&gemm.n, &loops.n}, {&gemm.k, &loops.k}}) {
    if (pieces(*extent) > 1) step_by(checked_mul(extent->per_call, loop->strides[operand]));
  }
  return alignment;
}

}  // namespace stridewise::lowering
