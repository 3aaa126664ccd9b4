// The laws of composition, tiling, overlap and simplification.
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/graph/formats/expression.hpp>

#include "proof.hpp"

namespace stridewise::proof {
namespace {

/// Whether a list of addresses is some layout of `shape`: the one that its first steps give.
Condition is_layout(const Shape<Size>& list, const Shape<Size>& shape) {
  Layout<Size> candidate = dense(shape);
  for (Size& stride : candidate.strides) stride = list[*stride.constant() % list.size()] - list[0];
  candidate.offset = list[0];
  return same(list, listed(candidate));
}

LAYOUT_PROOF(even_carry) {
  // For any rank and sizes: a predicted quotient is the true one exactly where the predicted remainder is in range.
  const Size period = symbol("period");
  const Size error = symbol("error");
  const Size remainder = symbol("remainder");
  EXPECT_TRUE(proved(in_range(remainder, period), iff(eq(error, 0), in_range(remainder + error * period, period))));

  for (const Shape<Size>& shape : {Shape<Size>{4}, {3, 2}, {2, 1, 2}, {2, 2, 2}}) {
    for (const Int divisor : {2, 3, 4}) {
      const Layout<Size> inner{shape, symbols("d", shape.size()), symbol("o")};
      Shape<Size> quotients = listed(inner);
      for (Size& entry : quotients) entry = floor_div(entry, divisor);
      // Whole periods change no remainder, so one period of each value is every case.
      const Condition one_period =
          within(inner.strides, Shape<Size>(shape.size(), divisor)) && in_range(inner.offset, divisor);
      EXPECT_TRUE(proved(one_period, iff(carries_evenly(inner, Size(divisor)), is_layout(quotients, shape))));
    }
  }
}

/// Every inner layout of these shapes that stays within the outer one, and any strides of the outer one.
LAYOUT_PROOF(compose) {
  const Layout<Size> outer{{2, 3, 2}, symbols("s", 3), symbol("o")};
  const Shape<Size> addresses = listed(outer);
  for (const Shape<Size>& shape : {Shape<Size>{3}, {4}, {2, 2}}) {
    for (const Shape<Size>& drawn : small_shapes(shape.size() + 1, 11)) {
      Layout<Size> inner{shape, {drawn.begin() + 1, drawn.end()}, drawn[0] - 1};
      inner.strides[0] -= 6;
      if (in_bounds(inner, 12).is_false()) continue;
      Shape<Size> wanted = listed(inner);
      for (Size& entry : wanted) entry = addresses[*entry.constant()];
      const Bracketed<Size> view = compose_by_carries(outer, inner);
      const Condition exists = is_layout(wanted, shape);
      EXPECT_TRUE(proved(true, implies(view.sufficient, exists) &&
                                   implies(exists, view.necessary && same(wanted, listed(view.layout)))));
    }
  }
}

LAYOUT_PROOF(carry_period) {
  const Size position = symbol("p");
  const Size rounds = symbol("rounds");
  for (const Shape<Size>& inner_sizes : small_shapes(2, 4)) {
    const Layout<Size> outer{{symbol("n"), inner_sizes[0], inner_sizes[1]}, symbols("s", 3), symbol("o")};
    const Size moved = address_at(outer, position + rounds * element_count(inner_sizes)) - address_at(outer, position);
    EXPECT_TRUE(proved(true, eq(moved, rounds * outer.strides[0])));
  }
}

LAYOUT_PROOF(refine) {
  const Shape<Size> n = symbols("n", 3);
  const Size step = symbol("step");
  const Layout<Size> outer{{n[0], n[1], n[2] * step}, symbols("s", 3)};
  for (const Size& stride : {step, step * n[2]}) {
    const Layout<Size> inner{{n[0] * n[1] * n[2]}, {stride}, symbol("o")};
    const Layout<Size> finer = refine(inner, outer);
    EXPECT_GT(finer.rank(), 1);
    EXPECT_TRUE(proved(at_least(n, 1), eq(element_count(finer.shape), inner.shape[0]) && same_pitch(inner, finer)));
  }
}

/// Any layout of rank 2 whose strides nest, with its inner axis first. `gaps` are the sizes of the gaps above each axis
/// and below the inner one.
const Shape<Size> sizes = symbols("n", 2);
const Shape<Size> gaps = symbols("m", 3);
const Layout<Size> nested{sizes, {gaps[2], gaps[2] * sizes[0] * gaps[1]}};
const Axes order{1, 0};
const Condition positive = at_least(sizes, 1) && at_least(gaps, 1);
const Condition moving = at_least(sizes, 2) && at_least(gaps, 1);

/// In digits of the address: where `nested` has each, and the copies of it that fill the rest.
const Layout<Size> positions{{sizes[1], gaps[1], sizes[0], gaps[2]}, {1, 0, sizes[1], 0}};
const Layout<Size> copies{gaps, {nested.strides[1] * sizes[1], gaps[2] * sizes[0], 1}};
const Size capacity = element_count(sizes) * element_count(gaps);

Condition same_map(const Layout<Size>& a, const Layout<Size>& b) {
  return eq(element_count(a.shape), element_count(b.shape)) && same_pitch(a, b);
}

LAYOUT_PROOF(left_inverse) {
  const Shape<Size> index = symbols("i", 2);
  const Shape<Size> digits{index[1], 0, index[0], 0};
  EXPECT_TRUE(proved(true, eq(address(dense(positions.shape), digits), address(nested, index)) &&
                               eq(address(positions, digits), address(dense(sizes), index))));
  // It may send the gaps anywhere, and counts the upper one as more of the inner axis.
  const Layout<Size> given{{sizes[1], gaps[1] * sizes[0], gaps[2]}, {1, sizes[1], 0}};
  EXPECT_TRUE(proved(true, eq(address(given, {index[1], index[0], 0}), address(positions, digits))));
  const auto [back, when] = left_inverse(nested, order);
  EXPECT_TRUE(proved(moving, when && same_map(back, given)));
}

LAYOUT_PROOF(right_inverse) {
  const Layout<Size> back = right_inverse(nested, order).layout;
  const Size reached = select(eq(gaps[2], 1), sizes[0], 1);
  const Size rounds = select(eq(gaps[2], 1) && eq(gaps[1], 1), sizes[1], 1);
  EXPECT_TRUE(proved(moving, same_map(back, {{rounds, reached}, {1, sizes[1]}})));
}

LAYOUT_PROOF(inverse) {
  const Layout<Size> layout = any_layout(2);
  const Shape<Size> index = symbols("i", 2);
  const Condition sorted = ge(magnitude(layout.strides[1]), magnitude(layout.strides[0]));
  EXPECT_TRUE(proved_in_both_domains(within(index, layout.shape) && sorted, [&]<class S>(S) {
    const auto [back, when] = terms(inverse(as<S>(layout), order));
    const detail::Rising<S> rising(as<S>(layout), order);
    const Layout<Size> sources = as<Size>(rising.positions);
    const auto turned = [&](std::size_t axis) {
      return select(lt(layout.strides[axis], 0), layout.shape[axis] - 1 - index[axis], index[axis]);
    };
    const Shape<Size> digits{turned(1), turned(0)};
    const Size relative = address(layout, index) - address_span(layout).lowest;
    return same_map(back, sources) && eq(address(sources, digits), address(dense(layout.shape), index)) &&
           implies(when, eq(relative, address(dense(sources.shape), digits)));
  }));
}

LAYOUT_PROOF(complement) {
  EXPECT_TRUE(proved(positive, is_dense(joined(copies, nested), {0, 4, 1, 3, 2})));
  const auto [found, when] = complement(nested, order, capacity);
  EXPECT_TRUE(proved(moving, when && same_map(found, copies)));
}

/// With its complement, the tiler visits each position once, and the tiler's own axes come last.
LAYOUT_PROOF(divide) {
  const Layout<Size> tiler{{sizes[0]}, {gaps[2]}};
  const Layout<Size> from{{gaps[1] * sizes[0] * gaps[2]}, {symbol("s")}};
  const Tiling<Size> tiling = division(from, tiler, {0});
  EXPECT_EQ(tiling.outer, from);
  EXPECT_TRUE(proved(moving, tiling.when && same_map(tiling.inner, joined(axes_of(copies, 1, 3), tiler))));
}

LAYOUT_PROOF(product) {
  const Layout<Size> block{{sizes[0]}, {gaps[2]}};
  const Layout<Size> grid = dense<Size>({gaps[1] * gaps[2]});
  const Tiling<Size> tiling = repetition(block, grid, {0});
  EXPECT_TRUE(
      proved(moving, tiling.when && same_map(tiling.outer, axes_of(copies, 1, 3)) && same_map(tiling.inner, grid)));
}

Condition collide(const Layout<Size>& a, const Layout<Size>& b, bool distinct) {
  const Shape<Size> first = symbols("i", a.rank());
  const Shape<Size> second = symbols("j", b.rank());
  return within(first, a.shape) && within(second, b.shape) && eq(address(a, first), address(b, second)) &&
         !(distinct && same(first, second));
}

Condition any_equal(const Shape<Size>& a, const Shape<Size>& b, bool distinct) {
  std::vector<Condition> pairs;
  for (std::size_t first = 0; first < a.size(); ++first) {
    for (std::size_t second = distinct ? first + 1 : 0; second < b.size(); ++second)
      pairs.push_back(eq(a[first], b[second]));
  }
  return any(std::move(pairs));
}

Facts declared(const Layout<Size>& layout) {
  Facts facts;
  facts.declare(layout);
  return facts;
}

LAYOUT_PROOF(overlap) {
  for (const Shape<Size>& shape : small_shapes(2, 3)) {
    const Layout<Size> layout{shape, symbols("s", 2)};
    const Judgement overlap = ask_overlap(layout, declared(layout));
    EXPECT_TRUE(proved(true, iff(overlap.condition, any_equal(listed(layout), listed(layout), true))));
  }
  // The search on constants runs on no symbol. Its answers are checked one by one, on layouts too large to list.
  for (const Shape<Size>& drawn : small_shapes(3, 4)) {
    const Layout<Size> layout{{5, 90, 70}, {drawn[0] * 1201, drawn[1] * 31 + 50, 60 - drawn[2] * 43}};
    if (const std::optional<Collision> found = find_overlap(*constant(layout))) {
      EXPECT_TRUE(within(found->first, layout.shape).is_true() && within(found->second, layout.shape).is_true());
      EXPECT_TRUE(found->first != found->second && address(layout, found->first) == address(layout, found->second));
    } else {
      EXPECT_TRUE(proved(true, !collide(layout, layout, true)));
    }
  }
}

LAYOUT_PROOF(overlap_between) {
  for (const Shape<Size>& drawn : small_shapes(2, 3)) {
    const Layout<Size> a{{2, 3}, {drawn[0] + 3, 1}};
    const Layout<Size> b{{3, 2}, {-drawn[1] * 2, 1}, symbol("o")};
    const Judgement overlap = ask_overlap(a, b, declared(b));
    EXPECT_TRUE(proved(true, iff(overlap.condition, any_equal(listed(a), listed(b), false))));
  }
}

LAYOUT_PROOF(nested_axis) {
  const Size step = symbol("step");
  const Size steps = symbol("steps");
  const Size others = symbol("others");
  const Size reach = symbol("reach");
  const Size divisor = symbol("divisor");
  EXPECT_TRUE(proved(gt(step, reach) && le(magnitude(others), reach), implies(eq(steps * step, others), eq(steps, 0))));
  const Size moved = symbol("moved");
  EXPECT_TRUE(proved(lt(magnitude(moved), divisor), implies(eq(moved, others * divisor), eq(moved, 0))));
}

/// The step for any rank: if the axes so far reach less than the stride that would continue them, then the next one
/// either collides with the last, or passes them all and keeps that so.
LAYOUT_PROOF(overlap_chain) {
  const Size reach = symbol("reach");
  const Size stride = symbol("stride");
  const Size size = symbol("size");
  const Size times = symbol("times");
  const Size next_size = symbol("outer");
  const Size next = times * stride;
  EXPECT_TRUE(
      proved(ge(stride, 1) && ge(size, 2) && ge(next_size, 2) && in_range(reach, size * stride) && ge(times, size),
             gt(next, reach) && lt(reach + (next_size - 1) * next, next_size * next)));
  const Layout<Size> layout{symbols("size", 3), {12, -2, 4}};
  EXPECT_TRUE(proved(collide(layout, layout, true), ask_overlap(layout, declared(layout)).condition));
}

LAYOUT_PROOF(least_collision) {
  for (const Shape<Size>& drawn : small_shapes(3, 3)) {
    const Layout<Size> layout{symbols("size", 3), {drawn[0] + 4, -drawn[1] - 1, drawn[2] + 1}};
    EXPECT_TRUE(proved(collide(layout, layout, true), ask_overlap(layout, declared(layout)).condition));
  }
}

/// One instance of each rewrite, with the facts that it needs.
LAYOUT_PROOF(simplify) {
  const std::vector<std::pair<const char*, const char*>> instances{
      {"A*B*C == A*B", "True"},
      {"A*B + C == 2", "True"},
      {"A*B - A - B + 1 >= 1", "True"},
      {"A*B >= A*C", "True"},
      {"min(A, B) >= 3 or max(A, 4) == 4", "True"},
      {"(B if A == 1 else A*B) == C", "True"},
      {"4*(A // 4) == A", "True"},
      {"A // 3 >= B or A // 3 == 2", "True"},
      {"(A*B + C) // B == A", "C < B"},
      {"1 % A == 0", "True"},
      {"A % 4 == 0 and B > 2", "A % 8 == 0"},
      {"A % 12 == B", "A % 4 == 0 and A % 6 == 0"},
      {"(A*B) % 2 == C - 1", "(A*B) % 4 == 0"},
      {"A > C + 1 and C == 2", "A > B and B > C"},
      {"A == 1 or (A >= 2 and B == 3) or (B == 3 and C == 1)", "True"},
  };
  for (const auto& [text, assumed] : instances) {
    Facts facts;
    facts.declare(Shape<Size>{symbol("A"), symbol("B"), symbol("C")});
    facts.assume(parse_condition(assumed));
    const Condition simpler = judge(parse_condition(text), facts).condition;
    EXPECT_NE(simpler, parse_condition(text)) << text;
    EXPECT_TRUE(proved(facts.stated(), iff(simpler, parse_condition(text)))) << text;
  }
}

}  // namespace
}  // namespace stridewise::proof
