#include <algorithm>
#include <set>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/run/trial.hpp>
#include <stridewise/proptests/strict_library.hpp>

namespace stridewise::proptests {
namespace {

using namespace lowering;

void expect(bool holds, const std::string& rule) {
  if (!holds) throw Error("the library would need that " + rule);
}

struct Buffer {
  DType dtype;
  const std::byte* zero;
  Layout<Int> layout;

  [[nodiscard]] std::byte* at(Int offset) const {
    expect(!is_empty(layout.shape) && offset >= address_span(layout).lowest && offset <= address_span(layout).highest,
           "each address is in bounds");
    return const_cast<std::byte*>(zero) + offset * info(dtype).bytes;
  }
  [[nodiscard]] double load(Int offset) const { return load_element(dtype, at(offset)); }
};

class Machine {
 public:
  Machine(const ProvedPlan& proved, const Memory& memory)
      : contraction_(proved.contraction()), target_(proved.target()) {
    const PerOperand<const std::byte*> zeros{memory.left, memory.right, memory.result};
    for (const Operand operand : all_operands)
      buffers_.push_back({contraction_.type_of(operand), zeros[operand], contraction_.layouts[operand]});
    for (const auto& [dtype, elements] : proved.plan().scratch) {
      buffers_.push_back({dtype, scratch_.emplace_back(dtype, dense({elements})).zero(), dense({elements})});
    }
    for (const Addend addend : all_addends) {
      addends_[addend] = {contraction_.result_dtype, memory.addends[addend],
                          contraction_.epilogue.addends[addend].value_or(dense({0}))};
    }
  }

  void operator()(const Nest& nest) const { (*this)(Finish{nest}); }

  void operator()(const Finish& step) const {
    const Nest& nest = step.copy;
    const Layout<Int> written = kept_layout(nest, result);
    for (Int number = 0; number < element_count(written.shape); ++number) {
      const Shape<Int> point = index_at(written.shape, number);
      const PerOperand<Int> start{address(kept_layout(nest, left), point), address(kept_layout(nest, right), point)};
      double sum = 0;
      for_each_point(nest.summed, start, [&](const PerOperand<Int>& at) {
        sum = add(sum, of(nest.starts[left]).load(at[left]), nest.copy ? 1 : of(nest.starts[right]).load(at[right]));
      });
      store(of(nest.starts[result]), address(written, point), sum, 0,
            step.epilogue.placed([&](Addend, const Layout<Int>& layout) { return address(layout, point); }));
    }
  }

  void operator()(const Gemm& gemm) const {
    const auto& [a, b, c] = gemm.matrices;
    for_each_call(gemm, [&](const Call& call) {
      check_call(gemm, call);
      Loops matrices = gemm.pointer_array;
      matrices.push_back({call.batch, {a.batch_stride, b.batch_stride, c.batch_stride}});
      std::set<Int> written;
      for_each_point(matrices, call.offsets, [&](const PerOperand<Int>& starts) {
        check_starts(gemm, call, starts);
        multiply(gemm, call, starts, written);
      });
    });
  }

 private:
  [[nodiscard]] const Buffer& of(const Pointer& pointer) const { return buffers_.at(pointer.buffer); }

  [[nodiscard]] double add(double sum, double first, double second) const {
    if (is_float(contraction_.dtype)) return sum + first * second;
    return static_cast<std::int32_t>(static_cast<Int>(sum) + static_cast<Int>(first) * static_cast<Int>(second));
  }

  void store(const Buffer& buffer, Int offset, double sum, double old, const Epilogue<Int>& epilogue) const {
    sum = add(old, sum, epilogue.scale);
    for (const Addend addend : all_addends) {
      if (const std::optional<Int> place = epilogue.addends[addend]) sum = add(sum, addends_[addend].load(*place), 1);
    }
    store_element(buffer.dtype, buffer.at(offset), activate(epilogue.activation, sum));
  }

