// Symbolic answers against enumeration at every small value of the symbols.
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/view_chain.hpp>
#include <stridewise/algebra/views.hpp>
#include <stridewise/verifier/views.hpp>

#include "layout_property.hpp"

namespace stridewise {
namespace {

using namespace enumeration;
using generators::between;
using Symbolic = Layout<Size>;

const Size A = Size::symbol("A");
const Size B = Size::symbol("B");
const Size C = Size::symbol("C");
const Size P = Size::symbol("P");

constexpr Int most_elements = 600;

/// Facts about A, B, C and P, and the small values at which they hold.
struct World {
  explicit World(std::initializer_list<Symbolic> layouts, const Condition& assumed = common_assumption()) {
    const Int least = *between(0, 4) == 4 ? 0 : 1;
    facts.declare(Shape<Size>{A, B, C}, least);
    facts.declare(P);
    for (const Symbolic& layout : layouts) facts.declare(layout, least);
    facts.assume(assumed);
    const Condition stated = facts.stated();
    const Int third = *between(3, 8);
    for (const Shape<Int>& index : indices({5, 5, 5, 2})) {
      const auto value = [&](std::size_t axis) { return index[axis] == 4 ? third + 1 : index[axis]; };
      const Bindings at{{"A", value(0)}, {"B", value(1)}, {"C", value(2)}, {"P", index[3] * third - 2 + index[0] % 2}};
      if (evaluate(stated, at)) points.push_back(at);
    }
    RC_PRE(!points.empty());
  }

  static Condition common_assumption() {
    const std::vector<Condition> choices{eq(floor_mod(A, 2), 0),
                                         eq(floor_mod(B, C), 0) && ge(C, 1),
                                         eq(A, B),
                                         eq(C, A * B),
                                         ge(P, A),
                                         ge(A, 2),
                                         le(B, 2),
                                         lt(A, B),
                                         eq(A, 2) || eq(A, 4),
                                         ne(A, C)};
    const Int choice = *between(0, 2 * std::ssize(choices));
    return choice > std::ssize(choices) ? choices[choice - std::ssize(choices) - 1] : true;
  }

  /// `truth` gives nothing where the sizes are too large to enumerate.
  void check(const Judgement& judgement, const std::function<std::optional<bool>(const Bindings&)>& truth) const {
    RC_LOG() << to_string(facts.stated()) << " gives " << to_string(judgement.verdict) << ": "
             << to_string(judgement.condition);
    HOLDS(judgement.verdict != Holds::always || judgement.condition.is_true());
    HOLDS(judgement.verdict != Holds::never || (judgement.condition.is_false() && judgement.fails_at));
    HOLDS(judgement.verdict != Holds::when || (judgement.holds_at && judgement.fails_at));
    for (const auto& [example, outcome] : {std::pair(judgement.holds_at, true), std::pair(judgement.fails_at, false)}) {
      HOLDS(!example || (evaluate(facts.stated(), *example) && truth(*example) != !outcome));
    }
    for (const Bindings& at : points) {
      const bool claimed = evaluate(judgement.condition, at);
      if (!claimed && judgement.open && evaluate(judgement.open->region, at)) continue;
      HOLDS(truth(at) != !claimed);
    }
  }

  /// `wanted` gives the addresses that the view must have, or nothing where the question is ill-posed.
  void check(const ViewJudgement& view, const Shape<Size>& shape,
             const std::function<std::optional<Addresses>(const Bindings&)>& wanted) const {
    check(view, [&](const Bindings& at) -> std::optional<bool> {
      const Shape<Int> sizes = evaluate(shape, at);
      if (element_count(sizes) > most_elements) return std::nullopt;
      const std::optional<Addresses> list = wanted(at);
      if (!list || !as_layout(*list, sizes)) return false;
      if (evaluate(view.condition, at)) {
        HOLDS(evaluate(view.layout.shape, at) == sizes && addresses(evaluate(view.layout, at)) == list);
      }
      return true;
    });
  }

