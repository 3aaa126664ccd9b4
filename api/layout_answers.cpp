#include <fmt/core.h>
#include <stridewise/algebra/compose.hpp>
#include <stridewise/api/layout_answers.hpp>

namespace stridewise::api {
namespace {

/// `H*D = 48`, or `48`.
std::string valued(const Size& size, const Bindings& sizes) {
  return size.constant() ? to_string(size) : fmt::format("{} = {}", to_string(size), evaluate(size, sizes));
}

std::string axis_name(const Shape<Size>& shape, std::size_t axis, const Bindings& sizes) {
  return fmt::format("axis {} (size {})", axis, valued(shape[axis], sizes));
}

/// A verdict stands even where the numbers of its example are too large to explain.
std::string explained(const Reason& reason, const Bindings& sizes) {
  try {
    return reason(sizes);
  } catch (const Overflow&) {
    return "the condition fails at these sizes";
  } catch (const Undecided&) {
    return "the condition fails at these sizes";
  }
}

}  // namespace

Json verdict_json(const Judgement& judgement, const Facts& facts) {
  Json answer;
  answer["verdict"] = to_string(judgement.verdict);
  if (judgement.open) {
    answer["reason"] = judgement.open->reason;
    answer["holds_when"] = condition_text(judgement.condition, facts);
    return answer;
  }
  answer["condition"] = condition_text(judgement.condition, facts);
  if (judgement.verdict == Holds::unknown) {
    answer["reason"] = "the condition is exact, but Z3 did not settle whether it can both hold and fail";
  }
  return answer;
}

Json judgement_json(const Judgement& judgement, const Facts& facts, const Reason& reason) {
  Json answer = verdict_json(judgement, facts);
  if (judgement.fails_at && judgement.verdict != Holds::always) {
    Json& witness = answer["witness"];
    witness["sizes"] = bindings_json(*judgement.fails_at);
    witness["reason"] = explained(reason, *judgement.fails_at);
  }
  return answer;
}

Json view_json(const ViewJudgement& view, const Facts& facts, const Reason& reason) {
  Json answer = judgement_json(view, facts, reason);
  if (view.condition.is_false()) return answer;
  Json only;
  only["when"] = answer[view.open ? "holds_when" : "condition"];
  only["layout"] = layout_json(view.layout, facts.with(view.condition));
  answer["cases"].push_back(std::move(only));
  return answer;
}

std::string why_no_reshape(const Layout<Size>& from, const Shape<Size>& shape, const Bindings& sizes) {
  const Layout<Int> source = evaluate(from, sizes);
  const Shape<Int> target = evaluate(shape, sizes);
  if (std::ranges::any_of(target, [](Int size) { return size < 0; }))
    return "a size of " + to_string(target) + " is negative";
  if (element_count(source.shape) != element_count(target)) {
    return fmt::format("the element count of {} is {}, but that of {} is {}", to_string(source.shape),
                       element_count(source.shape), to_string(target), element_count(target));
  }
  const Shape<Int> starts = dense(target).strides;
  AxisWalk<Int> walk{1, 1};
  for (std::size_t axis = source.rank(), inner = 0; axis-- > 0;) {
    if (walk.breaks_at(source.shape[axis], source.strides[axis]) && std::ranges::count(starts, walk.position) == 0) {
      const auto crossing =
          static_cast<std::size_t>(std::ranges::count_if(starts, [&](Int start) { return start > walk.position; }));
      return fmt::format("new {} runs across {} and {}, which merge only if axis {} has the stride {}, but it has {}",
                         axis_name(shape, crossing, sizes), axis_name(from.shape, axis, sizes),
                         axis_name(from.shape, inner, sizes), axis,
                         valued(from.strides[inner] * from.shape[inner], sizes), valued(from.strides[axis], sizes));
    }
    if (source.shape[axis] != 1) inner = axis;
    walk.pass(source.shape[axis], source.strides[axis]);
  }
  throw std::logic_error("the example of a refused reshape is a view");
}

std::string why_no_composition(std::span<const Layout<Size>> outers, const Layout<Size>& inner, const Bindings& sizes) {
  std::vector<Layout<Int>> fixed;
  for (const Layout<Size>& outer : outers) fixed.push_back(evaluate(outer, sizes));
  const Layout<Int> positions = evaluate(inner, sizes);
  if (!in_bounds(positions, element_count(fixed.back().shape))) {
    const AddressSpan<Int> span = address_span(positions);
    return fmt::format("the inner layout reaches from {} to {}, but the outer one has {} positions", span.lowest,
                       span.highest, element_count(fixed.back().shape));
  }
  const std::optional<Shape<Int>> index = find_mismatch(fixed, positions);
  if (!index) throw std::logic_error("the example of a refused composition is a view");
  const Layout<Int> candidate = only_candidate(fixed, positions);
  return fmt::format("the first steps give the strides {}, which put index {} at address {}, but it lies at {}",
                     to_string(candidate.strides), to_string(*index), address(candidate, *index),
                     address_through<Int>(fixed, address(positions, *index)));
}

}  // namespace stridewise::api
