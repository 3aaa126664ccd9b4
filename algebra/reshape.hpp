// Reshape: the same addresses in the same order, under another shape.
//
// Walk the axes from the innermost. An axis starts at the position that is the product of the sizes inside it. It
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
    if constexpr (Decided<S>) return ne(select_equal(size, Int{1}, stride, axis_stride), stride);
    return ne(size, 1) && ne(axis_stride, stride);
  }

  /// Law walk-step.
  constexpr void pass(const S& size, const S& axis_stride) {
    if constexpr (Decided<S>) {
      stride = checked_mul(select_equal(size, Int{1}, stride, axis_stride), size);
    } else {
      stride = select(eq(size, 1), stride, axis_stride * size);
    }
    position = checked_mul(position, size);
  }
};

namespace detail {

/// Keeps the throw out of the loops.
[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const char* cause) { throw Error(cause); }

/// The breaks of a layout, by position. On symbols any axis may be one, and may lie at any position asked for.
template <SizeDomain S>
class Breaks {
 public:
  struct Entry {
    S size;
    AxisWalk<S> start;
    Truth<S> settled;
  };
  using Storage = std::vector<Entry>;

  explicit Breaks(Storage& storage) : entries_(storage) {}

  void add(const AxisWalk<S>& walk, const S& size, const S& stride) {
    entries_.push_back({size, {walk.position, stride}, !walk.breaks_at(size, stride)});
  }
  void close() { std::ranges::reverse(entries_); }

  /// At most one axis whose size is not 1 starts at a position. The outermost needs no such guard: if its size is 1,
  /// then so is that of a new axis that starts there.
  S take(const S& position, S otherwise) {
    for (Entry& entry : entries_) {
      const Truth<S> here = eq(entry.start.position, position);
      const bool outermost = &entry == entries_.data();
      otherwise = select(outermost ? here : here && ne(entry.size, 1), entry.start.stride, otherwise);
      entry.settled = entry.settled || here;
    }
    return otherwise;
  }

  [[nodiscard]] Truth<S> all_taken() const {
    std::vector<Truth<S>> parts;
    parts.reserve(entries_.size());
    for (const Entry& entry : entries_) parts.push_back(entry.settled);
    return all(std::move(parts));
  }

 private:
  Storage& entries_;
};

/// Where comparisons are settled at once, the breaks form a queue, and nothing jumps on their values.
template <SizeDomain S>
  requires Decided<S>
class Breaks<S> {
 public:
  struct Storage {
    S positions[max_layout_rank + 1];
    S strides[max_layout_rank + 1];
  };

  constexpr explicit Breaks(Storage& storage) : queue_(storage) {}

  constexpr void add(const AxisWalk<S>& walk, const S& size, const S& stride) {
    queue_.positions[count_] = walk.position;
    queue_.strides[count_] = stride;
    count_ += walk.breaks_at(size, stride);
  }

  /// No position is negative, so none takes the end of the queue.
  constexpr void close() { queue_.positions[count_] = queue_.strides[count_] = Int{-1}; }

  constexpr S take(const S& position, const S& otherwise) {
    const S next = queue_.positions[taken_];
    const S stride = select_equal(next, position, queue_.strides[taken_], otherwise);
    taken_ += eq(next, position);
    return stride;
  }

  /// Whether a break that was not taken lies before `position`.
  [[nodiscard]] constexpr bool missed(const S& position) const {
    const S& next = queue_.positions[taken_];
    if constexpr (std::same_as<S, Int>) return static_cast<std::uint64_t>(next) < static_cast<std::uint64_t>(position);
    return ge(next, 0) && lt(next, position);
  }

  [[nodiscard]] constexpr bool all_taken() const { return taken_ == count_; }

