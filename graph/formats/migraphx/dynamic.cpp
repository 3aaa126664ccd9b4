#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <stridewise/graph/formats/migraphx/dynamic.hpp>
#include <stridewise/graph/formats/migraphx/layouts.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::migraphx {
namespace {

bool is_symbol_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

/// A size that has no name is called after its parameter and its axis.
Sizes parameter_shape(const Site& site, const TensorType& printed) {
  Sizes shape;
  for (const auto& [least, greatest, expression] : printed.ranges) {
    if (least == greatest) {
      shape.emplace_back(least);
      continue;
    }
    if (!std::ranges::all_of(expression, is_symbol_letter))
      throw Undecided("a parameter whose size is an expression is not modelled");
    std::string name = expression.empty() ? fmt::format("{}_{}", site.instruction.content, shape.size()) : expression;
    std::ranges::replace_if(name, std::not_fn(is_symbol_letter), '_');
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) name.insert(name.begin(), '_');
    if (expression.empty() && site.graph.sizes.contains(name))
      throw Undecided(fmt::format("two dynamic sizes would both be called {}", name));
    const Size& size = shape.emplace_back(Size::symbol(name));
    if (least > 1) site.graph.assumptions.push_back(ge(size, least));
    if (greatest < std::numeric_limits<Int>::max()) site.graph.assumptions.push_back(le(size, greatest));
  }
  return shape;
}

/// Requires that the operands agree on the first `count` axes but for `free`, and gives them one way of writing that.
void unify(Site& site, std::size_t count, const Axes& free = {}) {
  Sizes common = site.graph[site.operands[0]].shape;
  for (const NodeId id : site.operands) {
    const Sizes& own = site.graph[id].shape;
    if (own.size() != common.size()) throw Error("its operands differ in rank");
    for (std::size_t axis = 0; axis < count; ++axis) {
      if (own[axis].constant() && !common[axis].constant()) common[axis] = own[axis];
    }
  }
  for (NodeId& id : site.operands) {
    Sizes shape = site.graph[id].shape;
    for (std::size_t axis = 0; axis < count; ++axis) {
      if (std::ranges::count(free, axis) > 0) continue;
      site.graph.require(eq(shape[axis], common[axis]), "the sizes of its operands differ", {site.instruction.line});
      shape[axis] = common[axis];
    }
    id = site.reshaped(id, shape);
  }
}

Sizes broadcast_shape(const Site& site) {
  const Arguments none(1);
  Call call(site.graph, *find_op("copy"), none, {site.instruction.line});
  Sizes shape;
  for (const NodeId id : site.operands) shape = call.broadcast(shape, site.graph[id].shape);
  return shape;
}

Sizes reshaped_shape(const Site& site, const Sizes& from) {
  Sizes shape;
  for (const Int size : site.instruction.integers("dims"))
    shape.push_back(size == 0 && shape.size() < from.size() ? from[shape.size()] : size);
  return site.graph[site.add("reshape", {site.operands[0], shape})].shape;
}

/// Each size is a constant, a symbol that some parameter has, or else `otherwise`.
Sizes printed_shape(const Site& site, const TensorType& printed, std::span<const Size> otherwise = {}) {
  Sizes shape;
  for (const auto& [least, greatest, expression] : printed.ranges) {
    if (least != greatest && !site.graph.sizes.contains(expression) && shape.size() >= otherwise.size())
      throw Undecided(fmt::format("{} with such dynamic sizes is not modelled", site.instruction.op));
    shape.push_back(least == greatest                       ? Size(least)
                    : site.graph.sizes.contains(expression) ? Size::symbol(expression)
                                                            : otherwise[shape.size()]);
  }
  return shape;
}

