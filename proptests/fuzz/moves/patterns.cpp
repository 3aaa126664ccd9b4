// What optimisers fuse, written out as exporters do, and often with one thing changed.
#include <numbers>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

/// Writes a pattern in which at most one of `choices` choices is not the usual one.
class Pattern {
 public:
  Pattern(Draft& draft, Int choices) : draft_(draft), until_change_(draft.between(0, choices + choices / 2)) {}

  bool changed() { return until_change_-- == 0; }
  Value number(double usual) { return draft_.filled(DType::f32, changed() ? draft_.near_miss(usual) : usual); }
  Value exponent(double usual) {
    return draft_.filled(DType::f32, changed() ? usual + draft_.one_of({-1, 1, 2}) : usual);
  }
  Int last_axis(const Value& x) { return changed() ? draft_.between(0, x.rank() - 1) : x.rank() - 1; }
  Value same(const Value& x) { return changed() ? draft_.operand(x.type, x.shape) : x; }
  Value operator()(const char* op, const Value& x) { return draft_.pointwise(op, {x}); }
  Value operator()(const char* op, const Value& x, const Value& y) { return draft_.pointwise(op, {x, y}); }
  Value ordered(const char* op, const Value& x, const Value& y) {
    return changed() ? (*this)(op, y, x) : (*this)(op, x, y);
  }

 private:
  Draft& draft_;
  Int until_change_;
};

/// Layer norm, or RMS norm.
Value written_norm(Draft& draft, const Value& x) {
  Pattern pattern(draft, 7);
  const auto mean = [&](const Value& y) { return reduced(draft, "ReduceMean", y, {pattern.last_axis(y)}, true); };
  const auto weight = [&] {
    return draft.weight(x.type, pattern.changed() ? narrowed(draft, x.shape) : Extents{x.shape.back()});
  };
  const bool centres = !draft.one_time_in(3);
  const Value centred = centres ? pattern.ordered("Sub", x, mean(x)) : x;
  const Value variance = mean(pattern("Pow", centred, pattern.exponent(2)));
  const Value deviation =
      pattern("Sqrt", pattern("Add", variance, draft.filled(x.type, draft.one_of({1e-5, 1e-12, 0.25}))));
  const Value normal = pattern.ordered("Div", centred, deviation);
  const Value scaled = pattern("Mul", normal, weight());
  return centres ? pattern("Add", scaled, weight()) : scaled;
}

Value gelu(Draft& draft, const Value& x) {
  Pattern pattern(draft, 5);
  Value curve;
  if (draft.one_time_in(3)) {
    const Value cube = pattern("Pow", x, pattern.exponent(3));
    const Value inner = pattern("Add", x, pattern("Mul", cube, pattern.number(0.044715)));
    curve = pattern("Tanh", pattern("Mul", inner, pattern.number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi)));
  } else {
    curve = pattern("Erf", pattern.ordered("Div", x, pattern.number(std::numbers::sqrt2)));
  }
  const Value gate = pattern("Add", curve, pattern.number(1));
  const Value half = pattern.number(0.5);
  return draft.one_time_in(2) ? pattern("Mul", pattern("Mul", pattern.same(x), gate), half)
                              : pattern("Mul", pattern("Mul", pattern.same(x), half), gate);
}

/// Swish, or its hard form.
Value gated(Draft& draft, const Value& x) {
  Pattern pattern(draft, 5);
  if (draft.one_time_in(2)) {
    const Value gate = pattern("Sigmoid", draft.one_time_in(2) ? x : pattern("Mul", x, pattern.number(1.702)));
    return pattern("Mul", pattern.same(x), gate);
  }
  const Value gate =
      draft.pointwise("Clip", {pattern("Add", x, pattern.number(3)), pattern.number(0), pattern.number(6)});
  const Value product = draft.one_time_in(3) ? gate : pattern("Mul", gate, pattern.same(x));
  return pattern("Div", product, pattern.number(6));
}

Value written_softmax(Draft& draft, const Value& x) {
  Pattern pattern(draft, 2);
  const Value powers = pattern("Exp", x);
  return pattern(
      "Div", powers,
      reduced(draft, draft.one_time_in(6) ? "ReduceMax" : "ReduceSum", powers, {pattern.last_axis(x)}, true));
}

Value attention(Draft& draft, const Value& queries) {
  if (!can_declare(queries.shape)) return queries;
  Pattern pattern(draft, 2);
  const Int rank = queries.rank();
  Extents shape = queries.shape;
  if (draft.one_time_in(2)) shape[rank - 2] = draft.extent();
  Integers swap(rank);
  for (Int axis = 0; axis < rank; ++axis) swap[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
  const Value keys = transposed(draft, draft.input(queries.type, shape), swap);
  Extents pairs = queries.shape;
  pairs.back() = shape[rank - 2];
  const Value products = draft.add("MatMul", {queries, keys}, pairs);
  Value scores = pattern(draft.one_time_in(2) ? "Mul" : "Div", products, pattern.number(2));
  if (draft.one_time_in(2)) scores = pattern("Add", scores, draft.operand(queries.type, narrowed(draft, pairs)));
  const Value weights =
      draft.pointwise("Softmax", {scores}, With().integer("axis", draft.spelled(pattern.last_axis(scores), rank)));
  return draft.add("MatMul", {weights, draft.operand(queries.type, shape)}, queries.shape);
}

}  // namespace

std::vector<Move> pattern_moves() {
  return {{"written_norm", written_norm, {.least_rank = 1, .only_f32 = true, .channels = -1}},
          {"gelu", gelu, {.only_f32 = true}},
          {"gated", gated, {.only_f32 = true}},
          {"written_softmax", written_softmax, {.least_rank = 1, .only_f32 = true}},
          {"attention", attention, {.least_rank = 2, .most_rank = 4, .only_f32 = true}}};
}

}  // namespace stridewise::fuzz
