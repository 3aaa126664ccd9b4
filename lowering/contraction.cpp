#include <algorithm>

#include <fmt/core.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/map_sizes.hpp>

namespace stridewise::lowering {
namespace {

std::string label_name(int label) {
  return label < 0 ? fmt::format("...[{}]", label) : std::string(1, static_cast<char>(label));
}

Shape<Size> as_sizes(const Shape<Int>& shape) { return {shape.begin(), shape.end()}; }
Size as_size(Int value) { return value; }
Int as_constant(const Size& size) { return evaluate(size, {}); }

/// An axis of size 1 never supplies a stride.
Size stride_along(const Layout<Size>& layout, std::size_t axis, const Size& extent) {
  const Size& size = layout.shape[axis];
  if (is_empty(layout.shape).is_true() || size == 1) return 0;
  return size == extent ? layout.strides[axis] : select(eq(size, 1), 0, layout.strides[axis]);
}

}  // namespace

Labelled::Labelled(const std::string& equation, std::span<const Shape<Size>> shapes) {
  std::vector<std::size_t> ranks;
  for (const Shape<Size>& operand : shapes) {
    if (ranks.emplace_back(operand.size()) > max_layout_rank) {
      throw Error(fmt::format("a rank is above {}", max_layout_rank));
    }
  }
  labels = parse_einsum_labels(equation, ranks);
  order = labels.output;
  for (std::size_t operand = 0; operand < shapes.size(); ++operand) {
    std::map<int, Size> own;
    for (const Size* size = shapes[operand].begin(); const int label : labels.operands[operand]) {
      Size& extent = extents.emplace(label, *size).first->second;
      const Size& diagonal = own.emplace(label, *size).first->second;
      fits = fits && eq(diagonal, *size) && (eq(extent, *size) || eq(extent, 1) || eq(*size, 1));
      if (fits.is_false()) {
        throw Error(fmt::format("in '{}', index {} has the sizes {} and {}", equation, label_name(label),
                                to_string(diagonal != *size ? diagonal : extent), to_string(*size)));
      }
      extent = size->constant() ? select(eq(*size, 1), extent, *size) : select(eq(extent, 1), *size, extent);
      if (std::ranges::count(order, label) == 0) order.push_back(label);
      ++size;
    }
  }
  for (const int label : labels.output) shape.push_back(extents.at(label));
}

Condition matmul_fits(const Shape<Size>& left_shape, const Shape<Size>& right_shape) {
  if (left_shape.empty() || right_shape.empty()) return false;
  return eq(left_shape.back(), right_shape[right_shape.size() - (right_shape.size() > 1 ? 2 : 1)]);
}

std::string symbolic_matmul_equation(const Shape<Size>& left_shape, const Shape<Size>& right_shape) {
  if (matmul_fits(left_shape, right_shape).is_false()) {
    throw Error(fmt::format("the shapes {} and {} do not fit a matmul", to_string(left_shape), to_string(right_shape)));
  }
  const bool rows = left_shape.size() > 1;
  const bool columns = right_shape.size() > 1;
  return fmt::format("{},{}->...{}{}", rows ? "...mk" : "k", columns ? "...kn" : "k", rows ? "m" : "",
                     columns ? "n" : "");
}

Condition same_shape(const Shape<Size>& first, const Shape<Size>& second) {
  if (first.size() != second.size()) return false;
  Condition same;
  for (std::size_t axis = 0; axis < first.size(); ++axis) same = same && eq(first[axis], second[axis]);
  return same;
}

ContractionOf<Size> with_symbols(const Contraction& contraction) { return map_sizes(contraction, &as_size); }
PlanOf<Size> with_symbols(const Plan& plan) { return map_sizes(plan, &as_size); }

Contraction at_sizes(const ContractionOf<Size>& contraction, const Bindings& sizes) {
  return map_sizes(contraction, [&](const Size& size) { return evaluate(size, sizes); });
}

std::string matmul_equation(const Shape<Int>& left_shape, const Shape<Int>& right_shape) {
  return symbolic_matmul_equation(as_sizes(left_shape), as_sizes(right_shape));
}

Shape<Int> result_shape(const std::string& equation, const Shape<Int>& left_shape, const Shape<Int>& right_shape) {
  return evaluate(Labelled(equation, std::array{as_sizes(left_shape), as_sizes(right_shape)}).shape, {});
}

Conditional<Size> broadcast_addend(Addend addend, const Layout<Size>& layout, const Shape<Size>& shape) {
  check_layout(layout);
  if (layout.rank() <= shape.size()) {
    if (Conditional<Size> stretched = broadcast(layout, shape); !stretched.when.is_false()) return stretched;
  }
  throw Error(fmt::format("the {}'s shape {} does not broadcast to the result's, {}", name_of(addend),
                          to_string(layout.shape), to_string(shape)));
}

std::vector<Size> measures_of(const Layout<Size>& layout) {
  check_layout(layout);
  if (is_empty(layout.shape).is_true()) return {};
  const AddressSpan<Size> span = address_span(layout);
  return {span.lowest * 32, span.highest * 32, element_count(layout.shape)};
}

IndicesOf<Size> indices_of(const ContractionOf<Size>& contraction) {
  const auto& layouts = contraction.layouts;
  for (const Layout<Size>& layout : layouts) measures_of(layout);
  const std::array shapes{layouts[left].shape, layouts[right].shape};
  const Labelled labelled(contraction.equation, std::span(shapes).first(contraction.has(right) ? 2 : 1));
  IndicesOf<Size> indices{.nest = {.copy = !contraction.has(right)},
                          .fits = labelled.fits && same_shape(labelled.shape, layouts[result].shape)};
  if (indices.fits.is_false()) {
    throw Error(fmt::format("'{}' gives the shape {}, but the result's layout has {}", contraction.equation,
                            to_string(labelled.shape), to_string(layouts[result].shape)));
  }
  for (const Operand operand : all_operands) indices.nest.starts[operand] = {operand, layouts[operand].offset};
  for (const int label : labelled.order) {
    const std::size_t number = indices.names.size();
    const bool kept = number < labelled.shape.size();
    LoopOf<Size> loop{kept ? layouts[result].shape[number] : labelled.extents.at(label),
                      {},
                      index_variable(static_cast<int>(number))};
    for (const Operand operand : all_operands) {
      if (!contraction.has(operand)) continue;
      const std::vector<int>& own = operand == result ? labelled.labels.output : labelled.labels.operands[operand];
      for (std::size_t axis = 0; axis < own.size(); ++axis) {
        if (own[axis] == label) loop.strides[operand] += stride_along(layouts[operand], axis, loop.extent);
      }
    }
    (kept ? indices.nest.kept : indices.nest.summed).push_back(loop);
    indices.names.push_back(label < 0 ? fmt::format("axis {}", number) : label_name(label));
  }
  if (indices.nest.copy && !indices.nest.summed.empty()) throw Error("a contraction with a sum needs two operands");
  indices.epilogue = contraction.epilogue.placed([&](Addend addend, const Layout<Size>& layout) {
    const Conditional<Size> stretched = broadcast_addend(addend, layout, layouts[result].shape);
    measures_of(layout);
    indices.fits = indices.fits && stretched.when;
    return stretched.layout;
  });
  return indices;
}

Indices indices_of(const Contraction& contraction) {
  IndicesOf<Size> indices = indices_of(with_symbols(contraction));
  const auto change = &as_constant;
  const SizeMap<Size, decltype(change)> map(change);
  return {map(indices.nest), std::move(indices.names), map(indices.epilogue)};
}

}  // namespace stridewise::lowering
