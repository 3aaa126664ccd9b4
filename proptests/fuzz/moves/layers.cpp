// Products, windows and normalisations.
#include <algorithm>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

/// An operand of this shape, now and then the result of a Transpose.
Value factor(Draft& draft, DType type, const Extents& shape) {
  if (shape.size() < 2 || !draft.one_time_in(4)) return draft.operand(type, shape);
  const Integers axes = draft.permutation(std::ssize(shape));
  Extents stored(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) stored[axes[axis]] = shape[axis];
  return transposed(draft, draft.operand(type, stored), axes);
}

Value matmul(Draft& draft, const Value& x) {
  const bool on_left = x.rank() == 1 || !draft.one_time_in(4);
  const Size inner = x.shape.end()[on_left ? -1 : -2];
  if (!can_declare({inner})) return x;
  if (on_left && draft.one_time_in(10))
    return draft.add("MatMul", {x, draft.operand(x.type, {inner})}, {x.shape.begin(), x.shape.end() - 1});
  const Size outer = draft.extent();
  Extents other;
  if (x.rank() > 2 && draft.one_time_in(2)) other = narrowed(draft, {x.shape.begin(), x.shape.end() - 2});
  other.insert(other.end(), {on_left ? inner : outer, on_left ? outer : inner});
  Extents shape = x.shape;
  shape.end()[on_left ? -1 : -2] = outer;
  const Value y = factor(draft, x.type, other);
  return draft.add("MatMul", on_left ? std::vector{x, y} : std::vector{y, x}, shape);
}

Value gemm(Draft& draft, const Value& x) {
  const bool flip_a = draft.one_time_in(3);
  const bool flip_b = draft.one_time_in(3);
  const Size& inner = x.shape[flip_a ? 0 : 1];
  if (!can_declare({inner})) return x;
  const Extents shape{x.shape[flip_a ? 1 : 0], draft.extent()};
  With with;
  if (flip_a) with.integer("transA", 1);
  if (flip_b) with.integer("transB", 1);
  for (const char* name : {"alpha", "beta"}) {
    if (draft.one_time_in(4)) with.real(name, draft.one_of({0.5, 2.0, -1.0}));
  }
  return draft.add("Gemm",
                   {x, factor(draft, x.type, flip_b ? Extents{shape[1], inner} : Extents{inner, shape[1]}),
                    draft.one_time_in(2) ? Value() : draft.operand(x.type, narrowed(draft, shape))},
                   shape, with);
}

/// It fits the padded tensor at every size.
struct Window {
  Window(Draft& draft, const Value& x, bool may_dilate) : shape(x.shape) {
    const bool padded = draft.one_time_in(2);
    Integers strides;
    Integers dilations;
    Integers pads(2 * (x.rank() - 2));
    for (Int axis = 2; axis < x.rank(); ++axis) {
      const Int least = size_at(x.shape[axis], 1);
      Int taps = draft.between(1, 3);
      Int& before = pads[axis - 2];
      Int& after = pads[axis + x.rank() - 4];
      if (!padded) taps = std::min(taps, least);
      const Int dilation = may_dilate && least > 4 && draft.one_time_in(4) ? 2 : 1;
      const Int reach = (taps - 1) * dilation + 1;
      if (padded) before = draft.between(0, taps - 1);
      if (padded) after = std::max(draft.between(0, taps - 1), reach - least - before);
      kernel.push_back(taps);
      dilations.push_back(dilation);
      shape[axis] =
          floor_div(x.shape[axis] + before + after - reach, strides.emplace_back(draft.one_of<Int>({1, 1, 2}))) + 1;
    }
    with.list("kernel_shape", kernel);
    if (std::ranges::max(strides) > 1 || draft.one_time_in(2)) with.list("strides", strides);
    if (std::ranges::max(dilations) > 1) with.list("dilations", dilations);
    if (padded || draft.one_time_in(2)) {
      with.list("pads", pads);
    } else if (draft.one_time_in(4)) {
      with.word("auto_pad", "VALID");
    }
  }

  Integers kernel;
  Extents shape;
  With with;
};

Value convolution(Draft& draft, const Value& x) {
  const Int channels = *x.shape[1].constant();
  const Int groups = draft.one_time_in(4) ? channels : 1;
  Window window(draft, x, true);
  const Size filters = window.shape[1] = groups * draft.between(1, groups == 1 ? 3 : 2);
  Extents weights{filters, channels / groups};
  weights.insert(weights.end(), window.kernel.begin(), window.kernel.end());
  if (groups != 1) window.with.integer("group", groups);
  return draft.add("Conv",
                   {x, draft.weight(x.type, weights), draft.one_time_in(2) ? Value() : draft.weight(x.type, {filters})},
                   window.shape, window.with);
}

Value pool(Draft& draft, const Value& x) {
  if (draft.one_time_in(8)) {
    Extents shape = x.shape;
    std::fill(shape.begin() + 2, shape.end(), 1);
    return draft.add(draft.one_of({"GlobalAveragePool", "GlobalMaxPool"}), {x}, shape);
  }
  Window window(draft, x, false);
  if (draft.one_time_in(2)) return draft.add("MaxPool", {x}, window.shape, window.with);
  if (draft.one_time_in(2)) window.with.integer("count_include_pad", draft.between(0, 1));
  return draft.add("AveragePool", {x}, window.shape, window.with);
}

With any_epsilon(Draft& draft) {
  return draft.one_time_in(2) ? With() : With().real("epsilon", draft.one_of({1e-3, 0.25}));
}

Value batch_norm(Draft& draft, const Value& x) {
  std::vector<Value> operands{x};
  for (const bool is_variance : {false, false, false, true})
    operands.push_back(draft.weight(x.type, {x.shape[1]}, is_variance));
  return draft.add("BatchNormalization", operands, x.shape, any_epsilon(draft));
}

Value layer_norm(Draft& draft, const Value& x) {
  constexpr Int first_opset = 17;
  const Int axis = draft.one_time_in(3) ? draft.between(0, x.rank() - 1) : x.rank() - 1;
  const Extents shape(x.shape.begin() + axis, x.shape.end());
  if (draft.opset < first_opset || !can_declare(shape)) return x;
  return draft.add("LayerNormalization",
                   {x, draft.weight(x.type, shape), draft.one_time_in(3) ? Value() : draft.weight(x.type, shape)},
                   x.shape, any_epsilon(draft).integer("axis", draft.spelled(axis, x.rank())));
}

}  // namespace

std::vector<Move> layer_moves() {
  return {{"matmul", matmul, {.least_rank = 1, .only_f32 = true}},
          {"gemm", gemm, {.least_rank = 2, .most_rank = 2, .only_f32 = true}},
          {"conv", convolution, {.least_rank = 3, .most_rank = 4, .only_f32 = true, .channels = 1}},
          {"pool", pool, {.least_rank = 3, .most_rank = 4, .only_f32 = true}},
          {"batch_norm", batch_norm, {.least_rank = 2, .only_f32 = true, .channels = 1}},
          {"layer_norm", layer_norm, {.least_rank = 1, .only_f32 = true, .channels = -1}}};
}

}  // namespace stridewise::fuzz
