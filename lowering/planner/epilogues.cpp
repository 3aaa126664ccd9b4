#include <algorithm>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/storage.hpp>
#include <stridewise/lowering/check/contract.hpp>
#include <stridewise/lowering/planner/epilogues.hpp>

namespace stridewise::lowering {
namespace {

/// In terms of the contraction's indices, by the witnesses of the loops that are the layout's axes.
Size address_along(const Layout<Int>& layout, const Loops& loops) {
  Size sum = layout.offset;
  for (std::size_t axis = 0; axis < loops.size(); ++axis) {
    if (loops[axis].extent > 1) sum += loops[axis].position * layout.strides[axis];
  }
  return sum;
}

/// The axes of more than one element, the slowest first. `source` is the address that is read.
Finish finish_from(std::size_t buffer, const Size& source, const Indices& indices) {
  const Loops& axes = indices.nest.kept;
  const Axes order = stride_order(kept_layout(indices.nest, result));
  Finish finish{{.copy = true, .starts = indices.nest.starts}};
  finish.copy.starts[left] = {buffer, source.constant_term()};
  finish.epilogue =
      indices.epilogue.placed([](Addend, const Layout<Int>& all) { return Layout<Int>{{}, {}, all.offset}; });
  for (const std::size_t axis : order) {
    const Loop& loop = axes[axis];
    if (loop.extent == 1) continue;
    const Int stride = coefficient_of(source, *loop.position.atom()).constant_term();
    finish.copy.kept.push_back({loop.extent, {stride, 0, loop.strides[result]}, loop.position});
    for (const Addend addend : all_addends) {
      auto& part = finish.epilogue.addends[addend];
      if (const auto& all = indices.epilogue.addends[addend]; all && part)
        part->append(loop.extent, all->strides[axis]);
    }
  }
  return finish;
}

}  // namespace

std::optional<Plan> with_fused_epilogue(const Plan& plan, const Contraction& contraction, const Indices& indices,
                                        const Target& target) {
  const auto found =
      std::ranges::find_if(plan.steps, [](const Step& step) { return std::holds_alternative<Gemm>(step); });
  if (found == plan.steps.end()) return std::nullopt;
  Gemm gemm = std::get<Gemm>(*found);
  gemm.epilogue = indices.epilogue.placed([](Addend, const Layout<Int>&) { return Int{0}; });
  const Epilogue<Layout<Int>> from_zero = epilogue_of(gemm);
  const Loops loops = meaning(gemm).kept;
  for (const Addend addend : all_addends) {
    const auto& wanted = indices.epilogue.addends[addend];
    const auto& read = from_zero.addends[addend];
    if (!wanted || !read) continue;
    gemm.epilogue.addends[addend] =
        (address_along(*wanted, indices.nest.kept) - address_along(*read, loops)).constant();
    if (!gemm.epilogue.addends[addend]) return std::nullopt;
  }
  const DType results = buffer_type(contraction, plan, gemm.matrices[result].start.buffer);
  if (broken_rule(gemm, target, contraction.dtype, results, contraction.alignment)) return std::nullopt;
  Plan fused = plan;
  fused.steps[static_cast<std::size_t>(found - plan.steps.begin())] = std::move(gemm);
  return fused;
}

std::optional<Contraction> unrounded(const Contraction& contraction) {
  if (!contraction.has(right) || contraction.result_dtype == compute_type(contraction.dtype)) return std::nullopt;
  Contraction wide = contraction;
  Layout<Int>& sums = wide.layouts[result];
  sums = dense(sums.shape, stride_order(sums));
  wide.result_dtype = compute_type(contraction.dtype);
  return wide;
}

Plan with_finish(Plan plan, const Indices& indices, const std::optional<Contraction>& wide) {
  Step& last = plan.steps.back();
  if (const Nest copy = meaning(last); copy.copy) {
    last = finish_from(copy.starts[left].buffer, address_along(kept_layout(copy, left), copy.kept), indices);
    return plan;
  }
  Gemm* const gemm = std::get_if<Gemm>(&last);
  std::size_t& buffer = (gemm != nullptr ? gemm->matrices[result].start : std::get<Nest>(last).starts[result]).buffer;
  if (wide) {
    buffer = first_scratch + plan.scratch.size();
    plan.scratch.push_back({wide->result_dtype, count(indices.nest.kept)});
  }
  const Layout<Int> sums = wide ? wide->layouts[result] : kept_layout(indices.nest, result);
  plan.steps.emplace_back(finish_from(buffer, address_along(sums, indices.nest.kept), indices));
  return plan;
}

}  // namespace stridewise::lowering
