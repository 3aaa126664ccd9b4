// A layout maps an index to an address: `offset + index[0]*strides[0] + index[1]*strides[1] + ...`.
//
// Sizes are at least 0. Strides and the offset count elements, and may be zero or negative. The last axis is the
// fastest in the order of positions. `Layout<Int>` is constant, never wraps and works in constant expressions;
// `Layout<Size>` is symbolic. Laws are named as in spec/layouts.md.
#pragma once

#include <string>

#include <stridewise/algebra/domain.hpp>
#include <stridewise/algebra/small_vector.hpp>
#include <stridewise/algebra/substitution.hpp>

namespace stridewise {

/// The limit of NumPy and PyTorch too.
inline constexpr std::size_t max_layout_rank = 64;

/// A size, a stride or an index for each axis.
template <class S>
using Shape = SmallVector<S>;
using Axes = SmallVector<std::size_t>;

template <class S>
struct Layout {
  Shape<S> shape;
  Shape<S> strides;
  S offset = S(Int{0});

  [[nodiscard]] constexpr std::size_t rank() const { return shape.size(); }

  constexpr void append(S size, S stride) {
    shape.push_back(std::move(size));
    strides.push_back(std::move(stride));
  }

  /// Compares the written forms. `same_addresses` compares the maps.
  friend bool operator==(const Layout&, const Layout&) = default;
};

/// A layout, and the exact condition under which it is the answer. Elsewhere there is no answer.
template <SizeDomain S>
struct Conditional {
  Layout<S> layout;
  Truth<S> when;

  /// Throws Error where there is no view, which in a constant expression stops the compiler.
  [[nodiscard]] constexpr Layout<S> value() const
    requires Decided<S>
  {
    if (!when) throw Error("no layout has these addresses: this view needs a copy");
    return layout;
  }
};

/// The lowest and the highest address of a layout that is not empty.
template <class S>
struct AddressSpan {
  S lowest;
  S highest;

  friend bool operator==(const AddressSpan&, const AddressSpan&) = default;
};

template <SizeDomain S>
constexpr Truth<S> is_empty(const Shape<S>& shape) {
  Truth<S> empty = false;
  for (const S& size : shape) empty = empty || eq(size, 0);
  return empty;
}

template <SizeDomain S>
constexpr S element_count(const Shape<S>& shape) {
  if constexpr (std::same_as<S, Int>) {
    if (is_empty(shape)) return 0;  // The other sizes may overflow together.
  }
  S count = Int{1};
  for (const S& size : shape) count = checked_mul(count, size);
  return count;
}

/// Throws Error unless there is a stride for each size and no size is a negative constant.
template <SizeDomain S>
constexpr void check_layout(const Layout<S>& layout) {
  if (layout.strides.size() != layout.rank()) throw Error("a layout needs as many strides as sizes");
  for (const S& size : layout.shape) {
    if (is_false(ge(size, 0))) throw Error("a size is negative");
  }
}

constexpr void check_axis(std::size_t axis, std::size_t rank) {
  if (axis >= rank) throw Error("there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank));
}

constexpr void check_permutation(const Axes& order, std::size_t rank) {
  if (order.size() != rank) throw Error("a permutation must name each of the " + std::to_string(rank) + " axes");
  SmallVector<bool> seen(rank, false);
  for (const std::size_t axis : order) {
    check_axis(axis, rank);
    if (std::exchange(seen[axis], true)) throw Error("a permutation names axis " + std::to_string(axis) + " twice");
  }
}

template <SizeDomain S>
constexpr S address(const Layout<S>& layout, const std::type_identity_t<Shape<S>>& index) {
  if (index.size() != layout.rank()) throw Error("an index needs one entry for each axis");
  S sum = layout.offset;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    sum = checked_add(sum, checked_mul(index[axis], layout.strides[axis]));
  }
  return sum;
}

/// The index at a row-major position.
template <SizeDomain S>
constexpr Shape<S> index_at(const Shape<S>& shape, std::type_identity_t<S> position) {
  Shape<S> index(shape.size(), S(Int{0}));
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    index[axis] = floor_mod(position, shape[axis]);
    position = floor_div(position, shape[axis]);
  }
  if (!shape.empty()) index[0] = position;
  return index;
}

