// Symbolic overlap within one layout: is there a difference of indices, not all 0, that moves the address by 0?
#include <numeric>

#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/simplifier.hpp>
#include <stridewise/algebra/views.hpp>

namespace stridewise {
namespace {

constexpr Int most_constant_differences = Int{1} << 16;
constexpr Int most_symbolic_differences = 128;

/// Whether the axis can be in no collision: one step passes all that the others reach, or all its steps stay below a
/// common divisor of the other strides. Law nested-axis.
bool is_nested(const Layout<Size>& layout, std::size_t axis, const Facts& facts) {
  const Layout<Size> others = detail::without_axis(layout, axis);
  const AddressSpan<Size> span = address_span(others);
  const Size step = magnitude(layout.strides[axis]);
  const Size divisor = magnitude(Size(common_factor(others.strides)));
  const Condition below = gt(step, 0) && lt((layout.shape[axis] - 1) * step, divisor);
  return facts.proves(le(layout.shape[axis], 1) || gt(step, span.highest - span.lowest) || below);
}

/// Merges the axes that continue one another, in any order or direction. That changes no collision.
Layout<Size> with_runs_merged(Layout<Size> layout) {
  for (std::size_t inner = 0; inner < layout.rank(); ++inner) {
    const Size continued = layout.strides[inner] * layout.shape[inner];
    const Size reversed = -continued;
    for (std::size_t outer = 0; outer < layout.rank(); ++outer) {
      if (outer == inner || (layout.strides[outer] != continued && layout.strides[outer] != reversed)) continue;
      layout.shape[inner] *= layout.shape[outer];
      return with_runs_merged(detail::without_axis(layout, outer));
    }
  }
  return layout;
}

std::optional<Layout<Size>> without_a_nested_axis(const Layout<Size>& layout, const Facts& facts) {
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (is_nested(layout, axis, facts)) return detail::without_axis(layout, axis);
  }
  return std::nullopt;
}

/// Collisions of two axes of which one stride is a multiple of the other. Where every pair is such, there are no
/// others, and `exact` says so. Law overlap-chain.
struct PairCollisions {
  Condition found = false;
  bool exact = true;
};

PairCollisions pair_collisions(const Layout<Size>& layout, const Facts& facts) {
  const auto collision = [&](std::size_t outer, std::size_t inner) -> std::optional<Condition> {
    const Size& stride = layout.strides[outer];
    std::optional<Size> steps = exact_quotient(stride, layout.strides[inner]);
    if (!steps && facts.simplify(floor_mod(stride, layout.strides[inner])) == 0) {
      steps = floor_div(stride, layout.strides[inner]);
    }
    if (!steps) return std::nullopt;
    return facts.simplify(ge(layout.shape[outer], 2) && lt(magnitude(*steps), layout.shape[inner]));
  };
  PairCollisions result;
  for (std::size_t a = 0; a < layout.rank(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      std::optional<Condition> found = collision(a, b);
      if (!found) found = collision(b, a);
      result.found = result.found || found.value_or(false);
      result.exact = result.exact && found;
    }
  }
  return result;
}

/// Tries each difference on all axes but one, and solves for that one.
class DifferenceSearch {
 public:
  DifferenceSearch(Layout<Size> layout, const Facts& facts) : layout_(std::move(layout)) {
    // Where the common factor is 0, any axis that moves collides anyway.
    const Size common(common_factor(layout_.strides));
    for (Size& stride : layout_.strides) stride = *exact_quotient(stride, common);
    constant_ = std::ranges::all_of(layout_.strides, [](const Size& stride) { return stride.constant().has_value(); });
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      reach_.push_back(std::min(facts.range(layout_.shape[axis] - 1).highest, least_collision_bound(axis)));
    }
    solved_ = static_cast<std::size_t>(std::ranges::max_element(reach_) - reach_.begin());
    reach_[solved_] = 0;
  }

