#include <algorithm>

#include <stridewise/algebra/questions.hpp>
#include <stridewise/lowering/map_sizes.hpp>
#include <stridewise/lowering/planner/lift.hpp>
#include <stridewise/lowering/planner/symbolic.hpp>

namespace stridewise::lowering {
namespace {

constexpr int most_samples = 5;
constexpr std::size_t candidates_tried = 6;
/// No one of them is a product of others, and all are aligned.
constexpr std::array<Int, 8> usual_sizes{48, 80, 112, 176, 208, 272, 304, 368};
/// For a symbol that is in the last two axes of no tensor.
constexpr std::array<Int, 4> usual_batches{6, 10, 14, 22};

/// Narrows the sizes by each wish that can still be met.
class Wishes {
 public:
  Wishes(const Facts& facts, const Condition& needed) : facts_(facts) { wish(needed); }

  bool wish(const Condition& condition) {
    if (sizes && !evaluate(condition, *sizes)) {
      std::optional<Bindings> found = facts_.find_sizes(condition).sizes;
      if (!found) return false;
      sizes = std::move(found);
    } else if (!sizes) {
      sizes = facts_.find_sizes(condition).sizes;
    }
    facts_.assume(condition);
    return true;
  }

  /// Each symbol has its usual value, or else one near it.
  void approach(const Bindings& usual) {
    for (const auto& [name, value] : usual) {
      const Size symbol = Size::symbol(name);
      if (!sizes || wish(eq(symbol, value)) || wish(eq(symbol, value + 1))) continue;
      for (Int least = value; least > 1 && !wish(ge(symbol, least));) least /= 2;
    }
  }

  std::optional<Bindings> sizes;