  void multiply(const Gemm& gemm, const Call& call, const PerOperand<Int>& starts, std::set<Int>& written) const {
    const auto offset = [&](Operand operand, Int row, Int column) {
      const Matrix& matrix = gemm.matrices[operand];
      return starts[operand] + (matrix.transposed ? column * matrix.leading + row : row * matrix.leading + column);
    };
    const auto buffer = [&](Operand operand) -> const Buffer& { return of(gemm.matrices[operand].start); };
    for (Int row = 0; row < call.m; ++row) {
      for (Int column = 0; column < call.n; ++column) {
        double sum = 0;
        for (Int k = 0; k < call.k; ++k)
          sum = add(sum, buffer(left).load(offset(left, row, k)), buffer(right).load(offset(right, k, column)));
        const Int place = offset(result, row, column);
        expect(written.insert(place).second, "the results of a call lie apart");
        store(buffer(result), place, sum, call.accumulate ? buffer(result).load(place) : 0,
              gemm.epilogue.placed([&](Addend addend, Int) {
                return call.addend_offsets[addend] + (addend == bias ? column : place - call.offsets[result]);
              }));
      }
    }
  }

  void check_call(const Gemm& gemm, const Call& call) const {
    const auto& [a, b, c] = gemm.matrices;
    const Target::Limits& limits = target_.limits;
    const TypeRule& rule = target_.rule_for(of(a.start).dtype);
    expect(of(b.start).dtype == rule.inputs && target_.has(rule.inputs, of(c.start).dtype), "it has the types");
    expect(call.m <= limits.m && call.n <= limits.n && call.k <= limits.k &&
               call.batch * count(gemm.pointer_array) <= limits.batch &&
               std::max({a.leading, b.leading, c.leading}) <= limits.leading,
           "the sizes are within its limits");
    expect(a.leading >= (a.transposed ? call.m : call.k) && b.leading >= (b.transposed ? call.k : call.n) &&
               c.leading >= call.n && !c.transposed,
           "the rows of a matrix lie apart");
    expect(call.batch < 2 || target_.negative_batch_stride == NegativeStride::accepted ||
               std::min({a.batch_stride, b.batch_stride, c.batch_stride}) >= 0,
           "batches run forwards");
    expect(gemm.pointer_array.empty() || (target_.pointer_arrays != PointerArrays::none && rule.pointer_arrays),
           "it takes pointer arrays");
    expect(!rule.k_contiguous || (!a.transposed && b.transposed), "both inputs are contiguous along k");
    expect((call.n | call.k) * info(rule.inputs).bytes % rule.extent_alignment == 0, "n and k are aligned");
    expect(!call.accumulate || (of(c.start).dtype == rule.compute && gemm.epilogue.only_scales()),
           "partial sums stay as they are");
    const auto applies = [&](std::string_view part) { return std::ranges::count(rule.epilogue, part) > 0; };
    const auto& [scale, addends, activation] = gemm.epilogue;
    expect((scale == 1 || applies("scale")) && (!addends[bias] || applies("bias")) &&
               (!addends[residual] || applies("residual")) &&
               (activation == Activation::none || applies(name_of(activation))) &&
               !(target_.one_addend && addends[bias] && addends[residual]),
           "it has the epilogue");
  }

  void check_starts(const Gemm& gemm, const Call& call, const PerOperand<Int>& starts) const {
    const TypeRule& rule = target_.rule_for(contraction_.dtype);
    const bool by_k = !gemm.pointer_array.empty() && target_.pointer_arrays == PointerArrays::aligned_by_k &&
                      info(rule.inputs).bytes == 2;
    const Int in_array = by_k && call.k % 8 == 0 ? 16 : by_k && call.k % 2 == 0 ? 4 : 1;
    for (const Operand operand : all_operands) {
      const Int bytes = info(of(gemm.matrices[operand].start).dtype).bytes;
      const bool input = operand != result;
      expect(
          starts[operand] * bytes % std::max(in_array, input ? rule.input_alignment : rule.result_alignment) == 0 &&
              gemm.matrices[operand].leading * bytes % (input ? rule.input_alignment : rule.result_leading_alignment) ==
                  0,
          "each matrix is aligned");
    }
  }

  const Contraction& contraction_;
  const Target& target_;
  std::vector<HostTensor> scratch_;
  std::vector<Buffer> buffers_;
  PerAddend<Buffer> addends_;
};

}  // namespace

void run_strictly(const ProvedPlan& proved, const Memory& memory) {
  const Machine machine(proved, memory);
  for (const Step& step : proved.plan().steps) std::visit(machine, step);
}

}  // namespace stridewise::proptests
