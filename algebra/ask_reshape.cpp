// Symbolic reshape. Where products of the old and the new sizes are the same polynomial, the question falls into
// groups that do not affect each other. Most groups are one run of addresses, which any shape can view.
#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/reshape.hpp>

namespace stridewise {
namespace {

/// The old axes from `first` and the new ones from `new_first`, up to but not including the `last` ones.
struct Group {
  std::size_t first;
  std::size_t last;
  std::size_t new_first;
  std::size_t new_last;
};

/// Law reshape-groups.
class GroupedReshape {
 public:
  GroupedReshape(const Layout<Size>& from, const Shape<Size>& shape)
      : from_(from), view_{{shape, Shape<Size>(shape.size()), from.offset}, true} {
    Group rest{0, from.rank(), 0, shape.size()};
    for (; has_both(rest) && from.shape[rest.first] == shape[rest.new_first]; ++rest.first, ++rest.new_first) {
      view_.layout.strides[rest.new_first] = from.strides[rest.first];
    }
    while (rest.last > rest.first || rest.new_last > rest.new_first) {
      const Group group = innermost_group(rest);
      solve(group);
      rest.last = group.first;
      rest.new_last = group.new_first;
    }
  }

  /// Right where the counts are equal and not 0.
  Conditional<Size>& view() { return view_; }
  /// Whether the counts are the same polynomial.
  [[nodiscard]] bool same_count() const { return same_count_; }

 private:
  static bool has_both(const Group& group) { return group.first < group.last && group.new_first < group.new_last; }

  /// Only a guess at which product is the smaller, so that the two are compared at the right moments.
  static std::pair<std::size_t, Int> weight(const Size& size) {
    if (size.constant()) return {0, size.constant_term()};
    return {size.monomials().front().factors.size(), size.monomials().front().coefficient};
  }

  Group innermost_group(const Group& rest) {
    Group group{rest.last, rest.last, rest.new_last, rest.new_last};
    Size count = 1;
    Size new_count = 1;
    do {
      const bool old_left = group.first > rest.first;
      const bool new_left = group.new_first > rest.new_first;
      if (!old_left && !new_left) {
        same_count_ = false;
        break;
      }
      const bool starting = count == new_count;
      const bool take_old = old_left && (starting || !new_left || weight(count) <= weight(new_count));
      if (take_old) count *= from_.shape[--group.first];
      if (new_left && (starting || !take_old)) new_count *= view_.layout.shape[--group.new_first];
    } while (count != new_count);
    return group;
  }

  void solve(const Group& group) {
    Layout<Size>& layout = view_.layout;
    bool one_run = true;
    for (std::size_t axis = group.first + 1; one_run && axis < group.last; ++axis) {
      one_run = from_.strides[axis - 1] == from_.strides[axis] * from_.shape[axis];
    }
    if (one_run) {
      Size stride = group.first < group.last ? from_.strides[group.last - 1] : 0;
      for (std::size_t axis = group.new_last; axis-- > group.new_first;) {
        layout.strides[axis] = stride;
        if (axis > group.new_first) stride *= layout.shape[axis];
      }
      return;
    }
    const Layout<Size> runs = coalesce(axes_of(from_, group.first, group.last));
    const std::span<const Size> shape(layout.shape.begin() + group.new_first, layout.shape.begin() + group.new_last);
    Size* const strides = layout.strides.begin() + group.new_first;
    view_.when =
        view_.when &&
        detail::match_breaks<Size>(runs.shape, runs.strides, shape, strides, detail::RefuseNegative<Size>()).all_taken;
  }

  const Layout<Size>& from_;
  Conditional<Size> view_;
  bool same_count_ = true;
};

/// `condition`, but True at no cost where the ranges already show that no size is below `least`.
Condition sizes_reach(const Shape<Size>& shape, Int least, const Facts& facts) {
  Condition reach = true;
  for (const Size& size : shape) {
    if (facts.range(size).lowest < least) reach = reach && ge(size, least);
  }
  return reach;
}

[[noreturn]] void refuse_counts(const Size& count, const Size& new_count) {
  throw Error("the element counts can never be equal: " + to_string(count) + " and " + to_string(new_count));
}

ViewJudgement judge_reshape(const Layout<Size>& from, const Shape<Size>& shape, const Facts& facts,
                            const Condition& given = true) {
  GroupedReshape grouped(from, shape);
  Condition posed = sizes_reach(shape, 0, facts);
  if (!grouped.same_count()) posed = posed && eq(element_count(from.shape), element_count(shape));
  if (!posed.is_true() && facts.rules_out(posed)) {
    judge(true, facts);  // Contradictory assumptions are the better message.
    refuse_counts(element_count(from.shape), element_count(shape));
  }
  Conditional<Size>& view = grouped.view();
  if (!view.when.is_true()) view.when = view.when || !sizes_reach(from.shape, 1, facts);
  view.when = given && posed && view.when;
  return judge(view, facts);
}

}  // namespace

ViewJudgement judge(const Conditional<Size>& view, const Facts& facts) {
  ViewJudgement result{judge(view.when, facts)};
  if (result.verdict == Holds::never) return result;
  const bool informs = std::ranges::any_of(conjuncts(result.condition), &Condition::is_comparison);
  result.layout = informs ? facts.with(result.condition).simplify(view.layout) : facts.simplify(view.layout);
  return result;
}

Shape<Size> infer_size(const Shape<Size>& shape, const Layout<Size>& from, const Facts& facts) {
  if (std::ranges::none_of(shape, [](const Size& size) { return size.constant() && size.constant_term() < 0; })) {
    return shape;
  }
  return facts.simplify(infer_size(shape, element_count(from.shape)));
}

ViewJudgement ask_reshape(const Layout<Size>& from, const Shape<Size>& shape, const Facts& facts) {
  if (from.strides.size() != from.rank()) check_layout(from);
  const auto is_constant = [](const Size& size) { return size.constant().has_value(); };
  if (const auto fixed = std::ranges::all_of(shape, is_constant) ? constant(from) : std::nullopt) {
    const Conditional<Int> view = reshape(*fixed, evaluate(shape, {}));
    const Int count = element_count(fixed->shape);
    if (count != element_count(view.layout.shape)) refuse_counts(count, element_count(view.layout.shape));
    return judge(Conditional<Size>{symbolic(view.layout), view.when}, facts);
  }
  if (facts.is_plain() && std::ranges::none_of(shape, [](const Size& size) { return size.constant_term() < 0; })) {
    return judge_reshape(from, shape, facts);
  }
  // Beside a size of 0, -1 could be any size.
  const Condition inferable = std::ranges::count(shape, Size(-1)) == 1 ? facts.simplify(ne(product(shape), 0)) : true;
  return judge_reshape(facts.simplify(from), facts.simplify(infer_size(shape, from, facts)), facts, inferable);
}

ViewJudgement ask_collapse(const Layout<Size>& from, std::size_t first, std::size_t last, const Facts& facts) {
  return ask_reshape(from, collapsed_shape(from.shape, first, last), facts);
}

}  // namespace stridewise