  /// A question may be refused only where it is ill-posed at every size.
  template <class Ask>
  auto unless_refused(const Ask& ask, const std::function<bool(const Bindings&)>& posed) const {
    try {
      return std::optional(ask());
    } catch (const Error&) {
      HOLDS(std::ranges::none_of(points, posed));
      return std::optional<decltype(ask())>();
    }
  }

  Facts facts;
  std::vector<Bindings> points;
};

/// Z3 is slow on some of what stays open, so it gets a moment only.
template <class AnyJudgement>
AnyJudgement briefly_settled(AnyJudgement judgement, const Facts& facts) {
  settle(judgement, facts, std::chrono::milliseconds(20));
  return judgement;
}

NAMED_PROPERTY(LayoutLaw, simplify, 3) {
  const World world({}, *between(0, 1) == 0 ? World::common_assumption() : *generators::condition(1));
  const Size size = *generators::size_expression(3);
  const Condition condition = *generators::condition();
  const Size simpler = world.facts.simplify(size);
  const SizeRange range = world.facts.range(size);
  for (const Bindings& at : world.points)
    HOLDS(evaluate(simpler, at) == evaluate(size, at) && range.contains(evaluate(size, at)));
  world.check(briefly_settled(judge(condition, world.facts), world.facts),
              [&](const Bindings& at) { return evaluate(condition, at); });
}

SYMBOLIC_PROPERTY(reshape_is_exact) {
  const Symbolic from = *generators::symbolic_layout();
  Shape<Size> shape = *generators::regrouped(from.shape);
  if (!shape.empty() && *between(0, 5) == 5) shape.back() = *generators::size_expression(1);
  if (!shape.empty()) RC_PRE(!is_false(ge(shape.back(), 0)));
  const World world({from});
  const auto view = world.unless_refused(
      [&] { return ask_reshape(from, shape, world.facts); },
      [&](const Bindings& at) {
        return as_layout(addresses(evaluate(dense(from.shape), at)), evaluate(shape, at)).has_value();
      });
  if (!view) return;
  HOLDS(!view->open);
  world.check(briefly_settled(*view, world.facts), shape,
              [&](const Bindings& at) { return addresses(evaluate(from, at)); });
}

Symbolic positions_in(const Shape<Size>& shape) {
  Symbolic inner = dense(*generators::regrouped(shape));
  inner = transpose(inner, *generators::permutation(inner.rank()));
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
    const std::vector<SliceRange<Size>> slices{{}, {}, {}, {}, {1}, {{}, 2}, {{}, {}, 2}, {{}, {}, -1}};
    inner = slice(inner, axis, slices[*between(0, 7)]).layout;
  }
  return inner;
}

SYMBOLIC_PROPERTY(compose_is_exact_outside_its_open_cases) {
  const Symbolic outer = *generators::symbolic_layout(3);
  const Symbolic inner = *between(0, 2) == 2 ? *generators::symbolic_layout(2) : positions_in(outer.shape);
  const World world({outer, inner});
  const auto wanted = [&](const Bindings& at) {
    return composed(addresses(evaluate(outer, at)), addresses(evaluate(inner, at)));
  };
  const auto view = world.unless_refused([&] { return ask_compose(std::span(&outer, 1), inner, world.facts); },
                                         [&](const Bindings& at) { return wanted(at).has_value(); });
  if (view) world.check(briefly_settled(*view, world.facts), inner.shape, wanted);
}

SYMBOLIC_PROPERTY(overlap_is_exact_outside_its_open_cases) {
  const Symbolic layout = *generators::symbolic_layout(3);
  const World world({layout});
  world.check(briefly_settled(ask_overlap(layout, world.facts), world.facts),
              [&](const Bindings& at) { return repeats(addresses(evaluate(layout, at))); });
}

SYMBOLIC_PROPERTY(overlap_of_two_is_exact_outside_its_open_cases) {
  const Symbolic a = *generators::symbolic_layout(2);
  const Symbolic b = *between(0, 1) == 0 ? Symbolic{a.shape, a.strides, *generators::size_expression(1)}
                                         : *generators::symbolic_layout(2);
  const World world({a, b});
  world.check(briefly_settled(ask_overlap(a, b, world.facts), world.facts),
              [&](const Bindings& at) { return meet(addresses(evaluate(a, at)), addresses(evaluate(b, at))); });
}

SYMBOLIC_PROPERTY(a_chain_is_one_view_exactly_where_its_addresses_are) {
  const Symbolic start = *generators::symbolic_layout(3);
  const World world({start});
  ViewChain chain(start, world.facts);
  std::vector<Symbolic> stack{start};
  for (Int rounds = *between(1, 3); rounds > 0; --rounds) {
    const Shape<Size> shape = *generators::regrouped(stack.back().shape);
    const Axes order = *generators::permutation(shape.size());
    chain.reshape(shape);
    chain.take({transpose(chain.current(), order), true});
    stack.push_back(transpose(dense(shape), order));
  }
  world.check(briefly_settled(chain.judgement(), world.facts), stack.back().shape, [&](const Bindings& at) {
    Addresses list = addresses(evaluate(stack.back(), at));
    for (std::size_t level = stack.size() - 1; level-- > 0;)
      list = *composed(addresses(evaluate(stack[level], at)), list);
    return list;
  });
}

SYMBOLIC_PROPERTY(divide_and_product_agree_with_the_constant_forms) {
  const Symbolic layout = *generators::symbolic_layout(2);
  const Symbolic other{{std::array<Size, 4>{2, A, B, 4}[*between(0, 3)]}, {*between(1, 2)}};
  const World world({layout});
  const bool divides = *between(0, 1) == 0;
  try {
    const ViewJudgement tiles =
        divides ? ask_divide(layout, other, world.facts) : ask_product(layout, other, world.facts);
    world.check(tiles, [&](const Bindings& at) {
      const Layout<Int> first = evaluate(layout, at);
      const Tiled fixed = divides ? divide(first, evaluate(other, at)) : product(first, evaluate(other, at));
      HOLDS(!evaluate(tiles.condition, at) || addresses(fixed.layout) == addresses(evaluate(tiles.layout, at)));
      return fixed.when;
    });
  } catch (const Undecided&) {
    RC_DISCARD("the order of the strides depends on the sizes");
  }
}

/// The symbolic forms of the other operations agree with the constant ones, which the laws hold against enumeration.
SYMBOLIC_PROPERTY(storage_and_tiling_agree_with_the_constant_forms) {
  const Symbolic layout = *generators::symbolic_layout(3);
  const World world({layout});
  const auto agree = [&](const auto& question) {
    world.check(judge(question(layout), world.facts),
                [&](const Bindings& at) { return question(evaluate(layout, at)); });
  };
  agree([](const auto& any) { return is_dense_in_some_order(any); });
  agree([](const auto& any) { return is_aligned(any, 2); });
  agree([](const auto& any) { return in_bounds(any, 12); });
  try {
    const Axes order = stride_order(layout, world.facts);
    const ViewJudgement copies = judge(complement(layout, order, 24), world.facts);
    world.check(copies, [&](const Bindings& at) {
      const Conditional<Int> fixed = complement(evaluate(layout, at), 24);
      HOLDS(!fixed.when || addresses(fixed.layout) == addresses(evaluate(copies.layout, at)));
      return fixed.when;
    });
    world.check(judge(inverse(layout, order), world.facts),
                [&](const Bindings& at) { return inverse(evaluate(layout, at)).when; });
  } catch (const Undecided&) {  // The order of the strides depends on the sizes.
    return;
  }
}

}  // namespace
}  // namespace stridewise
