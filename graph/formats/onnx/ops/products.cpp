// Matrix products.
#include <algorithm>

#include <stridewise/graph/formats/onnx/ops/activations.hpp>

namespace stridewise::onnx {
namespace {

Values matmul(Step& step) { return {apply("matmul", {step.input(0), step.like_first(1)})}; }

Values einsum(Step& step) {
  std::string equation = step.text("equation", "");
  std::erase(equation, ' ');
  return {apply("einsum", step.inputs(), {equation})};
}

Values gemm(Step& step) {
  const Value a = step.input(0);
  const Value b = step.like_first(1);
  const bool any_rank = step.opset >= 29 && step.node.domain.empty();
  if ((a.rank() != 2 && !any_rank) || b.rank() != 2) throw Error("it needs two matrices");
  const Rational alpha = step.real("alpha", 1);
  const Rational beta = step.real("beta", 1);
  if (!is_float(a.type()) && (alpha.get_den() != 1 || beta.get_den() != 1)) Step::refuse("a fraction of integers");
  const Value c = step.optional_like_first(2);
  const bool activates = step.node.op == "FusedGemm";
  if (alpha != 1 || (c && beta != 0) || activates) step.fuse();
  const Value left = step.integer("transA", 0) != 0 && a.rank() > 1 ? swap_last_axes(a) : a;
  const Value right = step.integer("transB", 0) != 0 ? swap_last_axes(b) : b;
  Value y = scaled(apply("matmul", {left, right}), alpha);
  if (c && c.rank() > y.rank()) throw Error("C has a higher rank than the product");
  for (Int back = 1; c && back <= c.rank(); ++back)
    step.require(eq(c.extent(-back), y.extent(-back)) || eq(c.extent(-back), 1), "C does not broadcast to the product");
  if (c && beta != 0) y = y + scaled(c, beta);
  if (!activates) return {y};
  const std::string op = step.text("activation", "");
  if (op == "HardSwish" || op == "Mish" || op == "Swish" || op == "QuickGelu" || op == "Celu")
    Step::refuse("the activation " + op);
  // ONNX Runtime gives these no defaults.
  return {activated(y, op, [&](std::string_view name, float otherwise) {
    const std::string attribute = "activation_" + std::string(name);
    if (step.attribute<float>(attribute) == nullptr) Step::refuse("an activation without its parameters");
    return step.real(attribute, otherwise);
  })};
}

/// `transBatch` moves the first axis to just before the last. `trans` then swaps the last two.
Value arranged(Step& step, const Value& x, const std::string& side) {
  Integers axes = axes_between(0, x.rank());
  if (step.integer("transBatch" + side, 0) != 0) {
    if (x.rank() < 3 || step.input(0).rank() != step.input(1).rank())
      throw Error("transBatch needs equal ranks of at least 3");
    std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  }
  if (step.integer("trans" + side, 0) != 0 && x.rank() > 1) std::swap(axes[x.axis(-2)], axes[x.axis(-1)]);
  return transpose(x, axes);
}

Values fused_matmul(Step& step) {
  // ONNX Runtime does not give the product there.
  if (step.input(0).rank() > 1 && step.input(1).rank() == 1 && step.integer("transA", 0) != 0)
    Step::refuse("transA and a vector");
  const Rational alpha = step.real("alpha", 1);
  if (alpha != 1) step.fuse();
  return {
      scaled(apply("matmul", {arranged(step, step.floats(), "A"), arranged(step, step.like_first(1), "B")}), alpha)};
}

Values gemm_fast_gelu(Step& step) {
  step.fuse();
  return {tanh_gelu(biased(apply("matmul", {step.floats(), step.like_first(1)}), step.optional_like_first(2)))};
}

constexpr auto translations = std::to_array<Translation>({
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"MatMul", matmul},
    {"com.microsoft.FusedGemm", gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.GemmFastGelu", gemm_fast_gelu},
    {"com.microsoft.TransposeMatMul", fused_matmul},
});

}  // namespace

std::span<const Translation> product_translations() { return translations; }

}  // namespace stridewise::onnx
