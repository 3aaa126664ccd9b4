// Inverse, complement, divide and product, as in CuTe, but flat and with the last axis fastest.
//
// Addresses count from the layout's lowest one, so offsets and negative strides are allowed. The templates take the
// `order` of the axes by falling magnitude of stride, in which the places of axes of size 1 do not matter.
#pragma once

#include <stridewise/algebra/compose.hpp>
#include <stridewise/algebra/storage.hpp>

namespace stridewise {
namespace detail {

/// A layout with its axes turned to rise in address and sorted, and where each of those indices lies in the original.
template <SizeDomain S>
struct Rising {
  Layout<S> addresses;
  Layout<S> positions;

  constexpr Rising(const Layout<S>& layout, const Axes& order)
      : addresses(transpose(layout, order)), positions(transpose(dense(layout.shape), order)) {
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      const Truth<S> falls = lt(addresses.strides[axis], 0);
      S& step = positions.strides[axis];
      const S last = checked_mul(checked_sub(positions.shape[axis], S(Int{1})), step);
      positions.offset = checked_add(positions.offset, select(falls, last, S(Int{0})));
      step = select(falls, checked_sub(S(Int{0}), step), step);
      addresses.strides[axis] = magnitude(addresses.strides[axis]);
    }
  }
};

template <SizeDomain S>
constexpr void prepend(Layout<S>& layout, const S& size, const S& stride) {
  if (identical(size, Int{1})) return;
  layout.shape.insert(layout.shape.begin(), size);
  layout.strides.insert(layout.strides.begin(), stride);
}

}  // namespace detail

/// Maps the first addresses back to positions, as far as whole axes fill them without a gap. Law right-inverse.
template <SizeDomain S>
constexpr Conditional<S> right_inverse(const Layout<S>& layout, const Axes& order) {
  auto [addresses, positions] = detail::Rising<S>(layout, order);
  S filled = Int{1};
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    S& size = positions.shape[axis];
    size = select(eq(addresses.strides[axis], filled), size, S(Int{1}));
    filled = checked_mul(filled, size);
  }
  return {coalesce(positions), !is_empty(layout.shape)};
}

/// Maps addresses back to positions. It exists where the layout has each address of its span once. Law inverse.
template <SizeDomain S>
constexpr Conditional<S> inverse(const Layout<S>& layout, const Axes& order) {
  const detail::Rising<S> rising(layout, order);
  return {coalesce(rising.positions), is_dense(rising.addresses)};
}

/// Maps each address of the layout back to its position, and the gaps to anything. The condition is that the strides
/// nest: each is a multiple of the one before, and passes the whole of that axis. Law left-inverse.
template <SizeDomain S>
constexpr Conditional<S> left_inverse(const Layout<S>& layout, const Axes& order) {
  const auto [addresses, positions] = detail::Rising<S>(layout, order);
  Conditional<S> result{{{}, {}, positions.offset}, !is_empty(layout.shape)};
  S size = Int{1};  // These three describe the last axis passed whose size is not 1.
  S stride = Int{1};
  S step = Int{0};
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    const Truth<S> unit = eq(addresses.shape[axis], 1);
    const S& next = addresses.strides[axis];
    detail::prepend(result.layout, select(unit, S(Int{1}), floor_div(next, stride)), step);
    result.when = result.when && (unit || (eq(floor_mod(next, stride), 0) && ge(next, checked_mul(stride, size))));
    size = select(unit, size, addresses.shape[axis]);
    stride = select(unit, stride, next);
    step = select(unit, step, positions.strides[axis]);
  }
  detail::prepend(result.layout, size, step);
  if (!is_false(result.when)) result.layout = coalesce(result.layout);
  return result;
}

/// Where to put copies of the layout, in rising order, so that they fill the addresses from 0 to at least `capacity`
/// once each. Axes of stride 0 are ignored. Law complement.
template <SizeDomain S>
constexpr Conditional<S> complement(const Layout<S>& layout, const Axes& order,
                                    const std::type_identity_t<S>& capacity) {
  const Layout<S> sorted = transpose(layout, order);
  Conditional<S> result{{}, !is_empty(layout.shape) && ge(capacity, 1)};
  S filled = Int{1};
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    const S stride = magnitude(sorted.strides[axis]);
    const Truth<S> still = eq(sorted.shape[axis], 1) || eq(stride, 0);
    detail::prepend(result.layout, select(still, S(Int{1}), floor_div(stride, filled)), filled);
    result.when = result.when && (still || eq(floor_mod(stride, filled), 0));
    filled = select(still, filled, checked_mul(stride, sorted.shape[axis]));
  }
  detail::prepend(result.layout, checked_add(floor_div(checked_sub(capacity, S(Int{1})), filled), S(Int{1})), filled);
  if (!is_false(result.when)) result.layout = coalesce(result.layout);
  return result;
}

