#include <algorithm>

#include <fmt/core.h>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/graph/formats/migraphx/layouts.hpp>
#include <stridewise/graph/formats/migraphx/ops.hpp>

namespace stridewise::migraphx {
namespace {

using View = Layout<Int>;

/// The stride of an axis of size 1 means nothing, and MIGraphX's versions differ on it.
bool same_strides(const View& a, View b) {
  b.offset = a.offset;
  return a.shape == b.shape && same_addresses(a, b);
}

bool is_row_major(const View& layout) { return same_strides(layout, dense(layout.shape)); }

/// Row-major in some order of the axes.
bool is_packed(const View& layout) {
  Axes order;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) order.push_back(axis);
  std::ranges::sort(order, std::greater(), [&](std::size_t axis) { return layout.strides[axis]; });
  return is_row_major(transpose(layout, order));
}

Axes permutation_of(const Instruction& instruction, std::size_t rank) {
  const Shape<Int> listed = instruction.integers("permutation");
  Shape<Int> sorted = listed;
  std::ranges::sort(sorted);
  Int next = 0;
  if (listed.size() != rank || !std::ranges::all_of(sorted, [&](Int axis) { return axis == next++; }))
    throw Error(fmt::format("{} is no permutation of {} axes", to_string(listed), rank));
  return axes_in(listed, rank);
}

/// In `dims`, 0 keeps the size of that axis and -1 takes what is left.
Shape<Int> reshaped_sizes(const Instruction& instruction, const View& from) {
  Shape<Int> sizes = instruction.integers("dims");
  for (std::size_t axis = 0; axis < std::min(sizes.size(), from.rank()); ++axis) {
    if (sizes[axis] == 0) sizes[axis] = from.shape[axis];
  }
  sizes = infer_size(sizes, element_count(from.shape));
  if (element_count(sizes) != element_count(from.shape))
    throw Error(fmt::format("{} cannot become {}", to_string(from.shape), to_string(instruction.integers("dims"))));
  return sizes;
}

Shape<Int> flattened_sizes(const Instruction& instruction, const View& from) {
  const Int axis = instruction.integer("axis");
  const std::size_t middle = axis == std::ssize(from.shape) ? from.rank() : axes_in({axis}, from.rank())[0];
  return {element_count(axes_of(from, 0, middle).shape), element_count(axes_of(from, middle, from.rank()).shape)};
}

View lazily_reshaped(const Instruction& instruction, const View& from) {
  const Shape<Int> sizes = reshaped_sizes(instruction, from);
  const Conditional<Int> view = reshape(from, sizes);
  if (!view.when)
    throw Error(fmt::format("{} has no view of shape {}: it needs a copy", to_string(from), to_string(sizes)));
  return view.layout;
}

View squeezed(const Instruction& instruction, const View& from) {
  const Axes axes = axes_in(instruction.integers("axes"), from.rank());
  Shape<Int> sizes;
  for (std::size_t axis = 0; axis < from.rank(); ++axis) {
    const bool named = std::ranges::count(axes, axis) > 0;
    if (named && from.shape[axis] != 1) throw Error(fmt::format("axis {} is not of size 1", axis));
    if (axes.empty() ? from.shape[axis] != 1 : !named) sizes.push_back(from.shape[axis]);
  }
  if (sizes.empty()) sizes.push_back(1);  // MIGraphX's scalars have one axis.
  return reshape(from, sizes).value();
}

/// A new axis with a step takes that factor from the next old one.
View unsqueezed(const Instruction& instruction, const View& from) {
  if (from.shape == Shape<Int>{1} && from.strides[0] == 0) return from;
  const Shape<Int> listed = instruction.integers("axes");
  const Axes axes = axes_in(listed, from.rank() + listed.size());
  const Shape<Int> steps = instruction.attributes.contains("steps") ? instruction.integers("steps") : Shape<Int>();
  Shape<Int> sizes;
  Int taken = 1;
  for (std::size_t old = 0; sizes.size() < from.rank() + axes.size();) {
    const auto added = static_cast<std::size_t>(std::ranges::find(axes, sizes.size()) - axes.begin());
    if (added == axes.size()) {
      sizes.push_back(floor_div(from.shape[old++], std::exchange(taken, 1)));
    } else {
      sizes.push_back(added < steps.size() ? steps[added] : 1);
      taken = checked_mul(taken, sizes.back());
    }
  }
  if (std::ranges::any_of(steps, [](Int step) { return step < 1; }) ||
      element_count(sizes) != element_count(from.shape))
    throw Error(fmt::format("the steps {} do not divide {}", to_string(steps), to_string(from.shape)));
  return reshape(from, sizes).value();
}

View spread(const View& from, const Shape<Int>& sizes) {
  check_layout(View{sizes, sizes});
  const Conditional<Int> view = broadcast(from, sizes);
  if (!view.when) throw Error(fmt::format("{} does not broadcast to {}", to_string(from.shape), to_string(sizes)));
  return view.layout;
}

/// With several operands they follow from those, which the translation checks.
Shape<Int> broadcast_sizes(const Instruction& instruction) {
  return instruction.operands.size() > 1 ? instruction.results[0].layout.shape : instruction.integers("out_lens");
}

/// The operand's axes become those from `axis` on.
View spread_from_axis(const Instruction& instruction, View from) {
  const Shape<Int> sizes = broadcast_sizes(instruction);
  const std::size_t first = axes_in({instruction.integer("axis")}, sizes.size())[0];
  if (first + from.rank() > sizes.size())
    throw Error(fmt::format("{} does not fit {} from axis {}", to_string(from.shape), to_string(sizes), first));
  while (first + from.rank() < sizes.size()) from.append(1, 0);
  return spread(from, sizes);
}

View narrowed(const Instruction& instruction, const View& from) {
  View view{{}, {}, from.offset};
  for (const AxisRange& range : kept_ranges(instruction, from.shape)) {
    const Int stride = from.strides[view.rank()];
    view.offset = checked_add(view.offset, checked_mul(range.first, stride));
    view.append(range.count, checked_mul(range.step, stride));
  }
  return view;
}

/// The layout of the result, for an op that leaves no choice.
std::optional<View> required_layout(const Instruction& instruction, const View& from) {
  const std::string& op = instruction.op;
  if (op == "identity") return from;
  if (op == "transpose") return transpose(from, permutation_of(instruction, from.rank()));
  if (op == "reshape_lazy") return lazily_reshaped(instruction, from);
  if (op == "squeeze") return squeezed(instruction, from);
  if (op == "unsqueeze") return unsqueezed(instruction, from);
  if (op == "multibroadcast") return spread(from, broadcast_sizes(instruction));
  if (op == "scalar") return spread(reshape(from, {1}).value(), instruction.integers("scalar_bcst_dims"));
  if (op == "broadcast") return spread_from_axis(instruction, from);
  if (op == "slice" || op == "step") return narrowed(instruction, from);
  if (op == "contiguous") return dense(from.shape);
  if (op == "layout") return dense(from.shape, permutation_of(instruction, from.rank()));
  if (op == "dot") return dense(instruction.results[0].layout.shape);
  if (op != "reshape" && op != "flatten") return std::nullopt;

  // These may copy.
  const Shape<Int> sizes = op == "reshape" ? reshaped_sizes(instruction, from) : flattened_sizes(instruction, from);
  const View& printed = instruction.results[0].layout;
  const Conditional<Int> view = reshape(from, sizes);
  if (view.when && same_strides(view.layout, printed)) return view.layout;
  if (!is_row_major(from) && printed.shape == sizes && is_packed(printed)) return printed;
  return dense(sizes);
}

/// A computed result is packed, in an order of axes that it takes from its operands, or lies as one of them does.
void check_computed(const Instruction& instruction, const View& printed, const std::vector<View>& operands) {
  const auto lies_alike = [&](const View& operand) { return same_strides(operand, printed); };
  if (is_row_major(printed) || std::ranges::any_of(operands, lies_alike)) return;
  const bool keeps_order = is_elementwise(instruction) || instruction.op == "softmax" || !instruction.modules.empty();
  const bool all_row_major = std::ranges::all_of(
      operands, [&](const View& operand) { return operand.shape == printed.shape && is_row_major(operand); });
  const bool is_constant =
      instruction.op == "pointwise" && std::ranges::count(printed.strides, 0) == std::ssize(printed.shape);
  if (is_constant || (is_packed(printed) && !(keeps_order && all_row_major))) return;
  throw Error(fmt::format(
      "it is printed with strides {}, but a new tensor of shape {} has {}, or those in its operands' order of axes",
      to_string(printed.strides), to_string(printed.shape), to_string(dense(printed.shape).strides)));
}

void check_equal(const View& printed, const View& required) {
  if (printed.shape != required.shape) {
    throw Error(fmt::format("it is printed with shape {}, but its operand gives {}", to_string(printed.shape),
                            to_string(required.shape)));
  }
  if (!same_strides(printed, required)) {
    throw Error(fmt::format("it is printed with strides {}, but its operand gives {}", to_string(printed.strides),
                            to_string(required.strides)));
  }
}

}  // namespace