 private:
  Storage& queue_;
  std::size_t count_ = 0;
  std::size_t taken_ = 0;
};

/// A view that exists has only strides that the walk over its source checked. So where this product does not fit, there
/// is no view, which is an answer and not an overflow.
template <SizeDomain S>
constexpr S stride_after(const S& stride, const S& size) {
  if constexpr (std::same_as<S, Int>) {
    return static_cast<Int>(static_cast<std::uint64_t>(stride) * static_cast<std::uint64_t>(size));
  } else {
    return checked_mul(stride, size);
  }
}

template <SizeDomain S>
struct BreakMatch {
  S count;
  S new_count;
  Truth<S> all_taken;

  [[nodiscard]] constexpr Truth<S> is_view() const {
    return both(eq(count, new_count), either(eq(count, 0), all_taken));
  }
};

/// Fills `new_strides`. `resolve(axis, count)` gives the size to use for a negative one in `shape`.
/// With `stop_early` it returns at the first break that is missed.
template <SizeDomain S, bool stop_early = false, class Resolve>
[[gnu::always_inline]] constexpr BreakMatch<S> match_breaks(std::span<const S> sizes, std::span<const S> strides,
                                                            std::span<const S> shape, S* new_strides,
                                                            const Resolve& resolve) {
  if (strides.size() != sizes.size()) refuse("a layout needs as many strides as sizes");
  if (sizes.size() > max_layout_rank) refuse("a reshape takes at most 64 axes");
  typename Breaks<S>::Storage storage;
  Breaks<S> breaks(storage);
  const S first_stride = strides.empty() ? S(Int{1}) : strides.back();

  AxisWalk<S> source{Int{1}, first_stride};
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    const S& size = sizes[axis];
    const S& stride = strides[axis];
    if (is_false(ge(size, 0))) refuse("a size is negative");
    breaks.add(source, size, stride);
    source.pass(size, stride);
  }
  breaks.close();

  AxisWalk<S> target{Int{1}, first_stride};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if constexpr (stop_early) {
      if (breaks.missed(target.position) && ne(source.position, 0)) return {source.position, source.position, false};
    }
    S size = shape[axis];
    if (is_false(ge(size, 0))) [[unlikely]] {
      size = resolve(axis, source.position);
    }
    const S stride = new_strides[axis] = breaks.take(target.position, target.stride);
    target = {checked_mul(target.position, size), stride_after(stride, size)};
  }
  return {source.position, target.position, breaks.all_taken()};
}

template <SizeDomain S>
struct RefuseNegative {
  constexpr S operator()(std::size_t /*axis*/, const S& /*count*/) const { refuse("a size is negative"); }
};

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

/// The layout of `shape` that visits the same addresses in the same order, and when there is one.
/// One size may be -1. Equal element counts are part of the condition.
/// Law reshape-sound:    where `when` holds, both layouts have the same address at every position.
/// Law reshape-complete: where it does not, no strides would do.
template <SizeDomain S>
constexpr Conditional<S> reshape(const Layout<S>& from, const std::type_identity_t<Shape<S>>& shape) {
  Conditional<S> view;
  view.layout.shape = shape;
  view.layout.offset = from.offset;
  view.layout.strides.resize_for_overwrite(shape.size());
  const auto infer = [&](std::size_t axis, S count) __attribute__((noinline, cold)) {
    return view.layout.shape[axis] = infer_size(shape, count)[axis];
  };
  view.when = detail::match_breaks<S>(from.shape, from.strides, shape, view.layout.strides.data(), infer).is_view();
  return view;
}

/// The same on a caller's own arrays, and without -1. Where there is a view, it writes a stride for each size.
template <SizeDomain S = Int>
constexpr Truth<S> reshape_strides(std::type_identity_t<std::span<const S>> sizes,
                                   std::type_identity_t<std::span<const S>> strides,
                                   std::type_identity_t<std::span<const S>> shape, S* new_strides) {
  return detail::match_breaks<S, Decided<S>>(sizes, strides, shape, new_strides, detail::RefuseNegative<S>()).is_view();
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
