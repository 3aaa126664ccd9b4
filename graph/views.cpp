#include <algorithm>
#include <numeric>

#include <stridewise/algebra/reshape.hpp>
#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/one_step.hpp>
#include <stridewise/graph/views.hpp>

namespace stridewise {
namespace {

using View = Layout<Int>;

class OneStepAtSizes : public OneStep {
 public:
  OneStepAtSizes(const Graph& graph, const Bindings& sizes) : OneStep(graph), sizes_(sizes.begin(), sizes.end()) {}

 private:
  Size simplified(const Size& size) override { return substitute(size, sizes_); }
  Condition simplified(const Condition& condition) override { return substitute(condition, sizes_); }

  Substitution sizes_;
};

/// The layout of `shape` that has the element of `from` at `source` at the index `variables`, if that is affine.
std::optional<View> affine_view(const View& from, const Sizes& source, const Sizes& variables,
                                const Shape<Int>& shape) {
  Size address = from.offset;
  for (std::size_t axis = 0; axis < source.size(); ++axis) address += source[axis] * from.strides[axis];
  View view{shape, Shape<Int>(shape.size()), address.constant_term()};
  for (const Monomial& monomial : address.monomials()) {
    const auto variable = std::ranges::find(variables, Size(Monomial{1, monomial.factors}));
    if (variable == variables.end()) return std::nullopt;
    view.strides[static_cast<std::size_t>(variable - variables.begin())] = monomial.coefficient;
  }
  return view;
}

View packed_like(const View& other) {
  Axes order(other.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t axis) { return std::abs(other.strides[axis]); });
  return dense(other.shape, order);
}

}  // namespace

std::vector<Layout<Int>> layouts_as_views(const Graph& graph, const Bindings& sizes) {
  std::vector<View> layouts;
  OneStepAtSizes expander(graph, sizes);
  const auto layout_of = [&](const Node& node) {
    const Shape<Int> shape = shape_at(node, sizes);
    if (node.operands.empty() || node.is("opaque") || node.is("copy") || std::ranges::count(shape, 0) > 0)
      return dense(shape);
    const auto operand = [&](NodeId id) -> const View& { return layouts[static_cast<std::size_t>(id)]; };
    if (node.is("reshape") || node.is("ravel")) {
      const Conditional<Int> view = reshape(operand(node.operands[0]), shape);
      return view.when ? view.layout : dense(shape);
    }
    Sizes variables(shape.size());
    std::ranges::generate(variables, [&] { return expander.new_variable(); });
    const Scalar element = node.element(expander, variables);
    if (element->kind == Term::Kind::read)
      return affine_view(operand(*node_named(element->name)), element->index, variables, shape).value_or(dense(shape));
    const auto is_whole = [&](NodeId id) {
      return operand(id).shape == shape && std::ranges::count(operand(id).strides, 0) == 0;
    };
    const auto whole = std::ranges::find_if(node.operands, is_whole);
    return element->kind == Term::Kind::apply && whole != node.operands.end() ? packed_like(operand(*whole))
                                                                              : dense(shape);
  };
  for (const Node& node : graph.nodes()) layouts.push_back(layout_of(node));
  return layouts;
}

}  // namespace stridewise
