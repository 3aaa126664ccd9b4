// How a layout lies in memory: whether it is dense, in which order, and how wide a vector can load it.
#pragma once

#include <numeric>
#include <optional>

#include <stridewise/algebra/layout.hpp>

namespace stridewise {

/// The axes by falling magnitude of stride. Of equal strides the larger size is outermost.
constexpr Axes stride_order(const Layout<Int>& layout) {
  const auto key = [&](std::size_t axis) {
    const Int stride = layout.strides[axis];
    return std::pair(stride < 0 ? -Wide{stride} : stride, layout.shape[axis]);
  };
  Axes order;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    order.insert(std::ranges::upper_bound(order, key(axis), std::greater<>(), key), axis);
  }
  return order;
}

namespace detail {

/// Calls `visit(axis, within, extent)` from the innermost axis. `within` says that this axis and those inside it are
/// contiguous, and `extent` is the product of their sizes.
template <SizeDomain S>
constexpr void walk_contiguous(const Layout<S>& layout, const auto& visit) {
  Truth<S> within = true;
  S extent = Int{1};
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    within = within && (eq(layout.shape[axis], 1) || eq(layout.strides[axis], extent));
    extent = checked_mul(extent, layout.shape[axis]);
    visit(axis, within, extent);
  }
}

}  // namespace detail

/// How many of the first positions have consecutive addresses, in a layout that is not empty. Law contiguous-extent.
template <SizeDomain S>
constexpr S contiguous_extent(const Layout<S>& layout) {
  S longest = Int{1};
  detail::walk_contiguous(
      layout, [&](std::size_t, const Truth<S>& within, const S& extent) { longest = select(within, extent, longest); });
  return longest;
}

/// Whether the address at each position is the offset plus that position. Law dense.
template <SizeDomain S>
constexpr Truth<S> is_dense(const Layout<S>& layout) {
  Truth<S> whole = true;
  detail::walk_contiguous(layout, [&](std::size_t, const Truth<S>& within, const S&) { whole = within; });
  return whole || is_empty(layout.shape);
}

/// Whether it is dense once transposed to `order`.
template <SizeDomain S>
constexpr Truth<S> is_dense(const Layout<S>& layout, const Axes& order) {
  return is_dense(transpose(layout, order));
}

/// Without trying the orders: among the axes that move, the strides differ, and each is 1 or continues another axis.
/// Law dense-order.
template <SizeDomain S>
constexpr Truth<S> is_dense_in_some_order(const Layout<S>& layout) {
  Truth<S> chained = true;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const S& stride = layout.strides[axis];
    Truth<S> continues = eq(stride, 1);
    Truth<S> alone = ge(stride, 1);
    for (std::size_t other = 0; other < layout.rank(); ++other) {
      if (other == axis) continue;
      const Truth<S> moves = ne(layout.shape[other], 1);
      continues = continues || (moves && eq(stride, checked_mul(layout.strides[other], layout.shape[other])));
      if (other < axis) alone = alone && (!moves || ne(stride, layout.strides[other]));
    }
    chained = chained && (eq(layout.shape[axis], 1) || (continues && alone));
  }
  return chained || is_empty(layout.shape);
}

/// An order in which the layout is dense, outermost axis first. Law dense-order.
constexpr std::optional<Axes> dense_order(const Layout<Int>& layout) {
  const Axes order = stride_order(layout);
  return is_dense(layout, order) ? std::optional(order) : std::nullopt;
}

/// Whether vectors of `width` elements can load the layout in order: each lies at consecutive addresses and starts at
/// a multiple of `width`, which is at least 1. Law aligned.
template <SizeDomain S>
constexpr Truth<S> is_aligned(const Layout<S>& layout, const std::type_identity_t<S>& width) {
  const auto multiple = [&](const S& value) { return eq(floor_mod(value, width), 0); };
  Truth<S> aligned = multiple(layout.offset) && multiple(contiguous_extent(layout));
  detail::walk_contiguous(layout, [&](std::size_t axis, const Truth<S>& within, const S&) {
    aligned = aligned && (within || eq(layout.shape[axis], 1) || multiple(layout.strides[axis]));
  });
  return aligned || is_empty(layout.shape);
}

/// What a vector's width must divide. Every width divides 0.
struct Alignment {
  Int offset = 0;
  Int strides = 0;  ///< The greatest common divisor of the strides outside the contiguous extent.
  Int extent = 0;

  [[nodiscard]] constexpr Int widest() const { return std::gcd(std::gcd(offset, strides), extent); }
};

/// Law aligned: `is_aligned(layout, width)` holds exactly where `width` divides `alignment(layout).widest()`.
constexpr Alignment alignment(const Layout<Int>& layout) {
  if (is_empty(layout.shape)) return {};
  Alignment result{checked_abs(layout.offset), 0, contiguous_extent(layout)};
  detail::walk_contiguous(layout, [&](std::size_t axis, bool within, Int) {
    if (!within && layout.shape[axis] > 1) result.strides = std::gcd(result.strides, checked_abs(layout.strides[axis]));
  });
  return result;
}

}  // namespace stridewise