 private:
  Facts facts_;
};

/// A symbolic stride is taken to leave a gap after the axes that follow it, and to be 1 if none does.
Bindings usual_values(std::span<const Layout<Size>> layouts, Bindings values) {
  const auto suppose = [&](const Size& size, const auto& value) {
    for (const std::string& name : symbols_of(size)) values.emplace(name, value());
  };
  for (const std::span<const Int> usual : {std::span<const Int>(usual_sizes), {usual_batches}}) {
    for (const Layout<Size>& layout : layouts) {
      const std::size_t axes =
          usual.data() == usual_sizes.data() ? std::min<std::size_t>(layout.rank(), 2) : layout.rank();
      for (const Size& size : std::span(layout.shape).last(axes))
        suppose(size, [&] { return usual[values.size() % usual.size()]; });
    }
  }
  for (const Layout<Size>& layout : layouts) {
    suppose(layout.offset, [] { return 16; });
    Int reach = 0;
    for (const bool known : {true, false}) {
      for (std::size_t axis = layout.rank(); axis-- > 0;) {
        const Size& stride = layout.strides[axis];
        if (known && stride != 1) continue;
        suppose(stride, [&] { return reach == 0 ? 1 : round_up(reach, 16) + 16; });
        reach = std::max(reach, checked_abs(evaluate(stride * layout.shape[axis], values)));
      }
    }
  }
  return values;
}

/// The ways in which each requirement of the shapes can be met.
std::vector<Condition> ways_to_fit(const Condition& fits) {
  std::vector<Condition> ways;
  for (const Condition& part : conjuncts(fits)) {
    const auto options = part.is_comparison() ? std::span(&part, 1) : part.parts();
    ways.insert(ways.end(), options.begin(), options.end());
  }
  return ways;
}

/// Whether it says that two sizes are equal, and not that one is 1.
bool stretches_nothing(const Condition& way) {
  return way.is_comparison() && (way.size().monomials().size() > 1 || std::abs(way.size().constant_term()) != 1);
}

/// Our kernel on the loops as they are written.
PlanOf<Size> plain_loops(const ContractionOf<Size>& contraction, const IndicesOf<Size>& indices) {
  if (contraction.epilogue.empty()) return {.steps = {indices.nest}};
  FinishOf<Size> finish{indices.nest, indices.epilogue};
  if (finish.copy.copy) return {.steps = {finish}};
  PlanOf<Size> plan;
  NestOf<Size> sums = indices.nest;
  if (const DType compute = compute_type(contraction.dtype); compute != contraction.result_dtype) {
    const Layout<Size> scratch = dense(contraction.layouts[result].shape);
    plan.scratch.push_back({compute, element_count(scratch.shape)});
    sums.starts[result] = {first_scratch, 0};
    for (std::size_t axis = 0; axis < scratch.rank(); ++axis) sums.kept[axis].strides[result] = scratch.strides[axis];
  }
  finish.copy.copy = true;
  finish.copy.summed.clear();
  finish.copy.starts[left] = sums.starts[result];
  for (std::size_t axis = 0; axis < sums.kept.size(); ++axis) {
    finish.copy.kept[axis].strides = {sums.kept[axis].strides[result], 0, indices.nest.kept[axis].strides[result]};
  }
  plan.steps = {sums, finish};
  return plan;
}

/// Adds a case that admits `sizes`, if one is found.
bool add_case(GuardedPlan& guarded, const Bindings& sizes, const Condition& fits, Preferences preferences) {
  const SizeSpace& space = guarded.space();
  Condition when;
  for (const Condition& way : ways_to_fit(fits)) when = when && (evaluate(way, sizes) ? way : true);
  for (const auto& [name, value] : sizes) when = when && (value == 1 ? eq(Size::symbol(name), 1) : true);
  Substitution equal;
  for (const Facts known = space.facts.with(when); const std::string& name : space.symbols) {
    if (const Size value = known.simplify(Size::symbol(name)); value != Size::symbol(name)) equal[name] = value;
  }
  const IndicesOf<Size> indices =
      indices_of(map_sizes(guarded.contraction(), [&](const Size& size) { return substitute(size, equal); }));
  for (const LoopsOf<Size>* loops : {&indices.nest.kept, &indices.nest.summed}) {
    for (const LoopOf<Size>& loop : *loops) {
      when = when && (evaluate(loop.extent, sizes) > 0 ? ge(loop.extent, 1) : eq(loop.extent, 0));
      for (const Size& stride : loop.strides)
        when = when && (evaluate(stride, sizes) < 0 ? lt(stride, 0) : ge(stride, 0));
    }
  }
  const Facts facts = space.facts.with(when);
  std::size_t tried = 0;
  for (const Candidate& candidate : search(at_sizes(guarded.contraction(), sizes), guarded.target(), preferences)) {
    std::optional<PlanOf<Size>> plan = lift(candidate.plan, indices, sizes, guarded.target(), facts);
    if (!plan) continue;
    if (++tried > candidates_tried) break;
    GuardedPlan longer = guarded;
    try {
      longer.add(std::move(*plan), when, equal);
    } catch (const Refused&) {  // It rested on a coincidence.
      continue;
    }
    if (!evaluate(longer.cases().back().guard, sizes)) continue;
    guarded = std::move(longer);
    return true;
  }
  return false;
}

}  // namespace

Bindings typical_sizes(std::span<const Layout<Size>> layouts, const SizeSpace& space, const Bindings& given) {
  for (const auto& [name, value] : given) space.require_symbol(name);
  if (space.symbols.empty()) return {};
  Wishes wishes(space.facts, true);
  if (!wishes.sizes && space.facts.rules_out(true)) throw Error("the assumptions contradict each other");
  if (!wishes.sizes) throw Undecided("no sizes were found that satisfy the assumptions");
  for (const auto& [name, value] : given) {
    if (!wishes.wish(eq(Size::symbol(name), value)))
      throw Error(name + " = " + std::to_string(value) + " breaks what is assumed of the sizes");
  }
  for (const Layout<Size>& layout : layouts) {
    for (const Size& size : layout.shape) {
      const bool compound = !size.constant() && lone_symbol(size) == nullptr;
      if (compound && !wishes.wish(ge(size, 16))) wishes.wish(ge(size, 2));
    }
  }
  wishes.approach(usual_values(layouts, given));
  return wishes.sizes.value();
}

void check_can_be_one_to_one(const Layout<Size>& output, const Facts& facts, const Bindings& typical) {
  if (constant(output) || ask_overlap(output, facts).verdict == Holds::always)
    check_one_to_one(evaluate(output, typical));
}

GuardedPlan search(const ContractionOf<Size>& contraction, const Target& target, const SizeSpace& space,
                   Preferences preferences, const Bindings& typical) {
  GuardedPlan guarded(contraction, target, space);
  const std::vector<Layout<Size>> layouts = layouts_of(contraction);
  if (std::ranges::all_of(layouts, [](const Layout<Size>& layout) { return constant(layout).has_value(); })) {
    guarded.add(with_symbols(search(at_sizes(contraction, {}), target, preferences).front().plan));
    return guarded;
  }
  const IndicesOf<Size> indices = indices_of(contraction);
  Bindings usual = typical_sizes(layouts, space, typical);
  // Cases for sizes far from the usual ones would only lengthen the plan.
  Condition open = indices.fits && !ask_overlap(contraction.layouts[result], space.facts).condition;
  for (const auto& [name, value] : usual) {
    const Size symbol = Size::symbol(name);
    if (value > 0) open = open && ge(symbol, 1) && le(symbol, checked_add(checked_mul(value, 2), usual_sizes[0]));
  }
  for (int sample = 0; sample < most_samples; ++sample) {
    Wishes wishes(space.facts, open);
    if (!wishes.sizes) break;
    for (const Condition& way : ways_to_fit(indices.fits)) {
      if (stretches_nothing(way)) wishes.wish(way);
    }
    wishes.approach(usual);
    const Bindings sizes = wishes.sizes.value();
    bool added = false;
    try {
      added = add_case(guarded, sizes, indices.fits, preferences);
    } catch (const Overflow&) {
      for (auto& [name, value] : usual) value = std::max<Int>(std::min<Int>(value, 2), value / 16);
      continue;
    }
    if (added) open = open && !guarded.cases().back().guard;
    if (!added && sample > 0) break;
    if (!added) usual = typical_sizes(layouts, space);
  }
  Condition covered = false;
  for (const GuardedPlan::Case& known : guarded.cases()) covered = covered || known.guard;
  if (!space.facts.proves(covered)) guarded.add(plain_loops(contraction, indices));
  return guarded;
}

GuardedPlan lower(const ContractionOf<Size>& contraction, const Target& target, const Facts& facts,
                  Preferences preferences, const Bindings& typical) {
  check_types(contraction.dtype, contraction.result_dtype, contraction.alignment, target);
  const SizeSpace space = space_of(layouts_of(contraction), facts);
  const Bindings sizes = typical_sizes(layouts_of(contraction), space, typical);
  check_can_be_one_to_one(contraction.layouts[result], space.facts, sizes);
  return search(contraction, target, space, preferences, sizes);
}

}  // namespace stridewise::lowering