/// Tiles of `sizes`: the first half of the axes picks a tile and the second half runs within it. The condition is that
/// each size divides its axis. This is CuTe's `zipped_divide` by a shape. Law tile.
template <SizeDomain S>
constexpr Conditional<S> tile(const Layout<S>& from, const std::type_identity_t<Shape<S>>& sizes) {
  if (sizes.size() != from.rank()) throw Error("a tile needs one size for each axis");
  Conditional<S> result{from, true};
  for (std::size_t axis = 0; axis < from.rank(); ++axis) {
    result.layout.shape[axis] = floor_div(from.shape[axis], sizes[axis]);
    result.layout.strides[axis] = checked_mul(from.strides[axis], sizes[axis]);
    result.layout.append(sizes[axis], from.strides[axis]);
    result.when = result.when && ge(sizes[axis], 1) && eq(floor_mod(from.shape[axis], sizes[axis]), 0);
  }
  return result;
}

/// A composition that is still to be done, and the condition under which it is the right one to do.
template <SizeDomain S>
struct Tiling {
  Layout<S> outer;
  Layout<S> inner;
  Truth<S> when;
  std::size_t tile_rank;  ///< How many of the result's last axes run within a tile.
};

/// CuTe's `logical_divide`: `from` after the copies of `tiler` that fill its positions.
template <SizeDomain S, class Quotient = WrittenQuotient>
constexpr Tiling<S> division(const Layout<S>& from, const Layout<S>& tiler, const Axes& order,
                             const Quotient& quotient = {}) {
  const S count = element_count(from.shape);
  const Conditional<S> copies = complement(tiler, order, count);
  if (is_false(copies.when)) return {from, tiler, false, 0};
  const Layout<S> within = refine(tiler, from, quotient);
  const Layout<S> inner = joined(refine(copies.layout, from, quotient), within);
  return {from, inner, copies.when && in_bounds(inner, count), within.rank()};
}

/// CuTe's `logical_product`: where the copies of `block` start when `grid` orders them. Join `block` to the result.
template <SizeDomain S, class Quotient = WrittenQuotient>
constexpr Tiling<S> repetition(const Layout<S>& block, const Layout<S>& grid, const Axes& order,
                               const Quotient& quotient = {}) {
  const AddressSpan<S> span = address_span(grid);
  const S capacity = checked_mul(element_count(block.shape), checked_add(span.highest, S(Int{1})));
  const Conditional<S> copies = complement(block, order, capacity);
  if (is_false(copies.when)) return {block, grid, false, 0};
  return {copies.layout, refine(grid, copies.layout, quotient),
          copies.when && !is_empty(grid.shape) && ge(span.lowest, 0), block.rank()};
}

/// The leading axes pick a tile, and the last `tile_rank` run within it.
struct Tiled : Conditional<Int> {
  std::size_t tile_rank = 0;
};

constexpr Conditional<Int> right_inverse(const Layout<Int>& layout) {
  return right_inverse(layout, stride_order(layout));
}
constexpr Conditional<Int> left_inverse(const Layout<Int>& layout) {
  return left_inverse(layout, stride_order(layout));
}
constexpr Conditional<Int> inverse(const Layout<Int>& layout) { return inverse(layout, stride_order(layout)); }
constexpr Conditional<Int> complement(const Layout<Int>& layout, Int capacity) {
  return complement(layout, stride_order(layout), capacity);
}

/// Law divide.
constexpr Tiled divide(const Layout<Int>& from, const Layout<Int>& tiler, Int budget = default_work_budget) {
  const Tiling<Int> tiling = division(from, tiler, stride_order(tiler));
  if (!tiling.when) return {{{}, false}};
  return {compose(tiling.outer, tiling.inner, budget), tiling.tile_rank};
}

/// Law product.
constexpr Tiled product(const Layout<Int>& block, const Layout<Int>& grid, Int budget = default_work_budget) {
  const Tiling<Int> tiling = repetition(block, grid, stride_order(block));
  if (!tiling.when) return {{{}, false}};
  const Conditional<Int> starts = compose(tiling.outer, tiling.inner, budget);
  return {{joined(starts.layout, block), starts.when}, tiling.tile_rank};
}

}  // namespace stridewise