Axes axes_in(const Shape<Int>& listed, std::size_t rank) {
  const auto count = static_cast<Int>(rank);
  Axes axes;
  for (const Int written : listed) {
    if (written < -count || written >= count) throw Error(fmt::format("there is no axis {} at rank {}", written, rank));
    const auto axis = static_cast<std::size_t>(floor_mod(written, count));
    if (std::ranges::count(axes, axis) > 0) throw Error(fmt::format("axis {} is named twice", axis));
    axes.push_back(axis);
  }
  return axes;
}

std::vector<AxisRange> kept_ranges(const Instruction& instruction, const Shape<Int>& shape) {
  std::vector<AxisRange> ranges;
  for (const Int size : shape) ranges.push_back({0, 1, size});
  const Axes axes = axes_in(instruction.integers("axes"), shape.size());
  for (std::size_t item = 0; item < axes.size(); ++item) {
    const Int size = shape[axes[item]];
    const auto entry = [&](const std::string& attribute) {
      const Shape<Int> values = instruction.integers(attribute);
      if (values.size() != axes.size()) throw Error(fmt::format("'{}' needs one entry for each axis", attribute));
      return values[item];
    };
    const auto bound = [&](Int at) { return std::clamp(at < 0 ? at + size : at, Int{0}, size); };
    AxisRange& range = ranges[axes[item]];
    if (instruction.op == "slice") {
      range = {bound(entry("starts")), 1, bound(entry("ends")) - bound(entry("starts"))};
    } else {
      range = {0, entry("steps"), -floor_div(-size, entry("steps"))};
    }
    if (range.count < 0 || range.step < 1) throw Error(fmt::format("it runs backwards on axis {}", axes[item]));
  }
  return ranges;
}

