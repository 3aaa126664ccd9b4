// Symbolic composition, and the tilings that are built on it.
#include <range/v3/view/iota.hpp>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>

namespace stridewise {
namespace {

using Layouts = std::span<const Layout<Size>>;

/// An inner layout with no more indices than this is decided by trying each.
constexpr Int most_indices_tried = 64;

std::optional<Conditional<Int>> compose_constants(Layouts outers, const Layout<Size>& inner) {
  std::vector<Layout<Int>> fixed;
  for (const Layout<Size>& outer : outers) {
    const std::optional<Layout<Int>> value = constant(outer);
    if (!value) return std::nullopt;
    fixed.push_back(*value);
  }
  const std::optional<Layout<Int>> value = constant(inner);
  return value ? std::optional(compose(fixed, *value)) : std::nullopt;
}

/// Where `inner` visits every position of `outer`, the composition is a reshape and then flips, a transpose and a
/// broadcast. So it is a view exactly where that reshape is.
std::optional<ViewJudgement> compose_as_reshape(const Layout<Size>& outer, Layout<Size> inner, const Facts& facts) {
  Axes order;
  Axes flipped;
  Shape<Size> shape;
  Size filled = 1;
  for (std::size_t round = 0; round < inner.rank(); ++round) {
    for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
      if (std::ranges::count(order, axis) > 0 || inner.shape[axis] == 1) continue;
      if (inner.strides[axis] == -filled) {
        inner = flip(inner, axis);
        flipped.push_back(axis);
      }
      if (inner.strides[axis] != filled) continue;
      order.insert(order.begin(), axis);
      shape.insert(shape.begin(), inner.shape[axis]);
      filled *= inner.shape[axis];
    }
  }
  for (std::size_t axis = 0; axis < inner.rank(); ++axis) {
    const bool repeats = inner.strides[axis] == 0 || inner.shape[axis] == 1;
    if (std::ranges::count(order, axis) == 0 && (!repeats || facts.range(inner.shape[axis]).lowest < 1)) return {};
  }
  if (inner.offset != 0 || !facts.proves(eq(filled, element_count(outer.shape)))) return std::nullopt;
  ViewJudgement result = ask_reshape(outer, shape, facts);
  if (result.verdict == Holds::never) return result;
  Layout<Size> layout{inner.shape, Shape<Size>(inner.rank()), result.layout.offset};
  for (std::size_t place = 0; place < order.size(); ++place)
    layout.strides[order[place]] = result.layout.strides[place];
  for (const std::size_t axis : flipped) layout = flip(layout, axis);
  result.layout = std::move(layout);
  return result;
}

class Composition {
 public:
  /// `known` has the positions in bounds and `inner` not empty.
  Composition(Layouts outers, const Layout<Size>& inner, Facts known)
      : outers_(outers), inner_(inner), known_(std::move(known)) {
    candidate_ = extrapolate(
        inner, [&](const Size& position, const Condition& given) { return through(position, known_.with(given)); });
  }

  [[nodiscard]] const Layout<Size>& candidate() const { return candidate_; }

  /// The first is sufficient for a view and the second necessary.
  [[nodiscard]] std::pair<Condition, Condition> by_carries() const {
    const auto tidy = [&](const Size& size, const Condition& given) { return known_.with(given).simplify(size); };
    Condition sufficient = true;
    Condition necessary = true;
    Layout<Size> positions = inner_;
    for (std::size_t level = outers_.size(); level-- > 0;) {
      const Bracketed<Size> next = compose_by_carries(outers_[level], positions, tidy);
      if (level == 0) necessary = implies(sufficient, next.necessary);
      sufficient = known_.simplify(sufficient && next.sufficient);
      positions = next.layout;
    }
    return {sufficient, known_.simplify(necessary)};
  }

  /// Exact, where the shape is constant and small.
  [[nodiscard]] std::optional<Condition> by_every_index() const {
    const std::optional<Int> count = element_count(inner_.shape).constant();
    if (!count || *count > most_indices_tried) return std::nullopt;
    std::vector<Condition> parts;
    for (const Int position : ranges::views::iota(Int{0}, *count)) {
      parts.push_back(right_at(index_at(inner_.shape, position)));
    }
    return all(std::move(parts));
  }

  /// Necessary: the candidate is right at the end of each axis and at the far corner.
  [[nodiscard]] Condition by_corners() const {
    Shape<Size> corner;
    Condition right = true;
    for (std::size_t axis = 0; axis < inner_.rank(); ++axis) {
      Shape<Size> end(inner_.rank());
      corner.push_back(end[axis] = inner_.shape[axis] - 1);
      right = right && right_at(end);
    }
    return right && right_at(corner);
  }

  [[nodiscard]] Condition right_at(const Shape<Size>& index) const {
    return eq(through(address(inner_, index), known_), address(candidate_, index));
  }

 private:
  [[nodiscard]] Size through(Size position, const Facts& facts) const {
    for (std::size_t level = outers_.size(); level-- > 0;)
      position = facts.simplify(address_at(outers_[level], position));
    return position;
  }

