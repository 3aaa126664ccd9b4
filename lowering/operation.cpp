#include <algorithm>

#include <fmt/core.h>
#include <stridewise/lowering/check/checker.hpp>
#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/operation.hpp>

namespace stridewise::lowering {
namespace {

constexpr std::size_t max_spatial_axes = 3;

Int spatial_size(const Layout<Size>& layout, std::size_t axis) {
  if (const std::optional<Int> size = layout.shape[2 + axis].constant()) return *size;
  throw Undecided("a convolution's batch and channels may be symbolic, but not " + to_string(layout.shape[2 + axis]));
}

Int window_of(const Convolution::Axis& along, Int taps) {
  return checked_add(checked_mul(taps - 1, along.dilation), 1);
}

Int positions_of(const Convolution::Axis& along, Int image, Int taps) {
  const Int room = checked_sub(checked_add(image, checked_add(along.low, along.high)), window_of(along, taps));
  if (room < 0) throw Error("the window is larger than the padded image");
  return room / along.stride + 1;
}

/// Channels first.
Shape<Size> convolved_shape(const Convolution& convolution, std::span<const Layout<Size>> inputs) {
  const std::size_t rank = convolution.axes.size() + 2;
  if (convolution.axes.empty() || convolution.axes.size() > max_spatial_axes || inputs.size() != 2 ||
      inputs[0].rank() != rank || inputs[1].rank() != rank) {
    throw Error("a convolution takes images and weights of one rank, with 1 to 3 spatial axes");
  }
  const Layout<Size> data = convolution.channels_first(inputs[0]);
  const Layout<Size> weights = convolution.channels_first(inputs[1]);
  const Int groups = convolution.groups;
  const Size channels = weights.shape[1] * groups;
  const Size& filters = weights.shape[0];
  if (groups < 1 ||
      (eq(data.shape[1], convolution.backward ? filters : channels) && eq(floor_mod(filters, groups), 0)).is_false()) {
    throw Error(fmt::format("the channels of {} and {} do not fit with {} group{}", to_string(inputs[0].shape),
                            to_string(inputs[1].shape), groups, groups == 1 ? "" : "s"));
  }
  Shape<Size> shape{data.shape[0], convolution.backward ? channels : filters};
  for (std::size_t axis = 0; const Convolution::Axis& along : convolution.axes) {
    const Int size = spatial_size(data, axis);
    const Int taps = spatial_size(weights, axis++);
    if (std::min({along.stride, along.dilation, taps, size}) < 1 || std::min(along.low, along.high) < 0) {
      throw Error("strides, dilations and spatial sizes must be at least 1, and padding at least 0");
    }
    const Size least = Size(size - 1) * along.stride + window_of(along, taps) - along.low - along.high;
    shape.push_back(convolution.backward ? max(least, 1) : positions_of(along, size, taps));
  }
  return shape;
}

/// Several sizes of image give one size of output, so the output's layout says which is meant.
void check_gradient_shape(const Convolution& convolution, const Operation& operation) {
  Convolution forward = convolution;
  forward.backward = false;
  const Shape<Size> shape = convolved_shape(forward, std::array{operation.output, operation.inputs[1]});
  if (same_shape(shape, convolution.channels_first(operation.inputs[0]).shape).is_false()) {
    throw Error(fmt::format("the convolution of images {} does not have the shape {}",
                            to_string(operation.output.shape), to_string(operation.inputs[0].shape)));
  }
}

void check_epilogue_of(const Epilogue<Layout<Size>>& epilogue, const Shape<Size>& shape, DType inputs) {
  check_epilogue(epilogue.scale, epilogue.activation, inputs);
  for (const Addend addend : all_addends) {
    if (const auto& layout = epilogue.addends[addend]) broadcast_addend(addend, *layout, shape);
  }
}

}  // namespace

Layout<Size> Convolution::channels_first(const Layout<Size>& layout) const {
  Layout<Size> moved = layout;
  if (!channels_last || layout.rank() < 2) return moved;
  for (Shape<Size>* sizes : {&moved.shape, &moved.strides})
    std::rotate(sizes->begin() + 1, sizes->end() - 1, sizes->end());
  return moved;
}

Operation operation_of(const Contraction& contraction) {
  const auto [equation, layouts, dtype, result_dtype, alignment, epilogue] = with_symbols(contraction);
  return {Einsum{equation}, {layouts.begin(), layouts.begin() + (contraction.has(right) ? 2 : 1)},
          layouts[result],  dtype,
          result_dtype,     alignment,
          epilogue};
}

std::optional<Contraction> contraction_of(const Operation& operation) {
  const auto& [kind, inputs, output, dtype, result_dtype, alignment, epilogue, facts] = operation;
  const Einsum* einsum = std::get_if<Einsum>(&kind);
  const auto is_constant = [](const Layout<Size>& layout) { return constant(layout).has_value(); };
  if (einsum == nullptr || inputs.size() != 2 || !std::ranges::all_of(layouts_of(operation), is_constant)) {
    return std::nullopt;
  }
  return at_sizes({einsum->equation, {inputs[0], inputs[1], output}, dtype, result_dtype, alignment, epilogue}, {});
}

Operation at_sizes(Operation operation, const Bindings& sizes) {
  const auto fix = [&](Layout<Size>& layout) { layout = symbolic(evaluate(layout, sizes)); };
  const auto fix_addends = [&](Epilogue<Layout<Size>>& epilogue) {
    for (auto& addend : epilogue.addends) {
      if (addend) fix(*addend);
    }
  };
  std::ranges::for_each(operation.inputs, fix);
  fix(operation.output);
  fix_addends(operation.epilogue);
  if (BackToBack* pair = std::get_if<BackToBack>(&operation.kind)) fix_addends(pair->between);
  operation.facts = {};
  return operation;
}

Shape<Size> matmul_shape(const Shape<Size>& a, const Shape<Size>& b) {
  return Labelled(symbolic_matmul_equation(a, b), std::array{a, b}).shape;
}

Shape<Size> output_shape(const Operation& operation) {
  std::vector<Shape<Size>> shapes;
  shapes.reserve(operation.inputs.size());
  for (const Layout<Size>& input : operation.inputs) shapes.push_back(input.shape);
  if (shapes.empty() || shapes.size() > max_operands)
    throw Error(fmt::format("there must be 1 to {} operands", max_operands));
  if (const Einsum* einsum = std::get_if<Einsum>(&operation.kind)) return Labelled(einsum->equation, shapes).shape;
  if (const Convolution* convolution = std::get_if<Convolution>(&operation.kind)) {
    Shape<Size> shape = convolved_shape(*convolution, operation.inputs);
    if (convolution->channels_last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return shape;
  }
  if (shapes.size() != 3) throw Error("two matmuls back to back take three operands");
  return matmul_shape(matmul_shape(shapes[0], shapes[1]), shapes[2]);
}

void check_operation(const Operation& operation) {
  check_types(operation.dtype, operation.result_dtype, operation.alignment);
  for (const Layout<Size>& layout : layouts_of(operation)) measures_of(layout);
  const Shape<Size> shape = output_shape(operation);
  const Convolution* convolution = std::get_if<Convolution>(&operation.kind);
  if (convolution != nullptr && convolution->backward) {
    check_gradient_shape(*convolution, operation);
  } else if (same_shape(shape, operation.output.shape).is_false()) {
    throw Error(fmt::format("the operation gives the shape {}, but the result's layout has {}", to_string(shape),
                            to_string(operation.output.shape)));
  }
  if (const std::optional<Layout<Int>> fixed = constant(operation.output)) check_one_to_one(*fixed);
  check_epilogue_of(operation.epilogue, operation.output.shape, operation.dtype);
  if (const BackToBack* pair = std::get_if<BackToBack>(&operation.kind)) {
    check_epilogue_of(pair->between, matmul_shape(operation.inputs[0].shape, operation.inputs[1].shape),
                      operation.dtype);
  }
}

std::vector<BufferOf<Size>> buffers_of(const Operation& operation) {
  const Layout<Size> nothing{{0}, {1}};
  std::vector<BufferOf<Size>> buffers{{operation.result_dtype, operation.output}};
  for (const auto& addend : operation.epilogue.addends)
    buffers.push_back({operation.result_dtype, addend.value_or(nothing)});
  const BackToBack* pair = std::get_if<BackToBack>(&operation.kind);
  for (const Addend addend : all_addends) {
    buffers.push_back({intermediate_type(operation.dtype),
                       pair != nullptr ? pair->between.addends[addend].value_or(nothing) : nothing});
  }
  buffers.push_back({operation.dtype, {}});
  for (const Layout<Size>& input : operation.inputs) buffers.push_back({operation.dtype, input});
  return buffers;
}

std::vector<Layout<Size>> layouts_of(const Operation& operation) {
  std::vector<Layout<Size>> layouts;
  for (const BufferOf<Size>& buffer : buffers_of(operation)) layouts.push_back(buffer.layout);
  return layouts;
}

std::string slot_name(std::size_t slot, std::size_t inputs) {
  constexpr std::array names{"out", "bias", "residual", "inner_bias", "inner_residual", "one"};
  if (slot >= input_slots + inputs) return fmt::format("temporary{}", slot - input_slots - inputs);
  if (inputs <= 2 && (slot == output_slot || slot >= input_slots)) {
    return slot == output_slot ? "c" : slot == input_slots ? "a" : "b";
  }
  return slot < input_slots ? names.at(slot) : fmt::format("in{}", slot - input_slots);
}

}  // namespace stridewise::lowering