void check_layouts(Instruction& instruction, const Module& module) {
  if (!instruction.is_static() || instruction.operands.empty() || !is_known(instruction)) return;
  View& printed = instruction.results[0].layout;
  std::vector<View> operands;
  for (const std::size_t position : instruction.operands) {
    const Instruction& operand = module.instructions[position];
    if (!operand.is_static()) return;
    const Int item = instruction.op == "get_tuple_elem" ? instruction.integer("index") : 0;
    if (item < 0 || item >= std::ssize(operand.results))
      throw Error(fmt::format("{} has no item {}", operand.name, item));
    operands.push_back(operand.results[item].layout);
  }
  const std::optional<View> required =
      instruction.op == "get_tuple_elem" ? operands[0] : required_layout(instruction, operands[0]);
  if (required) {
    check_equal(printed, *required);
    printed.offset = required->offset;
  } else {
    for (const TensorType& result : instruction.results) check_computed(instruction, result.layout, operands);
  }
}

void check_parameters(const Dump& before, const Dump& after) {
  const auto is_parameter = [](const Instruction& it) {
    return it.op == "@param" && it.results.size() == 1 && it.is_static();
  };
  std::map<std::string, const Instruction*> earlier;
  for (const Instruction& parameter : before.main.instructions) {
    if (is_parameter(parameter)) earlier[parameter.content] = &parameter;
  }
  for (const Instruction& parameter : after.main.instructions) {
    if (!is_parameter(parameter) || !earlier.contains(parameter.content)) continue;
    const Instruction& twin = *earlier[parameter.content];
    if (same_strides(twin.results[0].layout, parameter.results[0].layout)) continue;
    throw PlacedError({parameter.line},
                      fmt::format("{} = @param: it is printed as {}, but as {} at line {}", parameter.name,
                                  to_string(parameter.results[0].layout), to_string(twin.results[0].layout), twin.line))
        .in(after.file);
  }
}

}  // namespace stridewise::migraphx
