// The views that pick indices: NumPy's slices, flips, diagonals and windows. None of them ever needs a copy.
//
// Where one returns a condition, it says that the arguments fit the sizes.
#pragma once

#include <optional>

#include <stridewise/algebra/layout.hpp>

namespace stridewise {

/// Python's `start:stop:step`. A negative bound counts from the end, and bounds beyond the axis are clamped.
template <class S>
struct SliceRange {
  std::optional<S> start;
  std::optional<S> stop;
  S step = S(Int{1});
};

namespace detail {

template <SizeDomain S>
constexpr Layout<S> without_axis(Layout<S> layout, std::size_t axis) {
  layout.shape.erase(layout.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
  return layout;
}

/// Keeps `count` indices of an axis: `first`, `first + step` and so on.
template <SizeDomain S>
constexpr Layout<S> stepped(Layout<S> layout, std::size_t axis, const S& first, const S& count, const S& step) {
  layout.offset = checked_add(layout.offset, checked_mul(first, layout.strides[axis]));
  layout.shape[axis] = count;
  // A step that is never taken may be too large for a stride.
  if (!is_false(ge(count, 2))) layout.strides[axis] = checked_mul(layout.strides[axis], step);
  return layout;
}

}  // namespace detail

/// Law slice. The condition is that the step is not 0.
template <SizeDomain S>
constexpr Conditional<S> slice(const Layout<S>& from, std::size_t axis,
                               const std::type_identity_t<SliceRange<S>>& range) {
  check_axis(axis, from.rank());
  const S& size = from.shape[axis];
  const Truth<S> backward = lt(range.step, 0);
  const S least = select(backward, S(Int{-1}), S(Int{0}));
  const S most = checked_add(size, least);
  const auto clamped = [&](const S& bound) {
    return select(lt(bound, 0), greater(checked_add(lesser(bound, Int{0}), size), least), lesser(bound, most));
  };
  const S start = range.start ? clamped(*range.start) : select(backward, most, least);
  const S stop = range.stop ? clamped(*range.stop) : select(backward, least, most);
  const S distance = select(backward, checked_sub(start, stop), checked_sub(stop, start));
  const S count = checked_add(floor_div(checked_sub(distance, S(Int{1})), magnitude(range.step)), S(Int{1}));
  return {detail::stepped(from, axis, start, greater(count, Int{0}), range.step), ne(range.step, 0)};
}

/// Law flip.
template <SizeDomain S>
constexpr Layout<S> flip(const Layout<S>& from, std::size_t axis) {
  check_axis(axis, from.rank());
  return detail::stepped(from, axis, checked_sub(from.shape[axis], S(Int{1})), from.shape[axis], S(Int{-1}));
}

/// Fixes one index of an axis and drops the axis. A negative index counts from the end. Law pick.
template <SizeDomain S>
constexpr Conditional<S> pick(const Layout<S>& from, std::size_t axis, const std::type_identity_t<S>& index) {
  check_axis(axis, from.rank());
  const S& size = from.shape[axis];
  const S place = checked_add(index, select(lt(index, 0), size, S(Int{0})));
  return {detail::without_axis(detail::stepped(from, axis, place, S(Int{1}), S(Int{1})), axis),
          ge(place, 0) && lt(place, size)};
}

/// Drops an axis of size 1. Law squeeze.
template <SizeDomain S>
constexpr Conditional<S> squeeze(const Layout<S>& from, std::size_t axis) {
  check_axis(axis, from.rank());
  return {detail::without_axis(from, axis), eq(from.shape[axis], 1)};
}

/// Adds an axis of size 1, which becomes axis `axis`. Law squeeze.
template <SizeDomain S>
constexpr Layout<S> unsqueeze(Layout<S> layout, std::size_t axis) {
  check_axis(axis, layout.rank() + 1);
  layout.shape.insert(layout.shape.begin() + axis, Int{1});
  layout.strides.insert(layout.strides.begin() + axis, Int{0});
  return layout;
}

/// NumPy's `diagonal`: the elements at `i` on `rows` and `i + shift` on `columns`, as a new last axis. Law diagonal.
template <SizeDomain S>
constexpr Layout<S> diagonal(const Layout<S>& from, std::size_t rows, std::size_t columns,
                             const std::type_identity_t<S>& shift = Int{0}) {
  check_axis(std::max(rows, columns), from.rank());
  if (rows == columns) throw Error("a diagonal needs two different axes");
  const S first_column = greater(shift, Int{0});
  const S first_row = checked_sub(first_column, shift);
  const S length = lesser(checked_sub(from.shape[rows], first_row), checked_sub(from.shape[columns], first_column));
  Layout<S> result = detail::without_axis(detail::without_axis(from, std::max(rows, columns)), std::min(rows, columns));
  result.append(greater(length, Int{0}), checked_add(from.strides[rows], from.strides[columns]));
  result.offset = checked_add(from.offset, checked_add(checked_mul(first_row, from.strides[rows]),
                                                       checked_mul(first_column, from.strides[columns])));
  return result;
}

/// Windows of `width` elements, `step` apart. `axis` counts the windows and a new last axis runs within one.
/// Law window. The condition is `0 <= width <= size` and `step >= 1`.
template <SizeDomain S>
constexpr Conditional<S> sliding_window(const Layout<S>& from, std::size_t axis, const std::type_identity_t<S>& width,
                                        const std::type_identity_t<S>& step = Int{1}) {
  check_axis(axis, from.rank());
  const S spare = checked_sub(from.shape[axis], width);
  Layout<S> result = detail::stepped(from, axis, S(Int{0}), checked_add(floor_div(spare, step), S(Int{1})), step);
  result.append(width, from.strides[axis]);
  return {result, ge(width, 0) && ge(spare, 0) && ge(step, 1)};
}

}  // namespace stridewise
