#include <algorithm>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/lowering/planner/lift.hpp>
#include <stridewise/lowering/planner/loops.hpp>

namespace stridewise::lowering {
namespace {

/// A greater limit on m, n or a pointer array is left to the guard.
constexpr Int limit_within_reach = Int{1} << 30;

struct Digit {
  std::size_t index;
  Int weight;  ///< Negative where the index runs backwards.
};

/// The least weight first.
std::vector<Digit> digits_of(const Size& position) {
  std::vector<Digit> digits;
  for (const Monomial& term : position.monomials()) {
    digits.push_back({static_cast<std::size_t>(latest_variable(term.factors[0])), term.coefficient});
  }
  std::ranges::sort(digits, {}, [](const Digit& digit) { return std::abs(digit.weight); });
  return digits;
}

Size rounded_up(const Size& size, Int multiple) { return ceil_div(size, Size(multiple)) * multiple; }

/// Each tensor is held as a layout with an axis for each of the contraction's indices.
class Lifter {
 public:
  Lifter(const Plan& plan, const IndicesOf<Size>& indices, const Bindings& sizes, const Target& target,
         const Facts& facts)
      : plan_(plan), indices_(indices), sizes_(sizes), target_(target), facts_(facts) {
    NestOf<Size> all = indices.nest;
    all.kept.insert(all.kept.end(), all.summed.begin(), all.summed.end());
    for (const Operand operand : all_operands) tensors_.push_back(kept_layout(all, operand));
    extents_ = tensors_[0].shape;
    tensors_.resize(first_scratch + plan.scratch.size());
    lifted.scratch.resize(plan.scratch.size());
    for (const Step& step : plan.steps) {
      lay_out_scratch(meaning(step));
      lifted.steps.push_back(std::visit([this](const auto& kind) -> StepOf<Size> { return lift(kind); }, step));
    }
  }

  PlanOf<Size> lifted;
  bool bounded = true;

 private:
  /// Scratch is dense, but that its rows may be padded.
  void lay_out_scratch(const Nest& writer) {
    const std::size_t buffer = writer.starts[result].buffer;
    if (buffer < first_scratch) return;
    const Scratch& scratch = plan_.scratch[buffer - first_scratch];
    Size place;
    for (const Loop& loop : writer.kept) place += loop.position * loop.strides[result];
    Layout<Size>& layout = tensors_[buffer] = {extents_, Shape<Size>(extents_.size(), 0)};
    Size elements = 1;
    const auto pad_to = [&](Int wanted) {
      if (evaluate(elements, sizes_) < wanted)
        elements = rounded_up(elements, padded_row_bytes / info(scratch.dtype).bytes);
    };
    for (const auto& [index, weight] : digits_of(place)) {
      pad_to(std::abs(weight));
      layout.strides[index] = weight < 0 ? -elements : elements;
      if (weight < 0) layout.offset += (extents_[index] - 1) * elements;
      elements *= extents_[index];
    }
    pad_to(scratch.elements);
    lifted.scratch[buffer - first_scratch] = {scratch.dtype, elements};
  }

  static Size stride_in(const Layout<Size>& tensor, const Size& position) {
    const std::vector<Digit> digits = digits_of(position);
    if (digits.empty() || digits[0].index >= tensor.rank()) return 0;
    return tensor.strides[digits[0].index] * (digits[0].weight < 0 ? -1 : 1);
  }

  [[nodiscard]] Size start_in(const Layout<Size>& tensor, const Nest& nest) const {
    Size start = tensor.offset;
    for (const Loop& loop : all_loops(nest)) {
      for (const auto& [index, weight] : digits_of(loop.position)) {
        if (weight < 0 && index < tensor.rank()) start += (extents_[index] - 1) * tensor.strides[index];
      }
    }
    return start;
  }

  [[nodiscard]] LoopOf<Size> lift(const Loop& loop, const Nest& nest) const {
    LoopOf<Size> general{.extent = loop.extent == 0 ? 0 : 1};
    for (const auto& [index, weight] : digits_of(loop.position)) {
      const Size variable = index_variable(static_cast<int>(index));
      general.position += general.extent * (weight < 0 ? extents_[index] - 1 - variable : variable);
      general.extent *= extents_[index];
    }
    for (const Operand operand : all_operands) {
      if (loop.strides[operand] == 0) continue;
      general.strides[operand] = stride_in(tensors_[nest.starts[operand].buffer], loop.position);
    }
    return general;
  }

