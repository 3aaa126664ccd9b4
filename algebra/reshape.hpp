// Reshape: the same addresses in the same order, under another shape.
//
// AxisWalk the axes from the innermost. An axis starts at the position that is the product of the sizes inside it. It
// is a break if its stride does not continue the axes inside it. [2, 3, 4]:[4, 8, 1] has breaks at the positions 4
// and 12. A view exists exactly when an axis of the new shape starts at each break; that axis takes the break's stride.
//
// On symbols the results here are exact but not simplified. questions.hpp has the forms to read.
#pragma once

#include <stridewise/algebra/layout.hpp>

namespace stridewise {

/// How far a walk from the innermost axis has come.
template <SizeDomain S>
struct AxisWalk {
  S position;  ///< The product of the sizes passed.
  S stride;    ///< The stride that would continue the axes passed.

  [[nodiscard]] constexpr Truth<S> breaks_at(const S& size, const S& axis_stride) const {
    return both(ne(size, 1), ne(axis_stride, stride));
  }

  /// Law walk-step.
  constexpr void pass(const S& size, const S& axis_stride) {
    stride = select(eq(size, 1), stride, checked_mul(axis_stride, size));
    position = checked_mul(position, size);
  }
};

namespace detail {

template <class S>
struct Break {
  S position;
  S stride;
};

/// The breaks of a layout, by position. On symbols any axis may be one, and may lie at any position asked for.
template <SizeDomain S>
class Breaks {
 public:
  explicit Breaks(std::span<Break<S>> storage) : breaks_(storage.data()) {}

  void add(const Truth<S>& is_break, const S& position, const S& stride) {
    breaks_[settled_.size()] = {position, stride};
    settled_.push_back(!is_break);
  }
  void close() {}

  /// The outermost axis at a position is the one whose size is not 1.
  S take(const S& position, S otherwise) {
    for (std::size_t entry = 0; entry < settled_.size(); ++entry) {
      const Truth<S> here = eq(breaks_[entry].position, position);
      otherwise = select(here, breaks_[entry].stride, otherwise);
      settled_[entry] = settled_[entry] || here;
    }
    return otherwise;
  }

  [[nodiscard]] Truth<S> all_taken() const { return all(settled_); }

 private:
  Break<S>* breaks_;
  std::vector<Truth<S>> settled_;
};

/// Where comparisons are settled at once, the breaks form a queue, and nothing jumps on their values.
template <SizeDomain S>
  requires Decided<S>
class Breaks<S> {
 public:
  constexpr explicit Breaks(std::span<Break<S>> storage) : next_(storage.data()), end_(storage.data()) {}

  constexpr void add(bool is_break, const S& position, const S& stride) {
    *end_ = {position, stride};
    end_ += is_break;
  }
  constexpr void close() { *end_ = {Int{-1}, Int{0}}; }

  constexpr S take(const S& position, const S& otherwise) {
    const bool here = eq(next_->position, position);
    const S stride = select(here, next_->stride, otherwise);
    next_ += here;
    return stride;
  }

  [[nodiscard]] constexpr bool all_taken() const { return next_ == end_; }

 private:
  Break<S>* next_;
  Break<S>* end_;
};

/// A view that exists has only strides that were already checked, so an overflow here is no error.
template <SizeDomain S>
constexpr S stride_after(const S& stride, const S& size) {
  if constexpr (std::same_as<S, Int>) {
    Int product = 0;
    return __builtin_mul_overflow(stride, size, &product) ? 0 : product;
  } else {
    return checked_mul(stride, size);
  }
}

}  // namespace detail

/// `shape` with its one -1, if it has one, replaced by the size that makes `count` elements.
template <SizeDomain S>
constexpr Shape<S> infer_size(Shape<S> shape, const std::type_identity_t<S>& count) {
  S* inferred = nullptr;
  for (S& size : shape) {
    if (!is_false(ge(size, 0))) continue;
    if (!identical(size, Int{-1})) throw Error("a size is negative");
    if (std::exchange(inferred, &size) != nullptr) throw Error("only one size may be -1");
    size = Int{1};
  }
  if (inferred == nullptr) return shape;
  const S others = element_count(shape);
  if (identical(others, Int{0})) throw Error("-1 beside a size of 0 could be any size");
  *inferred = floor_div(count, others);
  return shape;
}

namespace detail {

template <bool counts_known_equal, SizeDomain S>
constexpr Conditional<S> match_breaks(const Layout<S>& from, const Shape<S>& shape) {
  const std::span<const S> sizes(from.shape);
  const std::span<const S> strides(from.strides);
  if (strides.size() != sizes.size()) check_layout(from);
  SmallVector<Break<S>, 9> storage;
  storage.resize_for_overwrite(sizes.size() + 1);
  Breaks<S> breaks(storage);

  const S first_stride = strides.empty() ? S(Int{1}) : strides.back();
  AxisWalk<S> source{Int{1}, first_stride};
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    const S size = sizes[axis];
    const S stride = strides[axis];
    if (is_false(ge(size, 0))) check_layout(from);
    breaks.add(source.breaks_at(size, stride), source.position, stride);
    source.pass(size, stride);
  }
  breaks.close();

