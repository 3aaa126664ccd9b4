// Whether two indices of constant layouts share an address.
//
// That is a linear equation in bounded integers, which is NP-complete in the rank. The search takes the largest stride
// first and tries only the values that leave a remainder within the reach, and a multiple of the common divisor, of the
// smaller strides. So it never backtracks on nested layouts or on two axes. Past its budget it throws Undecided.
#pragma once

#include <numeric>
#include <optional>

#include <stridewise/algebra/storage.hpp>

namespace stridewise {

/// Two indices with one address.
struct Collision {
  Shape<Int> first;
  Shape<Int> second;
};

namespace detail {

/// `sum(stride*value) == target`, with each value in a range of its own.
class BoundedEquation {
 public:
  using Values = SmallVector<Int, 16>;

  constexpr void add(Int stride, Int lowest, Int highest) { unknowns_.push_back({stride, lowest, highest}); }

  /// The values, in the order in which they were added.
  constexpr std::optional<Values> solve(Wide target, Int& budget) {
    gather();
    if (!search(terms_.size(), target, budget)) return std::nullopt;
    Values values;
    for (const Unknown& unknown : unknowns_) values.push_back(unknown.stride == 0 ? unknown.lowest : share(unknown));
    return values;
  }

 private:
  struct Unknown {
    Int stride;
    Int lowest;
    Int highest;
  };

  /// The unknowns of one magnitude of stride, as one. The `inner` members describe the smaller strides together.
  struct Term {
    Int stride;
    Wide lowest;
    Wide highest;
    Wide value;
    Wide inner_lowest;
    Wide inner_highest;
    Int common;  ///< The greatest common divisor of this stride and the smaller ones.
    Int period;  ///< Of the values that leave a multiple of the smaller strides' common divisor.
    Int inverse;
  };

  static constexpr std::pair<Wide, Wide> signed_range(const Unknown& unknown) {
    if (unknown.stride < 0) return {-Wide{unknown.highest}, -Wide{unknown.lowest}};
    return {unknown.lowest, unknown.highest};
  }

  constexpr Term& term_of(const Unknown& unknown) {
    const Int stride = checked_abs(unknown.stride);
    Term* const place = std::ranges::lower_bound(terms_, stride, {}, &Term::stride);
    return place != terms_.end() && place->stride == stride ? *place : *terms_.insert(place, Term{stride});
  }

  constexpr void gather() {
    for (const Unknown& unknown : unknowns_) {
      if (unknown.stride == 0) continue;
      Term& term = term_of(unknown);
      term.lowest += signed_range(unknown).first;
      term.highest += signed_range(unknown).second;
    }
    Wide lowest = 0;
    Wide highest = 0;
    Int common = 0;
    for (Term& term : terms_) {
      term.inner_lowest = std::exchange(lowest, lowest + term.lowest * term.stride);
      term.inner_highest = std::exchange(highest, highest + term.highest * term.stride);
      term.common = std::gcd(common, term.stride);
      term.period = std::max<Int>(common / term.common, 1);
      term.inverse = modular_inverse(term.stride / term.common, term.period);
      common = term.common;
    }
  }

  constexpr bool search(std::size_t count, Wide target, Int& budget) {
    if (count == 0) return target == 0;
    Term& term = terms_[count - 1];
    if (target % term.common != 0) return false;
    const Wide first = std::max(term.lowest, -wide_floor_div(term.inner_highest - target, term.stride));
    const Wide last = std::min(term.highest, wide_floor_div(target - term.inner_lowest, term.stride));
    const Wide residue = wide_floor_mod(target / term.common, term.period) * term.inverse;
    if (first > last) return false;
    // Start at the value that leaves the middle of what the smaller strides reach, where they have the most ways.
    const Wide middle = std::clamp((target - (term.inner_lowest + term.inner_highest) / 2) / term.stride, first, last);
    Wide above = middle + wide_floor_mod(residue - middle, term.period);
    for (Wide below = above - term.period; above <= last || below >= first;
         above += term.period, below -= term.period) {
      for (const Wide value : {above, below}) {
        if (value < first || value > last) continue;
        spend(budget);
        term.value = value;
        if (search(count - 1, target - value * term.stride, budget)) return true;
      }
    }
    return false;
  }

  /// Takes an unknown's part out of its term's value: the part nearest to 0 that the others can make up for.
  constexpr Int share(const Unknown& unknown) {
    Term& term = term_of(unknown);
    const auto [lowest, highest] = signed_range(unknown);
    term.lowest -= lowest;
    term.highest -= highest;
    const Wide part =
        std::clamp<Wide>(0, std::max(lowest, term.value - term.highest), std::min(highest, term.value - term.lowest));
    term.value -= part;
    return static_cast<Int>(unknown.stride < 0 ? -part : part);
  }

  SmallVector<Unknown, 16> unknowns_;
  SmallVector<Term, 16> terms_;
};

/// Throws unless the layout is well formed and its addresses fit 64 bits, which keeps the search within 128.
constexpr bool has_addresses(const Layout<Int>& layout) {
  check_layout(layout);
  if (is_empty(layout.shape)) return false;
  address_span(layout);
  return true;
}

}  // namespace detail

/// Two different indices with one address, if there are any. Law overlap.
constexpr std::optional<Collision> find_overlap(const Layout<Int>& layout, Int budget = default_work_budget) {
  if (!detail::has_addresses(layout)) return std::nullopt;
  const Axes order = stride_order(layout);
  // Let the indices differ first at the axis `order[outermost]`, and take the greater one as the second.
  for (std::size_t outermost = order.size(); outermost-- > 0;) {
    if (layout.shape[order[outermost]] == 1) continue;
    detail::BoundedEquation differences;
    for (std::size_t place = 0; place < order.size(); ++place) {
      const Int last = place < outermost ? 0 : layout.shape[order[place]] - 1;
      differences.add(last == 0 ? 0 : layout.strides[order[place]], place == outermost ? 1 : -last, last);
    }
    if (const auto difference = differences.solve(0, budget)) {
      Collision collision{*difference, *difference};
      for (std::size_t place = 0; place < order.size(); ++place) {
        collision.first[order[place]] = std::max<Int>(-(*difference)[place], 0);
        collision.second[order[place]] = std::max<Int>((*difference)[place], 0);
      }
      return collision;
    }
  }
  return std::nullopt;
}

/// An index of `a` and one of `b` with one address, if there are any. Law overlap-between.
constexpr std::optional<Collision> find_overlap(const Layout<Int>& a, const Layout<Int>& b,
                                                Int budget = default_work_budget) {
  if (!both(detail::has_addresses(a), detail::has_addresses(b))) return std::nullopt;
  detail::BoundedEquation equation;
  for (const auto& [layout, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
    for (std::size_t axis = 0; axis < layout->rank(); ++axis) {
      const Int last = layout->shape[axis] - 1;
      equation.add(last == 0 ? 0 : checked_mul(layout->strides[axis], sign), 0, last);
    }
  }
  const auto indices = equation.solve(Wide{b.offset} - a.offset, budget);
  if (!indices) return std::nullopt;
  return Collision{{indices->begin(), indices->begin() + a.rank()}, {indices->begin() + a.rank(), indices->end()}};
}

}  // namespace stridewise
