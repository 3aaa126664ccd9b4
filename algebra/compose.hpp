// Composition: the addresses of `inner` are row-major positions in `outer`. Is the whole one layout?
//
// One step along each axis of `inner` fixes the only candidate. The address at position p of `outer` is linear in p
// but for a term in `p // P` for each break P. That term is affine on `inner` exactly when the remainders `p % P` that
// the single steps predict stay within 0 .. P - 1, over all axes together. If so, the break carries evenly.
// With every break even there is a view, and with exactly one uneven there is none. Two or more may cancel.
#pragma once

#include <numeric>

#include <stridewise/algebra/reshape.hpp>

namespace stridewise {

/// A layout that is the answer wherever there is one, between two conditions that bracket where that is.
template <SizeDomain S>
struct Bracketed {
  Layout<S> layout;
  Truth<S> sufficient;
  Truth<S> necessary;
};

template <SizeDomain S>
constexpr S address_at(const Layout<S>& layout, const std::type_identity_t<S>& position) {
  return address(layout, index_at(layout.shape, position));
}

/// The layout that agrees with `map` of the addresses of `inner` at index 0 and one step along each axis.
template <SizeDomain S>
constexpr Layout<S> extrapolate(const Layout<S>& inner, const auto& map) {
  Layout<S> result{inner.shape, {}, map(inner.offset, Truth<S>(true))};
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
    const Truth<S> moves = ge(inner.shape[axis], 2);
    result.strides.push_back(
        is_false(moves) ? S(Int{0})
                        : checked_sub(map(checked_add(inner.offset, inner.strides[axis]), moves), result.offset));
  }
  return result;
}

/// Leaves a size as it is. In its place, the symbolic questions simplify the size, given that the condition holds.
struct AsWritten {
  template <class S>
  constexpr S operator()(const S& size, const Truth<S>& /*given*/) const {
    return size;
  }
};

/// Whether `address // period` is affine on `inner`, which is not empty. Law even-carry.
template <SizeDomain S, class Tidy = AsWritten>
constexpr Truth<S> carries_evenly(const Layout<S>& inner, const S& period, const Tidy& tidy = {}) {
  const Layout<S> remainders = extrapolate(
      inner, [&](const S& position, const Truth<S>& given) { return tidy(floor_mod(position, period), given); });
  if constexpr (std::same_as<S, Int>) {  // One axis that leaves the range alone could overflow the span.
    for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
      if (Wide{inner.shape[axis] - 1} * checked_abs(remainders.strides[axis]) >= period) return false;
    }
  }
  return in_bounds(remainders, period);
}

/// For an `inner` that is not empty and lies within `outer`. Law compose.
template <SizeDomain S, class Tidy = AsWritten>
constexpr Bracketed<S> compose_by_carries(const Layout<S>& outer, const Layout<S>& inner, const Tidy& tidy = {}) {
  Truth<S> none_uneven = true;
  Truth<S> one_uneven = false;
  AxisWalk<S> walk{Int{1}, Int{1}};
  for (std::size_t axis = outer.rank(); axis-- > 0;) {
    const Truth<S> is_break = walk.breaks_at(outer.shape[axis], outer.strides[axis]) && ne(walk.position, 1);
    if (!is_false(is_break)) {
      const Truth<S> uneven = is_break && !carries_evenly(inner, walk.position, tidy);
      one_uneven = (one_uneven && !uneven) || (none_uneven && uneven);
      none_uneven = none_uneven && !uneven;
    }
    walk.pass(outer.shape[axis], outer.strides[axis]);
  }
  const auto map = [&](const S& position, const Truth<S>& given) { return tidy(address_at(outer, position), given); };
  return {extrapolate(inner, map), none_uneven, !one_uneven};
}

/// The address that a position in the last of `outers` leads to in the first.
template <SizeDomain S>
constexpr S address_through(std::span<const Layout<S>> outers, S position) {
  for (std::size_t level = outers.size(); level-- > 0;) position = address_at(outers[level], position);
  return position;
}

constexpr Layout<Int> only_candidate(std::span<const Layout<Int>> outers, const Layout<Int>& inner) {
  return extrapolate(inner, [&](Int position, bool) { return address_through(outers, position); });
}

namespace detail {

/// Halves a box of indices until every break carries evenly on each part.
class CarrySearch {
 public:
  constexpr CarrySearch(std::span<const Layout<Int>> outers, const Layout<Int>& inner, Int budget)
      : outers_(outers), inner_(inner), candidate_(only_candidate(outers, inner)), budget_(budget) {}

  /// An index at which the candidate is wrong, in the box of this `shape` that starts at `first`.
  constexpr std::optional<Shape<Int>> mismatch(Shape<Int> first, Shape<Int> shape) {
    Shape<Int> last = first;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) last[axis] += shape[axis] - 1;
    if (!right_at(last)) return last;
    if (has_candidates_strides({shape, inner_.strides, address(inner_, first)})) return std::nullopt;
    const auto axis = static_cast<std::size_t>(std::ranges::max_element(shape) - shape.begin());
    const Int size = std::exchange(shape[axis], shape[axis] / 2);
    if (std::optional<Shape<Int>> index = mismatch(first, shape)) return index;
    first[axis] += shape[axis];
    shape[axis] = size - shape[axis];
    return mismatch(first, shape);
  }

