#include <algorithm>
#include <numeric>

#include <stridewise/lowering/planner/loops.hpp>

namespace stridewise::lowering {
namespace {

bool fuse_one_pair(Loops& loops) {
  for (auto outer = loops.begin(); outer != loops.end(); ++outer) {
    for (Loop& inner : loops) {
      const auto allows = [&](Operand operand) { return continues(*outer, inner, operand); };
      if (&inner == &*outer || !std::ranges::all_of(all_operands, allows)) continue;
      inner = fuse(*outer, inner);
      loops.erase(outer);
      return true;
    }
  }
  return false;
}

void point_upwards(Loop& loop, PerOperand<Pointer>& starts) {
  const auto [a, b, c] = loop.strides;
  if ((c != 0 ? c : a != 0 ? a : b) >= 0 || loop.extent < 2) return;
  for (const Operand operand : all_operands) {
    starts[operand].offset += (loop.extent - 1) * loop.strides[operand];
    loop.strides[operand] = -loop.strides[operand];
  }
  loop.position = loop.extent - 1 - loop.position;
}

}  // namespace

bool continues(const Loop& outer, const Loop& inner, Operand operand) {
  Int end = 0;
  return !__builtin_mul_overflow(inner.extent, inner.strides[operand], &end) && outer.strides[operand] == end;
}

Loop fuse(const Loop& outer, const Loop& inner) {
  return {checked_mul(outer.extent, inner.extent), inner.strides, outer.position * inner.extent + inner.position};
}

Loops coalesce(Loops loops, Operand guide) {
  std::erase_if(loops, [](const Loop& loop) { return loop.extent == 1; });
  while (fuse_one_pair(loops)) {
  }
  std::ranges::stable_sort(loops, std::greater(), [&](const Loop& loop) { return std::abs(loop.strides[guide]); });
  return loops;
}

Nest normalize(Nest nest) {
  for (Loop& loop : nest.kept) point_upwards(loop, nest.starts);
  nest.kept = coalesce(std::move(nest.kept), result);
  if (count(nest.summed) == 0) {
    nest.summed = {Loop{.extent = 0}};
    return nest;
  }
  for (Loop& loop : nest.summed) point_upwards(loop, nest.starts);
  nest.summed = coalesce(std::move(nest.summed), left);
  return nest;
}

Nest with_sums_apart(const Nest& nest) {
  Nest apart = normalize({nest.copy, nest.starts, nest.kept});
  for (Loop loop : nest.summed) {
    point_upwards(loop, apart.starts);
    if (loop.extent != 1) apart.summed.push_back(std::move(loop));
  }
  return apart;
}

const Loop* fastest(std::span<const Loop> loops, Operand operand) {
  const Loop* best = nullptr;
  for (const Loop& loop : loops) {
    const Int stride = std::abs(loop.strides[operand]);
    if (loop.extent > 1 && stride != 0 && (best == nullptr || stride < std::abs(best->strides[operand]))) best = &loop;
  }
  return best;
}

Int vector_width(const Nest& nest, Operand operand, Int element_bytes, Int buffer_alignment) {
  const Loops loops = all_loops(nest);
  const Loop* along = fastest(loops, operand);
  if (along == nullptr || along->strides[operand] != 1) return 1;
  Int width = std::gcd(std::min<Int>(16, buffer_alignment) / element_bytes, nest.starts[operand].offset);
  for (const Loop& loop : loops) width = std::gcd(width, &loop == along ? loop.extent : loop.strides[operand]);
  return width;
}

Nest with_inputs_exchanged(Nest nest) {
  std::swap(nest.starts[left], nest.starts[right]);
  for (Loops* loops : {&nest.kept, &nest.summed}) {
    for (Loop& loop : *loops) std::swap(loop.strides[left], loop.strides[right]);
  }
  return nest;
}

Loops all_loops(const Nest& nest) {
  Loops loops = nest.kept;
  loops.insert(loops.end(), nest.summed.begin(), nest.summed.end());
  return loops;
}

}  // namespace stridewise::lowering
