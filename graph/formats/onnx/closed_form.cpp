#include <algorithm>
#include <cmath>

#include <stridewise/graph/formats/onnx/closed_form.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/wrapping.hpp>

namespace stridewise::onnx {
namespace {

/// Sums and products of sizes are taken not to wrap. That would be absurd with constants above this.
constexpr Int max_coefficient = Int{1} << 40;
constexpr Int max_rounds_unrolled = 64;

[[noreturn]] void give_up() { throw Undecided("the tensor has no closed form"); }

bool is_moderate(const Size& size) {
  const auto moderate = [](Int number) { return -max_coefficient <= number && number <= max_coefficient; };
  return moderate(size.constant_term()) && std::ranges::all_of(size.monomials(), [&](const Monomial& monomial) {
           return moderate(monomial.coefficient) && std::ranges::all_of(monomial.factors, [](const Atom& atom) {
                    return std::ranges::all_of(atom.operands(), is_moderate);
                  });
         });
}

Size flag(const Condition& condition) { return select(condition, 1, 0); }

class Folder : public Expander {
 public:
  Folder(Builder& builder, const Graph& graph, const std::unordered_map<NodeId, Value>& operands)
      : Expander(graph), builder_(builder), operands_(operands) {}

  Size size_of(const Term& term) {
    if (is_float(term.type) || term.type == DType::u64) give_up();
    switch (term.kind) {
      case Term::Kind::constant: return *to_integer(*term.number);
      case Term::Kind::size: return term.index[0];
      case Term::Kind::choice: return select(term.condition, size_of(*term.operands[0]), size_of(*term.operands[1]));
      case Term::Kind::reduce: return reduced(term);
      case Term::Kind::apply: break;
      default: give_up();
    }
    Sizes operands;
    for (const Scalar& operand : term.operands) operands.push_back(size_of(*operand));
    return applied(term.function, term.type, operands);
  }

 private:
  Scalar element(NodeId id, const Sizes& index) override {
    const Value& operand = operands_.at(id);
    return make_scalar({.kind = Term::Kind::size, .type = operand.type(), .index = {operand.at(index)}});
  }

  Size wrapped(DType type, const Size& size) {
    if (is_integer(type) && !is_moderate(size)) give_up();
    if (is_integer(type) && info(type).bytes < 8) {
      const auto largest = static_cast<Int>(info(type).largest);
      if (builder_.facts.shows(ge(size, is_signed(type) ? -largest - 1 : 0) && le(size, largest))) return size;
    }
    return stridewise::wrapped(type, size);
  }

  Size arithmetic(DType type, const Size& size) {
    if (type == DType::i64) builder_.add_premise("integers that are computed from sizes fit 64 bits");
    return wrapped(type, size);
  }

  Size applied(Function function, DType type, const Sizes& operands) {
    if (std::ranges::all_of(operands, [](const Size& operand) { return operand.constant().has_value(); })) {
      std::vector<Number> numbers;
      for (const Size& operand : operands) numbers.push_back(static_cast<Number>(operand.constant_term()));
      const Number result = compute(function, type, numbers);
      if (std::isnan(result)) give_up();
      return static_cast<Int>(result);
    }
    const Size& a = operands.front();
    const Size& b = operands.back();
    const auto truth = [](const Size& size) { return condition_of(size); };
    switch (function) {
      case Function::add: return arithmetic(type, a + b);
      case Function::subtract: return arithmetic(type, a - b);
      case Function::multiply: return arithmetic(type, a * b);
      case Function::negative: return wrapped(type, -a);
      case Function::abs: return wrapped(type, max(a, -a));
      case Function::sign: return flag(gt(a, 0)) - flag(lt(a, 0));
      case Function::floor_divide:
      case Function::remainder:
        if (!builder_.facts.shows(ne(b, 0))) give_up();
        return function == Function::remainder ? floor_mod(a, b) : wrapped(type, floor_div(a, b));
      case Function::power:
        if (b != 2) give_up();
        return arithmetic(type, a * a);
      case Function::maximum: return max(a, b);
      case Function::minimum: return min(a, b);
      case Function::equal: return flag(eq(a, b));
      case Function::not_equal: return flag(ne(a, b));
      case Function::less: return flag(lt(a, b));
      case Function::less_equal: return flag(le(a, b));
      case Function::logical_and: return flag(truth(a) && truth(b));
      case Function::logical_or: return flag(truth(a) || truth(b));
      case Function::logical_xor: return flag((truth(a) && !truth(b)) || (!truth(a) && truth(b)));
      case Function::logical_not: return flag(!truth(a));
      case Function::where: return select(truth(a), operands[1], b);
      case Function::cast: return type == DType::i64 ? a : type == DType::boolean ? flag(truth(a)) : wrapped(type, a);
      default: give_up();
    }
  }

  Size reduced(const Term& term) {
    if (term.loops.size() != 1 || !term.condition.is_true()) give_up();
    const Loop& loop = term.loops[0];
    const Size body = size_of(*term.operands[0]);
    if (term.function == Function::add && !mentions(body, loop.name()))
      return arithmetic(term.type, body * max(loop.extent, 0));
    const Int rounds = loop.extent.constant().value_or(0);
    if (rounds < 1 || rounds > max_rounds_unrolled) give_up();
    Size total = substitute(body, {{loop.name(), 0}});
    for (Int round = 1; round < rounds; ++round)
      total = applied(term.function, term.type, {total, substitute(body, {{loop.name(), round}})});
    return total;
  }

  Builder& builder_;
  const std::unordered_map<NodeId, Value>& operands_;
};

}  // namespace

Size closed_element(Builder& builder, const Graph& graph, const std::unordered_map<NodeId, Value>& operands,
                    NodeId node, const Sizes& index) {
  Folder folder(builder, graph, operands);
  Size element = builder.facts.simplify(folder.size_of(*graph[node].element(folder, index)), graph[node].shape);
  if (element.nodes() > max_size_nodes / 8) give_up();
  return element;
}

}  // namespace stridewise::onnx