Sizes shape_of_result(Site& site, const TensorType& printed) {
  const Instruction& instruction = site.instruction;
  const std::string& op = instruction.op;
  if (op == "@param") return parameter_shape(site, printed);
  if (site.operands.empty()) throw Error("a literal has dynamic sizes");
  const auto first = [&] { return site.graph[site.operands[0]].shape; };
  const std::size_t rank = first().size();
  const auto axes = [&](std::size_t of_rank) {
    const Axes listed = axes_in(instruction.integers("axes"), of_rank);
    return std::vector<std::size_t>(listed.begin(), listed.end());
  };
  const auto is_one_of = [&](std::initializer_list<std::string_view> ops) { return std::ranges::count(ops, op) > 0; };
  if (is_elementwise(instruction)) {
    unify(site, rank);
    return first();
  }
  if (op == "dot" && rank >= 2) unify(site, rank - 2);
  if (op == "concat") unify(site, rank, axes_in({instruction.integer("axis")}, rank));
  if (op == "fused_reduce") {
    unify(site, rank, axes_in(instruction.integers("axes"), rank));
    const auto varies = [&](NodeId id) { return !product(pick(site.graph[id].shape, axes(rank))).constant(); };
    const auto widest = std::ranges::find_if(site.operands, varies);
    return printed_shape(site, printed, widest == site.operands.end() ? first() : site.graph[*widest].shape);
  }
  if (op == "multibroadcast" && site.operands.size() > 1) return broadcast_shape(site);
  if (op == "broadcast" && site.operands.size() > 1) return site.graph[site.operands[1]].shape;
  if (is_one_of({"reshape", "reshape_lazy"})) return reshaped_shape(site, first());
  if (op == "flatten") {
    const Int axis = instruction.integer("axis");
    const std::size_t middle = axis == static_cast<Int>(rank) ? rank : axes_in({axis}, rank)[0];
    const Sizes from = first();
    return {product(std::span(from).first(middle)), product(std::span(from).subspan(middle))};
  }
  if (op == "squeeze") {
    Sizes shape = drop(first(), axes(rank));
    if (axes(rank).empty()) std::erase(shape, Size(1));
    for (const Size& extent : pick(first(), axes(rank)))
      site.graph.require(eq(extent, 1), "a squeezed axis is not of size 1", {instruction.line});
    return shape;
  }
  if (op == "unsqueeze" && (!instruction.attributes.contains("steps") || instruction.integers("steps").empty())) {
    const std::size_t added = instruction.integers("axes").size();
    return interleave(first(), axes(rank + added), Sizes(added, 1));
  }
  if (op == "gather" && site.operands.size() == 2 &&
      printed.ranges.size() + 1 == rank + site.graph[site.operands[1]].shape.size()) {
    Sizes shape = first();
    const Sizes& indices = site.graph[site.operands[1]].shape;
    const auto axis = static_cast<std::ptrdiff_t>(axes_in({instruction.integer("axis")}, rank)[0]);
    shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
    return shape;
  }
  if (is_one_of({"convolution", "quant_convolution", "pooling"}))
    return printed_shape(site, printed, Sizes{first().at(0)});
  // Our own ops give the shapes of the rest of these.
  if (op.starts_with("reduce_") ||
      is_one_of({"identity", "contiguous", "layout", "softmax", "logsoftmax", "lrn", "transpose", "reverse", "slice",
                 "step", "concat", "dot", "get_tuple_elem"}))
    return first();
  return printed_shape(site, printed);
}

}  // namespace

bool needs_inferred_shape(const Site& site, const TensorType& printed) {
  return printed.is_dynamic() || (site.operands.size() > 1 && site.instruction.op.ends_with("broadcast"));
}

void infer_shape(Site& site, const TensorType& printed) { site.shape = shape_of_result(site, printed); }

bool lies_within(const Sizes& shape, std::span<const SizeRange> ranges) {
  return std::ranges::equal(shape, ranges, [](const Size& size, const SizeRange& range) {
    return !size.constant() || (size.constant_term() >= range.least && size.constant_term() <= range.greatest);
  });
}

std::string ranges_text(const std::vector<SizeRange>& ranges) {
  std::vector<std::string> items;
  items.reserve(ranges.size());
  for (const SizeRange& range : ranges)
    items.push_back(range.least == range.greatest ? std::to_string(range.least)
                                                  : fmt::format("{}..{}", range.least, range.greatest));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace stridewise::migraphx
