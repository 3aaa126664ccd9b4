// The laws about the order of addresses: reshape, equality, density and alignment.
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/algebra/storage.hpp>

#include "proof.hpp"

namespace stridewise::proof {
namespace {

Condition equal_counts(const Shape<Size>& a, const Shape<Size>& b) { return eq(element_count(a), element_count(b)); }

/// For each pair of ranks, `law(from, shape, domain)` at all sizes from 1.
void for_all_reshapes(const auto& law) {
  for (std::size_t rank = 0; rank <= highest_rank(); ++rank) {
    for (std::size_t new_rank = 0; new_rank <= highest_rank(); ++new_rank) {
      const Layout<Size> from = any_layout(rank);
      const Shape<Size> shape = symbols("m", new_rank);
      EXPECT_TRUE(proved_in_both_domains(at_least(from.shape, 1) && at_least(shape, 1),
                                         [&](auto domain) { return law(from, shape, domain); }))
          << "rank " << rank << " to " << new_rank;
    }
  }
}

LAYOUT_PROOF(carry_form) {
  // The step for any rank. With q the quotient by this axis's start and q // n that by the next one's, the digits so
  // far are the carries so far, less what the next axis continues.
  const Size q = symbol("q");
  const Size n = symbol("size");
  const Size s = symbol("s");
  const Size continued = symbol("continued");
  const Size carries = symbol("carries");
  const Size digits = carries - continued * q;
  EXPECT_TRUE(
      proved(ge(n, 1), eq(digits + s * floor_mod(q, n), carries + (s - continued) * q - s * n * floor_div(q, n))));
  // (p // P) // n is p // (P*n): the two remainders make one below P*n.
  const Size start = symbol("start");
  EXPECT_TRUE(proved(in_range(symbol("low"), start) && in_range(symbol("high"), n),
                     in_range(symbol("high") * start + symbol("low"), start * n)));
}

LAYOUT_PROOF(pitch) {
  // For any rank. A carry is its start times the change of pitch, and at the first start where two layouts' carries
  // differ, its quotient is 1 and every later one is 0.
  const Size start = symbol("start");
  const Size later = symbol("later");
  const Size size = symbol("size");
  const Size inner = symbol("inner");
  const Size outer = symbol("outer");
  EXPECT_TRUE(proved(true, eq(outer * (start * size) - (inner * start) * size, (start * size) * (outer - inner))));
  EXPECT_TRUE(
      proved(ge(start, 1) && gt(later, start), eq(floor_div(start, start), 1) && eq(floor_div(start, later), 0)));

  // The whole law against the list of addresses, for any strides of small shapes.
  for (const Shape<Size>& shape : small_shapes(3, 4)) {
    for (const Shape<Size>& other_shape : small_shapes(2, 8)) {
      if (element_count(shape) != element_count(other_shape)) continue;
      const Layout<Size> from{shape, symbols("s", 3), symbol("o")};
      const Layout<Size> other{other_shape, symbols("t", 2), symbol("p")};
      const Shape<Size> list = listed(from);
      const auto step = [&](const Size& position) { return list[*position.constant() % list.size()] - list[0]; };
      const Layout<Size> candidate{other_shape, {step(other_shape[1]), step(1)}, list[0]};
      EXPECT_TRUE(proved(true, iff(same_pitch(from, other), same(list, listed(other))) &&
                                   iff(has_view(from, other_shape), same(list, listed(candidate)))));
    }
  }
}

/// The step of both loops of `reshape`, for any rank: the walk keeps the pitch of the last axis that moved, and an
/// axis is a break exactly where it moves and has another pitch.
LAYOUT_PROOF(walk_step) {
  const Size position = symbol("position");
  const Size stride = symbol("stride");
  const Size size = symbol("n");
  const Size next = symbol("s");
  EXPECT_TRUE(proved_in_both_domains(ge(position, 1) && ge(size, 1), [&]<class S>(S) {
    AxisWalk<S> walk{S(position), S(stride)};
    const Condition is_break = walk.breaks_at(S(size), S(next));
    walk.pass(S(size), S(next));
    const auto has_pitch = [&](const Size& of, const Size& at_stride) {
      return eq(at_stride * position, of * Size(walk.position));
    };
    const Size continued(detail::stride_after(S(next), S(size)));
    return eq(Size(walk.position), position * size) && has_pitch(next, continued) &&
           iff(is_break, ne(size, 1) && !has_pitch(stride, Size(walk.stride))) &&
           implies(ne(size, 1), has_pitch(next, Size(walk.stride)));
  }));
}

LAYOUT_PROOF(reshape_sound) {
  for_all_reshapes([]<class S>(const Layout<Size>& from, const Shape<Size>& shape, S) {
    const auto [view, when] = terms(reshape(as<S>(from), shape));
    return implies(when, same(view.shape, shape) && equal_counts(from.shape, shape) && same_pitch(from, view));
  });
}

LAYOUT_PROOF(reshape_complete) {
  for_all_reshapes([]<class S>(const Layout<Size>& from, const Shape<Size>& shape, S) {
    return implies(equal_counts(from.shape, shape) && has_view(from, shape), reshape(as<S>(from), shape).when);
  });
  // The form for a caller's own arrays stops at the first break that is missed.
  const Layout<Traced> source = as<Traced>(any_layout(3));
  const Shape<Traced> target = symbols("m", 3);
  EXPECT_TRUE(proved_on_each_path(at_least(source.shape, 1) && at_least(target, 1), [&] {
    Shape<Traced> strides = target;
    const bool is_view = reshape_strides<Traced>(source.shape, source.strides, target, strides.data());
    const auto [view, when] = terms(reshape(source, target));
    return iff(is_view, when) && implies(when, same(strides, view.strides));
  }));
  const Layout<Size> from = any_layout(2);
  const Shape<Size> shape = symbols("m", 2);
  const Condition empty = is_empty(from.shape) || is_empty(shape);
  EXPECT_TRUE(proved_in_both_domains(at_least(from.shape, 0) && at_least(shape, 0) && empty, [&]<class S>(S) {
    return iff(reshape(as<S>(from), shape).when, equal_counts(from.shape, shape));
  }));
}

/// The shipped `ask_reshape`, which cuts the question into groups and simplifies, against the whole question.
LAYOUT_PROOF(reshape_groups) {
  const Layout<Size> from = any_layout(4);
  const Shape<Size>& n = from.shape;
  for (const Shape<Size>& shape : {Shape<Size>{n[0] * n[1], n[2] * n[3]},
                                   {n[0], n[1] * n[2], n[3]},
                                   {n[1], n[0], n[2] * n[3]},
                                   {n[0] * n[1] * n[2], n[3]}}) {
    Facts facts;
    facts.declare(from);
    const ViewJudgement view = ask_reshape(from, shape, facts);
    EXPECT_TRUE(proved(at_least(n, 1), iff(view.condition, has_view(from, shape)) &&
                                           implies(view.condition, same_pitch(from, view.layout))));
  }
}

LAYOUT_PROOF(collapse) {
  const Layout<Size> from = any_layout(3);
  for (const auto& axes : {std::pair(0, 1), std::pair(1, 2), std::pair(0, 2)}) {
    EXPECT_TRUE(proved_in_both_domains(at_least(from.shape, 1), [&]<class S>(S) {
      const auto [view, when] = terms(collapse(as<S>(from), axes.first, axes.second));
      return equal_counts(from.shape, view.shape) && iff(when, has_view(from, view.shape)) &&
             implies(when, same_pitch(from, view));
    }));
  }
}

LAYOUT_PROOF(split) {
  const Layout<Size> from = any_layout(2);
  const Shape<Size> sizes = symbols("m", 2);
  EXPECT_TRUE(proved_in_both_domains(at_least(from.shape, 1) && at_least(sizes, 1), [&]<class S>(S) {
    const auto [view, when] = terms(split(as<S>(from), 0, sizes));
    return iff(when, equal_counts({from.shape[0]}, sizes)) && implies(when, same_pitch(from, view));
  }));
}

Condition is_canonical(const Layout<Size>& layout) {
  Condition apart = at_least(layout.shape, 2);
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    apart = apart && ne(layout.strides[axis - 1], layout.strides[axis] * layout.shape[axis]);
  }
  return apart;
}

LAYOUT_PROOF(coalesce) {
  const Layout<Size> from = any_layout(highest_rank());
  EXPECT_TRUE(proved_on_each_path(at_least(from.shape, 1), [&] {
    const Layout<Size> runs = as<Size>(coalesce(as<Traced>(from)));
    return equal_counts(from.shape, runs.shape) && same_pitch(from, runs) && is_canonical(runs);
  }));
  const Layout<Size> a = any_layout(2);
  for (const std::size_t rank : {1, 2}) {
    const Layout<Size> b = any_layout(rank, "m", "t");
    EXPECT_TRUE(proved(is_canonical(a) && is_canonical(b) && equal_counts(a.shape, b.shape),
                       implies(same_pitch(a, b), same(a.shape, b.shape) && same(a.strides, b.strides))));
  }
}

LAYOUT_PROOF(equality) {
  const Layout<Size> a = any_layout(2);
  const Layout<Size> b = any_layout(2, "m", "t");
  EXPECT_TRUE(proved_in_both_domains(at_least(a.shape, 1) && at_least(b.shape, 1), [&]<class S>(S) {
    return iff(same_addresses(as<S>(a), as<S>(b)), equal_counts(a.shape, b.shape) && same_pitch(a, b));
  }));
}

LAYOUT_PROOF(dense) {
  const Layout<Size> layout = any_layout(highest_rank());
  const Layout<Size> line{{element_count(layout.shape)}, {1}, layout.offset};
  EXPECT_TRUE(proved_in_both_domains(at_least(layout.shape, 1), [&]<class S>(S) {
    return iff(is_dense(as<S>(layout)), same_pitch(layout, line)) && is_dense(dense(as<S>(layout).shape));
  }));
}

LAYOUT_PROOF(dense_order) {
  const Layout<Size> layout = any_layout(3);
  Condition in_some_order = false;
  Axes order{0, 1, 2};
  do {
    in_some_order = in_some_order || is_dense(layout, order);
  } while (std::ranges::next_permutation(order).found);
  EXPECT_TRUE(proved(at_least(layout.shape, 1), iff(is_dense_in_some_order(layout), in_some_order)));
}

LAYOUT_PROOF(contiguous_extent) {
  for (const Shape<Size>& shape : small_shapes(3, 3)) {
    const Layout<Size> layout{shape, symbols("s", 3), symbol("o")};
    const Shape<Size> list = listed(layout);
    EXPECT_TRUE(proved_in_both_domains(true, [&]<class S>(S) {
      const Size extent(contiguous_extent(as<S>(layout)));
      Condition consecutive = true;
      Condition law = le(extent, std::ssize(list));
      for (Int position = 0; position < std::ssize(list); ++position) {
        consecutive = consecutive && eq(list[position], list[0] + position);
        law = law && iff(consecutive, gt(extent, position));
      }
      return law;
    }));
  }
}

LAYOUT_PROOF(aligned) {
  for (const Shape<Size>& shape : small_shapes(2, 4)) {
    for (const Int width : {2, 3, 4}) {
      const Layout<Size> layout{shape, symbols("s", 2), symbol("o")};
      const Shape<Size> list = listed(layout);
      Condition loads = std::ssize(list) % width == 0;
      for (Int position = 0; position < std::ssize(list); ++position) {
        loads = loads && (position % width == 0 ? eq(floor_mod(list[position], width), 0)
                                                : eq(list[position], list[position - 1] + 1));
      }
      EXPECT_TRUE(
          proved_in_both_domains(true, [&]<class S>(S) { return iff(is_aligned(as<S>(layout), width), loads); }));
    }
  }
}

}  // namespace
}  // namespace stridewise::proof
