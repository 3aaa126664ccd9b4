#include <map>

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

Layout<Int> sample_layout(const Draw& draw, const Shape<Int>& shape, bool may_overlap) {
  Axes order;
  for (std::size_t axis = shape.size(); axis-- > 0;) order.push_back(axis);
  if (rarely(draw, 2)) shuffle(draw, order);
  const bool awkward = rarely(draw, 2);
  Layout<Int> layout{shape, shape, awkward ? draw(4) : 16 * draw(2)};
  Int stride = awkward && rarely(draw, 6) ? 2 : 1;
  for (const std::size_t axis : order) {
    layout.strides[axis] = stride;
    if (may_overlap && rarely(draw, 10)) {
      layout.strides[axis] = awkward ? draw(3) : 0;
      continue;
    }
    if (awkward && rarely(draw, 6)) layout.strides[axis] = -stride;
    if (shape[axis] == 1 && awkward) layout.strides[axis] = draw(9) - 2;
    stride *= std::max<Int>(shape[axis], 1);
    if (rarely(draw, 5)) stride = awkward ? stride + 1 + draw(3) : round_up(stride + 1, 16);
  }
  return layout;
}

}  // namespace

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
