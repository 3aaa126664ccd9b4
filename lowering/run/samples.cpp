#include <map>

#include <stridewise/lowering/labels.hpp>
#include <stridewise/lowering/run/samples.hpp>

namespace stridewise::lowering {
namespace {

template <class Sequence>
void shuffle(const Draw& draw, Sequence& items) {
  for (std::size_t place = 0; place + 1 < items.size(); ++place) {
    std::swap(items[place], items[place + static_cast<std::size_t>(draw(static_cast<Int>(items.size() - place)))]);
  }
}

/// True once in `count` times, and false for the smallest draw.
bool rarely(const Draw& draw, Int count) { return draw(count) == count - 1; }

template <class S>
Layout<S> sample_layout(const Draw& draw, const Shape<S>& shape, bool may_overlap) {
  Axes order;
  for (std::size_t axis = shape.size(); axis-- > 0;) order.push_back(axis);
  if (rarely(draw, 2)) shuffle(draw, order);
  const bool awkward = rarely(draw, 2);
  Layout<S> layout{shape, shape, awkward ? draw(4) : 16 * draw(2)};
  S stride = awkward && rarely(draw, 6) ? 2 : 1;
  for (const std::size_t axis : order) {
    layout.strides[axis] = stride;
    if (may_overlap && rarely(draw, 10)) {
      layout.strides[axis] = awkward ? draw(3) : 0;
      continue;
    }
    if (awkward && rarely(draw, 6)) layout.strides[axis] = -stride;
    if (shape[axis] == 1 && awkward) layout.strides[axis] = draw(9) - 2;
    stride *= shape[axis] == 0 ? 1 : shape[axis];
    if (rarely(draw, 5)) stride = awkward ? stride + 1 + draw(3) : ceil_div(stride + 1, S(16)) * 16;
  }
  return layout;
}

class OperationSampler {
 public:
  OperationSampler(const Draw& draw, DType inputs, DType results, bool with_symbols)
      : operation{.dtype = inputs, .result_dtype = results}, draw_(draw), with_symbols_(with_symbols) {
    const Int kind = draw(6);
    const Shape<Size> shape = kind < 3   ? einsum(kind == 2 ? 1 + draw(5) : 2)
                              : kind < 5 ? convolution(kind == 4)
                                         : back_to_back();
    operation.output = layout(shape, false);
    operation.epilogue = epilogue(operation.output);
  }

  Operation operation;

 private:
  Size extent() {
    constexpr std::array<Int, 8> sizes{2, 1, 3, 4, 5, 4, 8, 16};
    if (with_symbols_ && draw_(3) > 0) return Size::symbol(std::string(1, static_cast<char>('A' + draw_(5))));
    return rarely(draw_, 60) ? 0 : sizes.at(static_cast<std::size_t>(draw_(std::ssize(sizes))));
  }

  Layout<Size> layout(const Shape<Size>& shape, bool may_overlap = true) {
    return rarely(draw_, 2) ? sample_layout(draw_, shape, may_overlap) : dense(shape);
  }

  Epilogue<Layout<Size>> epilogue(const Layout<Size>& output) {
    if (!rarely(draw_, 2)) return {};
    const bool real = is_float(operation.dtype);
    Epilogue<Layout<Size>> drawn{.activation = static_cast<Activation>(draw_(real ? 4 : 2))};
    if (rarely(draw_, 2)) drawn.scale = real ? 0.25 : -3;
    for (std::optional<Layout<Size>>& addend : drawn.addends) {
      if (!rarely(draw_, 2)) continue;
      const bool usual = draw_(3) > 0 && output.rank() > 0;
      Shape<Size> shape(output.shape.begin() + draw_(std::ssize(output.shape) + 1), output.shape.end());
      for (Size& size : shape) size = rarely(draw_, 3) ? 1 : size;
      addend = !usual ? layout(shape) : &addend == &drawn.addends[bias] ? dense<Size>({output.shape.back()}) : output;
    }
    return drawn;
  }

  Shape<Size> einsum(Int operands) {
    const std::string letters = std::string("ijklm").substr(0, static_cast<std::size_t>(2 + draw_(3)));
    std::map<char, Size> extents;
    for (const char letter : letters) extents[letter] = extent();
    const bool ellipsis = rarely(draw_, 4);
    const Size batch = extent();
    std::string equation;
    for (Int operand = 0; operand < operands; ++operand) {
      Shape<Size> shape;
      equation += operand == 0 ? "" : ",";
      equation += ellipsis ? "..." : "";
      if (ellipsis && draw_(3) > 0) shape.push_back(rarely(draw_, 4) ? 1 : batch);
      std::string term = letters;
      shuffle(draw_, term);
      term.resize(std::min(term.size(), static_cast<std::size_t>(rarely(draw_, 4) ? draw_(4) : 2)));
      if (!term.empty() && rarely(draw_, 10)) term += term[0];
      for (const char letter : term) shape.push_back(extents.at(letter));
      equation += term;
      operation.inputs.push_back(layout(shape));
    }
    if (rarely(draw_, 2)) {
      std::string kept = letters;
      shuffle(draw_, kept);
      std::erase_if(kept, [&](char letter) { return equation.find(letter) == std::string::npos || rarely(draw_, 3); });
      equation += (ellipsis ? "->..." : "->") + kept;
    }
    operation.kind = Einsum{equation};
    return output_shape(operation);
  }