  [[nodiscard]] LoopsOf<Size> lift(const Loops& loops, const Nest& nest) const {
    LoopsOf<Size> general;
    for (const Loop& loop : loops) general.push_back(lift(loop, nest));
    return general;
  }

  [[nodiscard]] NestOf<Size> lift(const Nest& nest) const {
    NestOf<Size> general{nest.copy, {}, lift(nest.kept, nest), lift(nest.summed, nest)};
    for (const Operand operand : all_operands) {
      const std::size_t buffer = nest.starts[operand].buffer;
      if (!nest.copy || operand != right) general.starts[operand] = {buffer, start_in(tensors_[buffer], nest)};
    }
    return general;
  }

  [[nodiscard]] FinishOf<Size> lift(const Finish& finish) const {
    const NestOf<Size> copy = lift(finish.copy);
    return {copy, indices_.epilogue.placed([&](Addend, const Layout<Size>& tensor) {
              Layout<Size> layout{kept_layout(copy, result).shape, {}, start_in(tensor, finish.copy)};
              for (const Loop& loop : finish.copy.kept) layout.strides.push_back(stride_in(tensor, loop.position));
              return layout;
            })};
  }

  [[nodiscard]] ExtentOf<Size> in_calls(const LoopOf<Size>& loop, const Extent& extent, Int limit, bool splits) const {
    const bool whole = (!splits && extent.per_call == extent.total) || facts_.proves(le(loop.extent, limit));
    return {loop.extent, whole ? loop.extent : min(loop.extent, longest_piece(limit)), loop.position};
  }

  GemmOf<Size> lift(const Gemm& gemm) {
    const Nest nest = meaning(gemm);
    const GemmLoops own = loops_of(gemm);
    const GemmLoopsOf<Size> loops{lift(own.m, nest), lift(own.n, nest), lift(own.k, nest), lift(own.batch, nest)};
    const Target::Limits& limits = target_.limits;
    GemmOf<Size> general{.m = in_calls(loops.m, gemm.m, limits.m, limits.m < limit_within_reach),
                         .n = in_calls(loops.n, gemm.n, limits.n, limits.n < limit_within_reach),
                         .k = in_calls(loops.k, gemm.k, limits.k, false),
                         .batch = in_calls(loops.batch, gemm.batch, limits.batch, true),
                         .pointer_array = lift(gemm.pointer_array, nest),
                         .repeats = lift(gemm.repeats, nest),
                         .accumulations = lift(gemm.accumulations, nest)};
    bounded = limits.batch >= limit_within_reach || facts_.proves(le(count(general.pointer_array), limits.batch));
    const PerOperand<PointerOf<Size>> starts = lift(nest).starts;
    for (const Operand operand : all_operands) {
      const bool transposed = gemm.matrices[operand].transposed;
      const LoopOf<Size>* between = operand == right ? &loops.k : &loops.m;
      const LoopOf<Size>* along = operand == left ? &loops.k : &loops.n;
      if (transposed) std::swap(between, along);
      const Size leading =
          between->extent == 1 ? rounded_up(along->extent, padded_row_bytes) : between->strides[operand];
      general.matrices[operand] = {starts[operand], leading, loops.batch.strides[operand], transposed};
    }
    if (!gemm.epilogue.empty()) {
      general.epilogue =
          indices_.epilogue.placed([&](Addend, const Layout<Size>& tensor) { return start_in(tensor, nest); });
    }
    return general;
  }

  const Plan& plan_;
  const IndicesOf<Size>& indices_;
  const Bindings& sizes_;
  const Target& target_;
  const Facts& facts_;
  Shape<Size> extents_;
  std::vector<Layout<Size>> tensors_;
};

}  // namespace

std::optional<PlanOf<Size>> lift(const Plan& plan, const IndicesOf<Size>& indices, const Bindings& sizes,
                                 const Target& target, const Facts& facts) {
  Lifter lifter(plan, indices, sizes, target, facts);
  return lifter.bounded ? std::optional(std::move(lifter.lifted)) : std::nullopt;
}

}  // namespace stridewise::lowering