/// Row-major without gaps: the address of an index is its position.
template <SizeDomain S = Int>
constexpr Layout<S> dense(const Shape<S>& shape) {
  Layout<S> layout{shape, Shape<S>(shape.size(), S(Int{1}))};
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    layout.strides[axis - 1] = checked_mul(layout.strides[axis], shape[axis]);
  }
  return layout;
}

/// Axis `k` of the result is axis `order[k]` of `from`. Law transpose.
template <SizeDomain S>
constexpr Layout<S> transpose(const Layout<S>& from, const Axes& order) {
  check_permutation(order, from.rank());
  Layout<S> result{{}, {}, from.offset};
  for (const std::size_t axis : order) result.append(from.shape[axis], from.strides[axis]);
  return result;
}

/// Without gaps, and stored with axis `order[0]` outermost: `dense({B, H, S, D}, {0, 2, 1, 3})` lies as [B, S, H, D].
template <SizeDomain S = Int>
constexpr Layout<S> dense(const Shape<S>& shape, const Axes& order) {
  const Layout<S> stored = dense(transpose(Layout<S>{shape, shape}, order).shape);
  Layout<S> layout{shape, shape};
  for (std::size_t place = 0; place < order.size(); ++place) layout.strides[order[place]] = stored.strides[place];
  return layout;
}

/// NumPy's `broadcast_to`: new leading axes, and axes of size 1, repeat with stride 0. Law broadcast.
template <SizeDomain S>
constexpr Conditional<S> broadcast(const Layout<S>& from, const std::type_identity_t<Shape<S>>& shape) {
  if (shape.size() < from.rank()) throw Error("a broadcast cannot lower the rank");
  Conditional<S> result{{shape, Shape<S>(shape.size(), S(Int{0})), from.offset}, true};
  const std::size_t added = shape.size() - from.rank();
  for (std::size_t axis = 0; axis < from.rank(); ++axis) {
    const Truth<S> kept = eq(from.shape[axis], shape[added + axis]);
    result.layout.strides[added + axis] = select(kept, from.strides[axis], S(Int{0}));
    result.when = result.when && (kept || eq(from.shape[axis], 1));
  }
  return result;
}

/// Law span: every address lies in it, and both ends are addresses.
template <SizeDomain S>
constexpr AddressSpan<S> address_span(const Layout<S>& layout) {
  AddressSpan<S> span{layout.offset, layout.offset};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const S last = checked_sub(layout.shape[axis], S(Int{1}));
    span.lowest = checked_add(span.lowest, checked_mul(last, lesser(layout.strides[axis], Int{0})));
    span.highest = checked_add(span.highest, checked_mul(last, greater(layout.strides[axis], Int{0})));
  }
  return span;
}

/// Whether every address lies in `0 .. capacity - 1`. Law in-bounds.
template <SizeDomain S>
constexpr Truth<S> in_bounds(const Layout<S>& layout, const std::type_identity_t<S>& capacity) {
  const Truth<S> empty = is_empty(layout.shape);
  if (is_false(!empty)) return true;
  const AddressSpan<S> span = address_span(layout);
  return empty || (ge(span.lowest, 0) && lt(span.highest, capacity));
}

Layout<Size> symbolic(const Layout<Int>& layout);
/// The layout as constants, if it has no symbol.
std::optional<Layout<Int>> constant(const Layout<Size>& layout);
Shape<Int> evaluate(const Shape<Size>& sizes, const Bindings& bindings);
Layout<Int> evaluate(const Layout<Size>& layout, const Bindings& bindings);
Layout<Size> substitute(const Layout<Size>& layout, const Substitution& substitution);

/// `[2, 3]`
std::string to_string(const Shape<Int>& sizes);
inline std::string to_string(const Shape<Size>& sizes) { return to_string(std::span<const Size>(sizes)); }
/// `[2, 3]:[3, 1]`, and ` + 5` after it for an offset.
std::string to_string(const Layout<Int>& layout);
std::string to_string(const Layout<Size>& layout);

}  // namespace stridewise
