#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/graph.hpp>
#include <stridewise/graph/ops/einsum_labels.hpp>
#include <stridewise/lowering/contraction.hpp>

namespace stridewise::lowering {
namespace {

std::string name_of(int label) {
  return label < 0 ? fmt::format("...[{}]", label) : std::string(1, static_cast<char>(label));
}

struct Labelled {
  Labelled(const std::string& equation, const Shape<Int>& left_shape, const Shape<Int>& right_shape) {
    const std::array ranks{left_shape.size(), right_shape.size()};
    if (std::ranges::max(ranks) > max_tensor_rank) throw Error(fmt::format("a rank is above {}", max_tensor_rank));
    labels = parse_einsum_labels(equation, ranks);
    order = labels.output;
    for (const Operand operand : {left, right}) {
      std::map<int, Int> own;
      for (const Int* size = (operand == left ? left_shape : right_shape).begin();
           const int label : labels.operands[operand]) {
        Int& extent = extents.emplace(label, *size).first->second;
        const Int diagonal = own.emplace(label, *size).first->second;
        if (diagonal != *size || (extent != *size && extent != 1 && *size != 1)) {
          throw Error(fmt::format("in '{}', index {} has the sizes {} and {}", equation, name_of(label),
                                  diagonal != *size ? diagonal : extent, *size));
        }
        if (*size != 1) extent = *size;
        if (std::ranges::count(order, label) == 0) order.push_back(label);
        ++size;
      }
    }
    for (const int label : labels.output) shape.push_back(extents.at(label));
  }

  EinsumLabels labels;
  std::vector<int> order;
  std::map<int, Int> extents;
  Shape<Int> shape;
};

}  // namespace

std::string matmul_equation(const Shape<Int>& left_shape, const Shape<Int>& right_shape) {
  const bool rows = left_shape.size() > 1;
  const bool columns = right_shape.size() > 1;
  if (left_shape.empty() || right_shape.empty() ||
      left_shape.back() != right_shape[right_shape.size() - (columns ? 2 : 1)]) {
    throw Error(fmt::format("the shapes {} and {} do not fit a matmul", to_string(left_shape), to_string(right_shape)));
  }
  return fmt::format("{},{}->...{}{}", rows ? "...mk" : "k", columns ? "...kn" : "k", rows ? "m" : "",
                     columns ? "n" : "");
}

Shape<Int> result_shape(const std::string& equation, const Shape<Int>& left_shape, const Shape<Int>& right_shape) {
  return Labelled(equation, left_shape, right_shape).shape;
}

Indices indices_of(const Contraction& contraction) {
  const auto& layouts = contraction.layouts;
  for (const Layout<Int>& layout : layouts) {
    check_layout(layout);
    if (is_empty(layout.shape)) continue;
    // Executors count bytes, and distances between addresses.
    const AddressSpan<Int> span = address_span(layout);
    checked_mul(std::max(checked_abs(span.lowest), checked_abs(span.highest)), 32);
    element_count(layout.shape);
  }
  const Labelled labelled(contraction.equation, layouts[left].shape, layouts[right].shape);
  if (labelled.shape != layouts[result].shape) {
    throw Error(fmt::format("'{}' gives the shape {}, but the result's layout has {}", contraction.equation,
                            to_string(labelled.shape), to_string(layouts[result].shape)));
  }
  Indices indices;
  for (const Operand operand : all_operands) indices.nest.starts[operand] = {operand, layouts[operand].offset};
  for (const int label : labelled.order) {
    const std::size_t number = indices.names.size();
    Loop loop{labelled.extents.at(label), {}, index_variable(static_cast<int>(number))};
    for (const Operand operand : all_operands) {
      const Layout<Int>& layout = layouts[operand];
      const std::vector<int>& own = operand == result ? labelled.labels.output : labelled.labels.operands[operand];
      for (std::size_t axis = 0; axis < own.size() && !is_empty(layout.shape); ++axis) {
        if (own[axis] == label && layout.shape[axis] > 1) loop.strides[operand] += layout.strides[axis];
      }
    }
    (number < labelled.shape.size() ? indices.nest.kept : indices.nest.summed).push_back(loop);
    indices.names.push_back(label < 0 ? fmt::format("axis {}", number) : name_of(label));
  }
  return indices;
}

DType buffer_type(const Contraction& contraction, const Plan& plan, std::size_t buffer) {
  return buffer < first_scratch ? contraction.type_of(static_cast<Operand>(buffer))
                                : plan.scratch.at(buffer - first_scratch).dtype;
}

Layout<Int> kept_layout(const Nest& nest, Operand operand) {
  Layout<Int> layout{.offset = nest.starts[operand].offset};
  for (const Loop& loop : nest.kept) layout.append(loop.extent, loop.strides[operand]);
  return layout;
}

}  // namespace stridewise::lowering