  Conditional<S> view;
  view.layout.shape = shape;
  view.layout.offset = from.offset;
  view.layout.strides.resize_for_overwrite(shape.size());
  S* const new_sizes = view.layout.shape.data();
  S* const new_strides = view.layout.strides.data();
  AxisWalk<S> target{Int{1}, first_stride};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (is_false(ge(new_sizes[axis], 0))) [[unlikely]] {
      new_sizes[axis] = infer_size(shape, source.position)[axis];
    }
    const S size = new_sizes[axis];
    const S stride = breaks.take(target.position, target.stride);
    new_strides[axis] = stride;
    target = {checked_mul(target.position, size), stride_after(stride, size)};
  }
  view.when = breaks.all_taken();
  if constexpr (!counts_known_equal) {
    view.when = both(eq(source.position, target.position), either(eq(source.position, 0), view.when));
  }
  return view;
}

}  // namespace detail

/// The layout of `shape` that visits the same addresses in the same order, and when there is one.
/// One size may be -1. Equal element counts are part of the condition.
/// Law reshape-sound:    where `when` holds, both layouts have the same address at every position.
/// Law reshape-complete: where it does not, no strides would do.
template <SizeDomain S>
constexpr Conditional<S> reshape(const Layout<S>& from, const std::type_identity_t<Shape<S>>& shape) {
  return detail::match_breaks<false>(from, shape);
}

/// The same, for a caller who knows that the counts are equal and not 0.
template <SizeDomain S>
constexpr Conditional<S> reshape_equal_counts(const Layout<S>& from, const std::type_identity_t<Shape<S>>& shape) {
  return detail::match_breaks<true>(from, shape);
}

/// The axes from `first` up to but not including `last`, at offset 0.
template <SizeDomain S>
constexpr Layout<S> axes_of(const Layout<S>& layout, std::size_t first, std::size_t last) {
  return {{layout.shape.begin() + first, layout.shape.begin() + last},
          {layout.strides.begin() + first, layout.strides.begin() + last}};
}

/// The axes of `outer` and then those of `inner`: each address is a sum of one from each.
template <SizeDomain S>
constexpr Layout<S> joined(Layout<S> outer, const Layout<S>& inner) {
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) outer.append(inner.shape[axis], inner.strides[axis]);
  outer.offset = checked_add(outer.offset, inner.offset);
  return outer;
}

/// `shape` with the axes from `first` to `last`, both included, merged into one.
template <SizeDomain S>
constexpr Shape<S> collapsed_shape(Shape<S> shape, std::size_t first, std::size_t last) {
  check_axis(last, shape.size());
  if (first > last) throw Error("the first axis to collapse comes after the last");
  shape[first] = element_count(Shape<S>(shape.begin() + first, shape.begin() + last + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return shape;
}

namespace detail {

/// Reshapes the axes from `first` up to `last` alone. Law reshape-groups.
template <SizeDomain S>
constexpr Conditional<S> reshape_axes(const Layout<S>& from, std::size_t first, std::size_t last,
                                      const Shape<S>& shape) {
  const Conditional<S> part = reshape(axes_of(from, first, last), shape);
  Layout<S> whole = joined(joined(axes_of(from, 0, first), part.layout), axes_of(from, last, from.rank()));
  whole.offset = from.offset;
  return {whole, part.when};
}

}  // namespace detail

/// Merges the axes from `first` to `last`, both included. Law collapse.
template <SizeDomain S>
constexpr Conditional<S> collapse(const Layout<S>& from, std::size_t first, std::size_t last) {
  check_layout(from);
  const Shape<S> merged{collapsed_shape(from.shape, first, last)[first]};
  Conditional<S> view = detail::reshape_axes(from, first, last + 1, merged);
  view.when = view.when || is_empty(from.shape);
  return view;
}

/// Splits an axis into `sizes`, of which one may be -1. It is a view whenever their product is its size. Law split.
template <SizeDomain S>
constexpr Conditional<S> split(const Layout<S>& from, std::size_t axis, const std::type_identity_t<Shape<S>>& sizes) {
  check_axis(axis, from.rank());
  return detail::reshape_axes(from, axis, axis + 1, sizes);
}

/// The same addresses in the same order, with axes of size 1 dropped and neighbours that continue each other merged.
/// Law coalesce: on constants it is canonical, so two layouts visit the same addresses exactly when these are equal.
template <SizeDomain S>
constexpr Layout<S> coalesce(const Layout<S>& from) {
  if (is_false(!is_empty(from.shape))) return {{Int{0}}, {Int{0}}};
  Layout<S> result{{}, {}, from.offset};
  for (std::size_t axis = 0; axis < from.rank(); ++axis) {
    const S& size = from.shape[axis];
    if (identical(size, Int{1})) continue;
    if (result.rank() > 0 && identical(result.strides.back(), checked_mul(from.strides[axis], size))) {
      result.shape.back() = checked_mul(result.shape.back(), size);
      result.strides.back() = from.strides[axis];
    } else {
      result.append(size, from.strides[axis]);
    }
  }
  return result;
}

/// Whether two layouts, of any shapes, visit the same addresses in the same order. Law equality.
template <SizeDomain S>
constexpr Truth<S> same_addresses(const Layout<S>& a, const Layout<S>& b) {
  const Conditional<S> view = reshape(a, b.shape);
  Truth<S> same = eq(a.offset, b.offset);
  for (std::size_t axis = 0; axis < b.rank(); ++axis) {
    same = same && (eq(b.shape[axis], 1) || eq(view.layout.strides[axis], b.strides[axis]));
  }
  return view.when && (is_empty(b.shape) || same);
}

}  // namespace stridewise
