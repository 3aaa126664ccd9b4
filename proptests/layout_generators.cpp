#include <ostream>

#include <stridewise/proptests/layout_generators.hpp>

namespace stridewise {

std::ostream& operator<<(std::ostream& out, const Layout<Int>& layout) { return out << to_string(layout); }
std::ostream& operator<<(std::ostream& out, const Layout<Size>& layout) { return out << to_string(layout); }
std::ostream& operator<<(std::ostream& out, const Shape<Int>& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, const Shape<Size>& shape) { return out << to_string(shape); }

namespace generators {
namespace {

/// The first choice is what a value shrinks to.
Size one_of(const std::vector<Size>& choices) { return choices[*between(0, std::ssize(choices) - 1)]; }
bool one_time_in(Int times) { return *between(0, times - 1) == times - 1; }

Size symbol(const char* name) { return Size::symbol(name); }

Layout<Size> draw_layout(std::size_t most_axes, const std::vector<Size>& sizes, const std::vector<Size>& odd_strides) {
  Layout<Size> layout{{}, {}, *between(0, 9)};
  const bool arbitrary = one_time_in(5);
  Size reach = 1;
  for (Int axes = *between(0, static_cast<Int>(most_axes)); axes > 0; --axes) {
    const Size size = one_of(sizes);
    if (one_time_in(8)) reach = one_of({reach * 2, reach + 1});
    const Size stride = arbitrary ? one_of(odd_strides) : reach * one_of({1, 1, 1, 1, 1, 1, 1, 1, 0, -1, -1, 2});
    layout.shape.insert(layout.shape.begin(), size);
    layout.strides.insert(layout.strides.begin(), stride);
    reach *= size;
  }
  return one_time_in(2) ? transpose(layout, *permutation(layout.rank())) : layout;
}

Shape<Size> factors_of(const Shape<Size>& shape) {
  Shape<Size> factors;
  for (const Size& size : shape) {
    const std::optional<Size> half = size == 0 ? std::nullopt : exact_quotient(size, 2);
    if (half && *half != 1) factors.push_back(2);
    factors.push_back(half && *half != 1 ? *half : size);
  }
  return factors;
}

Shape<Size> draw_regrouped(const Shape<Size>& shape) {
  Shape<Size> factors = factors_of(shape);
  if (one_time_in(3)) factors = transpose(dense(factors), *permutation(factors.size())).shape;
  Shape<Size> groups;
  for (const Size& factor : factors) {
    if (one_time_in(8)) groups.push_back(1);
    if (groups.empty() || one_time_in(2)) groups.push_back(1);
    groups.back() *= factor;
  }
  return groups;
}

Condition draw_condition(int depth);

Size draw_size(int depth) {
  if (depth == 0 || one_time_in(4))
    return one_of({symbol("A"), symbol("B"), symbol("C"), symbol("P"), 1, 2, 3, 4, -1, 8});
  const Size a = draw_size(depth - 1);
  const Size b = draw_size(depth - 1);
  switch (*between(0, 10)) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return floor_div(a, b);
    case 3: return floor_mod(a, b);
    case 4: return floor_div(a, *between(2, 4));
    case 5: return floor_mod(a, *between(2, 8));
    case 6: return one_of({min(a, b), max(a, b)});
    case 7: return select(draw_condition(0), a, b);
    default: return a * b;
  }
}

Condition draw_condition(int depth) {
  if (depth > 0 && !one_time_in(3)) {
    const Condition a = draw_condition(depth - 1);
    const Condition b = draw_condition(depth - 1);
    return one_time_in(2) ? a || b : a && b;
  }
  const Size a = draw_size(depth + 1);
  const Size b = one_time_in(3) ? Size(*between(0, 2)) : draw_size(1);
  return std::array{eq(a, b), eq(a, b), ge(a, b), lt(a, b), ne(a, b)}[*between(0, 4)];
}

}  // namespace

rc::Gen<Int> between(Int lowest, Int highest) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

rc::Gen<Axes> permutation(std::size_t rank) {
  return rc::gen::exec([rank] {
    Axes order;
    for (std::size_t axis = 0; axis < rank; ++axis)
      order.insert(order.end() - *between(0, static_cast<Int>(axis)), axis);
    return order;
  });
}

rc::Gen<Layout<Int>> layout(std::size_t most_axes) {
  return rc::gen::exec([most_axes] {
    std::vector<Size> strides;
    for (Int stride = 0; stride <= 14; ++stride) strides.insert(strides.end(), {stride, -stride});
    return *constant(draw_layout(most_axes, {1, 2, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 1, 2, 3, 4, 6, 0}, strides));
  });
}

rc::Gen<Layout<Size>> symbolic_layout(std::size_t most_axes) {
  return rc::gen::exec([most_axes] {
    const Size a = symbol("A");
    const Size b = symbol("B");
    const Size c = symbol("C");
    return draw_layout(most_axes, {a, b, c, a, b, c, a, b, c, 1, 2, 2, 3, a * 2, b + 1, c - 1, floor_div(a + 1, 2)},
                       {1, 2, 3, 4, 6, 0, -1, -3, a, b, a * b, c * 2, b + 1, symbol("P")});
  });
}

rc::Gen<Shape<Size>> regrouped(const Shape<Size>& shape) {
  return rc::gen::exec([shape] { return draw_regrouped(shape); });
}

rc::Gen<Shape<Int>> regrouped(const Shape<Int>& shape) {
  return rc::gen::exec([shape] { return evaluate(draw_regrouped(shape), {}); });
}

rc::Gen<Layout<Int>> positions_within(Int count) {
  return rc::gen::exec([count] {
    Layout<Int> layout;
    Int room = count - 1;
    for (Int axes = *between(1, 3); axes > 0; --axes) {
      const Int size = *between(1, 6);
      const Int most = room / std::max<Int>(size - 1, 1);
      const Int stride = *between(0, one_time_in(2) ? std::min<Int>(most, 4) : most);
      const bool falls = one_time_in(4);
      layout.append(size, falls ? -stride : stride);
      layout.offset += falls ? stride * (size - 1) : 0;
      room -= stride * (size - 1);
    }
    layout.offset += one_time_in(2) ? *between(0, room) : 0;
    return layout;
  });
}

rc::Gen<Size> size_expression(int depth) {
  return rc::gen::exec([depth] { return draw_size(depth); });
}

rc::Gen<Condition> condition(int depth) {
  return rc::gen::exec([depth] { return draw_condition(depth); });
}

}  // namespace generators
}  // namespace stridewise