  Layouts outers_;
  const Layout<Size>& inner_;
  Facts known_;
  Layout<Size> candidate_;
};

/// `posed` says that the positions are in bounds. It is part of the condition.
ViewJudgement judge_composition(Layouts outers, const Layout<Size>& inner, const Condition& posed, const Facts& facts) {
  const Condition empty = facts.simplify(is_empty(inner.shape));
  const Composition composition(outers, inner, facts.with(posed && !empty));
  const auto exactly = [&](const Condition& view) {
    return judge(Conditional<Size>{composition.candidate(), posed && (empty || view)}, facts);
  };
  const auto [sufficient, necessary] = composition.by_carries();
  const Condition between = posed && !empty && necessary && !sufficient;
  const bool one_break = outers.size() == 1 && outers[0].rank() <= 2;
  if (one_break || facts.rules_out(between)) return exactly(sufficient);
  if (const std::optional<Condition> view = composition.by_every_index()) return exactly(*view);

  OpenCases open{between && composition.by_corners()};
  open.reason = "the inner layout crosses several breaks of the outer one unevenly, and their carries may cancel";
  const Condition wrong = !composition.right_at(unknown_index(Shape<Size>(inner.rank()), inner.shape, open));
  open.certificate = open.certificate && wrong;
  return {judge(posed && (empty || sufficient), std::move(open), facts), facts.simplify(composition.candidate())};
}

ViewJudgement compose_given(Layouts outers, const Layout<Size>& inner, const Condition& given, const Facts& facts) {
  std::vector<Layout<Size>> runs;
  Condition posed = given;
  for (std::size_t level = 0; level < outers.size(); ++level) {
    check_layout(outers[level]);
    runs.push_back(coalesce(facts.simplify(outers[level])));
    const Layout<Size>& positions = level + 1 < outers.size() ? outers[level + 1] : inner;
    posed = posed && in_bounds(positions, element_count(outers[level].shape));
  }
  const Layout<Size> positions = facts.simplify(inner);
  if (given.is_true()) {
    if (const auto view = compose_constants(runs, positions)) {
      return judge(Conditional<Size>{symbolic(view->layout), view->when}, facts);
    }
    if (auto view = runs.size() == 1 ? compose_as_reshape(runs[0], positions, facts) : std::nullopt) return *view;
  }
  const Judgement fits = judge(posed, facts);
  if (fits.verdict == Holds::never) throw Error("the inner layout has an address that is no position of the outer one");
  return judge_composition(runs, positions, fits.condition, facts);
}

ViewJudgement judge_tiling(const Tiling<Size>& tiling, const Facts& facts) {
  const Judgement fits = judge(tiling.when, facts);
  if (fits.verdict == Holds::never) return {fits};
  ViewJudgement result = compose_given(std::span(&tiling.outer, 1), tiling.inner, fits.condition, facts);
  const bool fixed_shape =
      coalesce(facts.simplify(tiling.outer)).rank() <= 1 || (constant(tiling.outer) && constant(tiling.inner));
  if (!fixed_shape) {
    OpenCases open{.region = fits.condition};
    open.reason = "how the axes split depends on the sizes: assume that the tiles divide them";
    result = {judge(result.condition, std::move(open), facts), result.layout};
  }
  result.tile_rank = tiling.tile_rank;
  return result;
}

/// `a / b`, where the facts show that it is whole.
auto quotient_under(const Facts& facts) {
  return [&facts](const Size& a, const Size& b) -> std::optional<Size> {
    if (const std::optional<Size> written = exact_quotient(a, b)) return written;
    if (b == 0 || facts.simplify(floor_mod(a, b)) != 0) return std::nullopt;
    return facts.simplify(floor_div(a, b));
  };
}

}  // namespace

Shape<Size> unknown_index(const Shape<Size>& least, const Shape<Size>& shape, OpenCases& open) {
  Shape<Size> index;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string name = "@" + std::to_string(open.unknowns.size());
    open.unknowns.insert(name);
    index.push_back(Size::symbol(name));
    open.certificate = open.certificate && ge(index.back(), least[axis]) && lt(index.back(), shape[axis]);
  }
  return index;
}

ViewJudgement ask_compose(Layouts outers, const Layout<Size>& inner, const Facts& facts) {
  check_layout(inner);
  return compose_given(outers, inner, true, facts);
}

Axes stride_order(const Layout<Size>& layout, const Facts& facts) {
  if (const std::optional<Layout<Int>> fixed = constant(layout)) return stride_order(*fixed);
  const auto is_outside = [&](std::size_t axis, std::size_t other) {
    return facts.proves(implies(ge(layout.shape[axis], 2) && ge(layout.shape[other], 2),
                                ge(magnitude(layout.strides[axis]), magnitude(layout.strides[other]))));
  };
  Axes order;
  for (Axes left = ranges::views::iota(std::size_t{0}, layout.rank()); !left.empty();) {
    const auto* const outermost = std::ranges::find_if(left, [&](std::size_t axis) {
      return std::ranges::all_of(left, [&](std::size_t other) { return is_outside(axis, other); });
    });
    if (outermost == left.end()) {
      throw Undecided("the order of the strides of " + to_string(layout) + " depends on the sizes: assume one");
    }
    order.push_back(*outermost);
    left.erase(outermost);
  }
  return order;
}

ViewJudgement ask_divide(const Layout<Size>& from, const Layout<Size>& tiler, const Facts& facts) {
  return judge_tiling(division(from, tiler, stride_order(tiler, facts), quotient_under(facts)), facts);
}

ViewJudgement ask_product(const Layout<Size>& block, const Layout<Size>& grid, const Facts& facts) {
  ViewJudgement result =
      judge_tiling(repetition(block, grid, stride_order(block, facts), quotient_under(facts)), facts);
  result.layout = joined(result.layout, block);
  return result;
}

}  // namespace stridewise