  /// Nothing if there are too many differences to try.
  [[nodiscard]] std::optional<Condition> collisions() const {
    Shape<Int> box;
    Wide count = 1;
    for (const Int reach : reach_) {
      count *= 2 * Wide{reach} + 1;
      if (count > (constant_ ? most_constant_differences : most_symbolic_differences)) return std::nullopt;
      box.push_back(2 * reach + 1);
    }
    std::vector<Condition> parts;
    std::vector<Shape<Int>> least;
    for (auto position = static_cast<Int>(count / 2 + 1); position < count; ++position) {  // The others are negations.
      Shape<Int> steps = index_at(box, position);
      Size moved;
      for (std::size_t axis = 0; axis < steps.size(); ++axis) {
        moved += layout_.strides[axis] * (steps[axis] - reach_[axis]);
        steps[axis] = checked_abs(steps[axis] - reach_[axis]);
      }
      const Size& stride = layout_.strides[solved_];
      if (!constant_) {
        parts.push_back(fits(steps) && eq(floor_mod(moved, stride), 0) &&
                        le(magnitude(moved), (layout_.shape[solved_] - 1) * magnitude(stride)));
      } else if (floor_mod(moved, stride) == 0) {
        steps[solved_] = checked_abs(floor_div(moved, stride).constant_term());
        keep_if_least(steps, least);
      }
    }
    for (const Shape<Int>& steps : least) parts.push_back(fits(steps));
    return any(std::move(parts));
  }

 private:
  /// No step of a least collision is longer than the largest of the other strides. Law least-collision.
  [[nodiscard]] Int least_collision_bound(std::size_t axis) const {
    Int largest = 0;
    Int common = constant_ ? checked_abs(layout_.strides[axis].constant_term()) : 1;
    for (std::size_t other = 0; other < layout_.rank(); ++other) {
      if (other == axis) continue;
      const std::optional<Int> stride = layout_.strides[other].constant();
      if (!stride) return SizeRange::infinity;
      largest = std::max(largest, checked_abs(*stride));
      common = std::gcd(common, *stride);
    }
    return floor_div(largest, common);
  }

  static void keep_if_least(const Shape<Int>& steps, std::vector<Shape<Int>>& least) {
    const auto within = [](const Shape<Int>& a, const Shape<Int>& b) {
      return std::ranges::equal(a, b, std::less_equal<>());
    };
    if (std::ranges::any_of(least, [&](const Shape<Int>& other) { return within(other, steps); })) return;
    std::erase_if(least, [&](const Shape<Int>& other) { return within(steps, other); });
    least.push_back(steps);
  }

  [[nodiscard]] Condition fits(const Shape<Int>& steps) const {
    Condition fit = true;
    for (std::size_t axis = 0; axis < steps.size(); ++axis) fit = fit && gt(layout_.shape[axis], steps[axis]);
    return fit;
  }

  Layout<Size> layout_;
  bool constant_;
  Shape<Int> reach_;
  std::size_t solved_;
};

OpenCases any_difference(const Layout<Size>& layout, const Condition& region) {
  OpenCases open{.region = region, .affirms = true};
  open.reason =
      "the strides neither divide nor pass one another, so the condition may need a common divisor of symbols";
  Shape<Size> least;
  for (const Size& size : layout.shape) least.push_back(1 - size);
  const Shape<Size> difference = unknown_index(least, layout.shape, open);
  Condition moves = false;
  for (const Size& step : difference) moves = moves || ne(step, 0);
  open.certificate = open.certificate && moves && eq(address(layout, difference), layout.offset);
  return open;
}

}  // namespace

Judgement ask_overlap(const Layout<Size>& layout, const Facts& facts) {
  check_layout(layout);
  const Layout<Size> simple = facts.simplify(layout);
  if (const std::optional<Layout<Int>> fixed = constant(simple)) return judge(find_overlap(*fixed).has_value(), facts);

  const Condition filled = facts.simplify(!is_empty(simple.shape));
  const Facts known = facts.with(filled);
  Condition repeats = false;
  Layout<Size> moving;
  for (std::size_t axis = 0; axis < simple.rank(); ++axis) {
    repeats = repeats || (eq(simple.strides[axis], 0) && ge(simple.shape[axis], 2));
    if (simple.strides[axis] != 0 && simple.shape[axis] != 1) moving.append(simple.shape[axis], simple.strides[axis]);
  }
  moving = with_runs_merged(moving);
  PairCollisions pairs = pair_collisions(moving, known);
  for (std::optional<Layout<Size>> fewer; !pairs.exact && (fewer = without_a_nested_axis(moving, known));) {
    moving = *fewer;
    pairs = pair_collisions(moving, known);
  }
  if (pairs.exact) return judge(filled && (repeats || pairs.found), facts);
  if (const std::optional<Condition> found = DifferenceSearch(moving, known).collisions()) {
    return judge(filled && (repeats || *found), facts);
  }
  return judge(filled && (repeats || pairs.found), any_difference(moving, filled), facts);
}

}  // namespace stridewise