  Shape<Size> convolution(bool backward) {
    Convolution drawn{.groups = rarely(draw_, 3) ? 2 + draw_(2) : 1, .channels_last = rarely(draw_, 2)};
    const Size channels = extent();
    Shape<Size> images{rarely(draw_, 2) ? extent() : 1, channels * drawn.groups};
    Shape<Size> weights{extent() * drawn.groups, channels};
    for (Int axes = with_symbols_ ? 1 : 1 + draw_(2); axes > 0; --axes) {
      const Convolution::Axis& axis =
          drawn.axes.emplace_back(Convolution::Axis{1 + draw_(3), 1 + draw_(2) * draw_(3), draw_(3), draw_(3)});
      const Int taps = 1 + draw_(4);
      weights.push_back(taps);
      images.push_back(std::max<Int>(1, (taps - 1) * axis.dilation + 1 - axis.low - axis.high) + draw_(6));
    }
    for (Shape<Size>* shape : {&images, &weights}) {
      if (drawn.channels_last) std::rotate(shape->begin() + 1, shape->begin() + 2, shape->end());
      operation.inputs.push_back(layout(*shape));
    }
    operation.kind = drawn;
    Shape<Size> filtered = output_shape(operation);
    if (!backward) return filtered;
    operation.inputs[0] = layout(filtered);
    std::get<Convolution>(operation.kind).backward = true;
    return images;
  }

  Shape<Size> back_to_back() {
    const Size batch = extent();
    Shape<Size> sides{extent(), extent(), extent(), extent()};
    // Now and then more than one tile.
    if (rarely(draw_, 4)) sides[rarely(draw_, 2) ? 0 : 2] = 515;
    for (std::size_t operand = 0; operand < 3; ++operand) {
      Shape<Size> shape{sides[operand], sides[operand + 1]};
      if (rarely(draw_, 3)) shape.insert(shape.begin(), rarely(draw_, 4) ? 1 : batch);
      operation.inputs.push_back(layout(shape));
    }
    operation.kind = BackToBack{epilogue(dense(matmul_shape(operation.inputs[0].shape, operation.inputs[1].shape)))};
    return output_shape(operation);
  }

  const Draw& draw_;
  bool with_symbols_;
};

}  // namespace

Layout<Int> sample_view(const Draw& draw, const Shape<Int>& shape, bool may_overlap) {
  return sample_layout(draw, shape, may_overlap);
}

Operation sample_operation(const Draw& draw, DType inputs, DType results, bool with_symbols) {
  return OperationSampler(draw, inputs, results, with_symbols).operation;
}

Contraction sample_contraction(const Draw& draw, Int most_products) {
  // Which operands have the index. `aac` is a diagonal.
  constexpr std::array<std::string_view, 12> roles{"ac", "bc",  "ab", "abc", "ac", "bc",
                                                   "ab", "abc", "ac", "bc",  "a",  "aac"};
  constexpr std::array<Int, 20> sizes{2, 1, 3, 4, 5, 8, 16, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64, 65, 128, 200};
  const bool aligned = rarely(draw, 3);
  PerOperand<std::string> terms;
  std::map<char, Int> extents;
  const Int indices = 1 + draw(6);
  const bool matrices = indices >= 3 && !rarely(draw, 4);
  for (Int number = 0, room = most_products; number < indices; ++number) {
    const auto letter = static_cast<char>('i' + number);
    const Int role = matrices && number < 3 ? number : draw(std::ssize(roles));
    for (const char operand : roles.at(static_cast<std::size_t>(role)))
      terms.at(static_cast<std::size_t>(operand - 'a')) += letter;
    Int extent = sizes.at(static_cast<std::size_t>(draw(std::ssize(sizes))));
    if (aligned) extent = round_up(extent, 16);
    const bool diagonal = role + 1 == std::ssize(roles);
    if ((diagonal ? extent * extent : extent) > room) extent = 1 + draw(std::min<Int>(room, diagonal ? 3 : 6));
    room = std::max<Int>(1, room / (diagonal ? extent * extent : extent));
    extents[letter] = rarely(draw, 80) ? 0 : extent;
  }
  if (rarely(draw, 2)) std::swap(terms[left], terms[right]);
  Contraction contraction;
  for (const Operand operand : all_operands) {
    shuffle(draw, terms[operand]);
    Shape<Int> shape;
    for (const char letter : terms[operand]) {
      const bool stretches = operand == right && terms[left].find(letter) != std::string::npos && rarely(draw, 16);
      shape.push_back(stretches ? 1 : extents.at(letter));
    }
    contraction.layouts[operand] = sample_layout(draw, shape, operand != result);
  }
  contraction.equation = terms[left] + "," + terms[right] + "->" + terms[result];
  return contraction;
}

}  // namespace stridewise::lowering
