#include <algorithm>

#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>
#include <stridewise/lowering/run/finish.hpp>

namespace stridewise::lowering {
namespace {

constexpr Int chunk = 256;
/// Fewer are not worth waking a thread.
constexpr Int elements_worth_sharing = 1 << 15;

template <class Number>
using Chunk = std::array<Number, chunk>;

/// Evenly spaced elements. `Number` is the compute type; as an unsigned integer it wraps.
template <class Number>
struct Row {
  DType type;
  std::byte* first;
  Int stride;

  [[nodiscard]] bool is_native() const { return type == compute_type(type) && info(type).bytes == sizeof(Number); }

  void load(Chunk<Number>& values, Int length) const {
    const auto* const native = reinterpret_cast<const Number*>(first);
    if (is_native() && stride == 1) return void(std::copy_n(native, length, values.begin()));
    for (Int at = 0; at < length; ++at) {
      using Exact = std::conditional_t<std::is_integral_v<Number>, Int, double>;
      values[at] =
          is_native() ? native[at * stride] : Number(Exact(load_element(type, first + at * stride * info(type).bytes)));
    }
  }

  void store(const Chunk<Number>& values, Int length) const {
    auto* const native = reinterpret_cast<Number*>(first);
    if (is_native() && stride == 1) return void(std::copy_n(values.begin(), length, native));
    for (Int at = 0; at < length; ++at) {
      if (is_native()) native[at * stride] = values[at];
      if (!is_native()) store_element(type, first + at * stride * info(type).bytes, values[at]);
    }
  }
};

/// The tensors of a Finish: its source, the two addends and the result.
struct Tensor {
  DType type;
  std::byte* first = nullptr;
  Shape<Int> strides;
};

template <class Number>
void finish_rows(const Shape<Int>& shape, const std::array<Tensor, 4>& tensors, double scale, Activation activation,
                 Int first_row, Int end_row) {
  using Signed = std::conditional_t<std::is_integral_v<Number>, std::int32_t, Number>;
  const auto factor = static_cast<Number>(static_cast<Signed>(scale));
  const Shape<Int> outer(shape.begin(), shape.end() - 1);
  Chunk<Number> values{};
  Chunk<Number> added{};
  for (Int number = first_row; number < end_row; ++number) {
    Shape<Int> index = index_at(outer, number);
    for (index.push_back(0); index.back() < shape.back(); index.back() += chunk) {
      const Int length = std::min(chunk, shape.back() - index.back());
      const auto row = [&](const Tensor& tensor) {
        Int offset = 0;
        for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * tensor.strides[axis];
        return Row<Number>{tensor.type, tensor.first + offset * info(tensor.type).bytes, tensor.strides.back()};
      };
      // Whole groups of 16, which the compiler makes vectors of.
      const auto each = [&](const auto& action) {
        for (Int group = 0; group < length; group += 16) {
          for (Int lane = 0; lane < 16; ++lane) action(values[group + lane], group + lane);
        }
      };
      row(tensors.front()).load(values, length);
      each([&](Number& value, Int) { value *= factor; });
      for (const Tensor& addend : std::span(tensors).subspan(1, 2)) {
        if (addend.first == nullptr) continue;
        row(addend).load(added, length);
        each([&](Number& value, Int at) { value += added[at]; });
      }
      if (activation == Activation::relu) each([](Number& value, Int) { value = Signed(value) < 0 ? 0 : value; });
      for (Int at = 0; activation > Activation::relu && at < length; ++at) {
        values[at] = static_cast<Number>(activate(activation, values[at]));
      }
      row(tensors.back()).store(values, length);
    }
  }
}

}  // namespace

Plan with_epilogues_apart(const ProvedPlan& proved) {
  Plan plan{proved.plan().scratch};
  const DType compute = compute_type(proved.contraction().dtype);
  for (const Step& step : proved.plan().steps) {
    Gemm* const gemm = std::get_if<Gemm>(&plan.steps.emplace_back(step));
    if (gemm == nullptr || gemm->epilogue.empty()) continue;
    Finish finish{meaning(step), epilogue_of(step)};
    gemm->epilogue = {};
    Pointer& sums = gemm->matrices[result].start;
    if (proved.type_of(sums) != compute) {
      const auto [least, greatest] = reach(finish.copy, result);
      sums = {first_scratch + plan.scratch.size(), sums.offset - least};
      plan.scratch.push_back({compute, greatest - least + 1});
    }
    finish.copy.copy = true;
    finish.copy.summed.clear();
    finish.copy.starts[left] = sums;
    for (Loop& loop : finish.copy.kept) loop.strides[left] = loop.strides[result];
    plan.steps.emplace_back(std::move(finish));
  }
  return plan;
}

void PreparedFinish::run(const PerOperand<std::byte*>& firsts, const PerAddend<const std::byte*>& addends) const {
  Shape<Int> shape = kept_layout(finish.copy, result).shape;
  if (is_empty(shape)) return;
  std::array<Tensor, 4> tensors{{{from, firsts[left], kept_layout(finish.copy, left).strides},
                                 {to},
                                 {to},
                                 {to, firsts[result], kept_layout(finish.copy, result).strides}}};
  for (const Addend addend : all_addends) {
    if (const std::optional<Layout<Int>>& layout = finish.epilogue.addends[addend]) {
      tensors.at(1 + addend) = {to, const_cast<std::byte*>(addends[addend]) + layout->offset * info(to).bytes,
                                layout->strides};
    }
  }
  if (shape.empty()) {
    shape.push_back(1);
    for (Tensor& tensor : tensors) tensor.strides.push_back(0);
  }
  const DType compute = compute_type(from);
  const auto rows = compute == DType::f64   ? finish_rows<double>
                    : compute == DType::f32 ? finish_rows<float>
                                            : finish_rows<std::uint32_t>;
  const auto work = [&](Int first, Int end) {
    rows(shape, tensors, finish.epilogue.scale, finish.epilogue.activation, first, end);
  };
  const Int elements = element_count(shape);
  elements < elements_worth_sharing ? work(0, elements / shape.back()) : cpu::share_out(elements / shape.back(), work);
}

}  // namespace stridewise::lowering