 private:
  [[nodiscard]] constexpr bool right_at(const Shape<Int>& index) const {
    Wide predicted = candidate_.offset;
    for (std::size_t axis = 0; axis < index.size(); ++axis) predicted += Wide{index[axis]} * candidate_.strides[axis];
    return predicted == address_through(outers_, address(inner_, index));
  }

  constexpr bool has_candidates_strides(Layout<Int> box) {
    for (std::size_t level = outers_.size(); level-- > 0;) {
      spend(budget_, static_cast<Int>(1 + outers_[level].rank() * box.rank()));
      const Bracketed<Int> next = compose_by_carries(outers_[level], box);
      if (!next.sufficient) return false;
      box = next.layout;
    }
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
      if (box.shape[axis] > 1 && box.strides[axis] != candidate_.strides[axis]) return false;
    }
    return true;
  }

  std::span<const Layout<Int>> outers_;
  const Layout<Int>& inner_;
  Layout<Int> candidate_;
  Int budget_;
};

/// The part of `inner` after which its carries in `outer` repeat. Law carry-period.
constexpr Shape<Int> one_period(const Layout<Int>& outer, Layout<Int> inner) {
  const Layout<Int> runs = coalesce(outer);
  const Int period = runs.rank() == 0 ? 1 : floor_div(element_count(runs.shape), runs.shape[0]);
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
    const Int steps = floor_div(period, std::gcd(period, floor_mod(inner.strides[axis], period)));
    if (steps < inner.shape[axis]) inner.shape[axis] = steps + 1;
  }
  return inner.shape;
}

}  // namespace detail

/// An index at which the only candidate is wrong, for an `inner` that is not empty and lies within bounds.
constexpr std::optional<Shape<Int>> find_mismatch(std::span<const Layout<Int>> outers, const Layout<Int>& inner,
                                                  Int budget = default_work_budget) {
  const Shape<Int> box = outers.size() == 1 ? detail::one_period(outers[0], inner) : inner.shape;
  return detail::CarrySearch(outers, inner, budget).mismatch(Shape<Int>(inner.rank(), 0), box);
}

/// Composes `inner` with the last of `outers`, the result with the one before, and so on. It finds a view even where
/// a step between has none. Throws Error for a position outside its layout, and Undecided past the budget.
constexpr Conditional<Int> compose(std::span<const Layout<Int>> outers, const Layout<Int>& inner,
                                   Int budget = default_work_budget) {
  check_layout(inner);
  for (const Layout<Int>& outer : outers) check_layout(outer);
  for (std::size_t level = 0; level < outers.size(); ++level) {
    if (!in_bounds(level + 1 < outers.size() ? outers[level + 1] : inner, element_count(outers[level].shape))) {
      throw Error("the inner layout has an address that is no position of the outer one");
    }
  }
  if (is_empty(inner.shape)) return {{inner.shape, Shape<Int>(inner.rank(), 0)}, true};
  if (outers.size() == 1) {
    const Bracketed<Int> bracket = compose_by_carries(outers[0], inner);
    if (bracket.sufficient == bracket.necessary) return {bracket.layout, bracket.sufficient};
  }
  return {only_candidate(outers, inner), !find_mismatch(outers, inner, budget)};
}

/// The layout of `inner`'s shape whose address at each index is `address_at(outer, address(inner, index))`.
constexpr Conditional<Int> compose(const Layout<Int>& outer, const Layout<Int>& inner,
                                   Int budget = default_work_budget) {
  return compose(std::span(&outer, 1), inner, budget);
}

/// `a / b` where it is whole. In its place, the symbolic questions also use their facts.
struct WrittenQuotient {
  template <class S>
  constexpr std::optional<S> operator()(const S& a, const S& b) const {
    return known_quotient(a, b);
  }
};

/// On symbols, whether the leading term is negative: a period holds only sizes, so that is the sign of the stride.
template <SizeDomain S>
constexpr bool is_written_negative(const S& size) {
  if constexpr (std::same_as<S, Size>) {
    if (!size.constant()) return size.monomials().front().coefficient < 0;
  }
  return is_false(ge(size, 0));
}

/// `inner` with each axis split where it crosses a break of `outer` in whole steps, which is how CuTe shapes a
/// composition. The addresses and their order stay. Law refine.
template <SizeDomain S, class Quotient = WrittenQuotient>
constexpr Layout<S> refine(const Layout<S>& inner, const Layout<S>& outer, const Quotient& quotient = {}) {
  const Layout<S> periods = dense(coalesce(outer).shape);
  Layout<S> result{{}, {}, inner.offset};
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
    const S& stride = inner.strides[axis];
    S size = inner.shape[axis];
    for (const S& period : periods.strides) {
      std::optional<S> steps = quotient(period, stride);
      if (steps && is_written_negative(*steps)) steps = checked_sub(S(Int{0}), *steps);
      const std::optional<S> rounds = steps ? quotient(size, *steps) : std::nullopt;
      if (!rounds || identical(*steps, Int{1}) || identical(*rounds, Int{1})) continue;
      result.append(*rounds, checked_mul(stride, *steps));
      size = *steps;
    }
    result.append(size, stride);
  }
  return result;
}

}  // namespace stridewise
