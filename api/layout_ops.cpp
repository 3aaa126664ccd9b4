// The oracle's questions about layouts.
#include <fmt/core.h>
#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/api/layout_answers.hpp>
#include <stridewise/verifier/views.hpp>

namespace stridewise::api {
namespace {

Json reshape_json(const Layout<Size>& from, const Shape<Size>& shape, const Facts& facts) {
  return view_json(settled(ask_reshape(from, shape, facts), facts), facts, [&](const Bindings& at) -> std::string {
    if (std::ranges::count(shape, Size(-1)) > 0 && evaluate(product(shape), at) == 0)
      return "-1 beside a size of 0 could be any size";
    return why_no_reshape(from, infer_size(shape, from, facts), at);
  });
}

/// The reason is the layout at the witness, and then `fault`.
Reason stating(const Layout<Size>& layout, std::string fault) {
  return
      [&layout, fault = std::move(fault)](const Bindings& at) { return to_string(evaluate(layout, at)) + " " + fault; };
}

Json condition_json(const Condition& condition, const Facts& facts, const Reason& reason) {
  return judgement_json(settled(judge(condition, facts), facts), facts, reason);
}

Json tiling_json(const ViewJudgement& view, const Facts& facts, const Reason& reason) {
  Json answer = view_json(settled(view, facts), facts, reason);
  if (answer.contains("cases")) answer["tile_rank"] = view.tile_rank;
  return answer;
}

Reason why_no_tiling(const Tiling<Size>& tiling, const Reason& no_complement) {
  return [=](const Bindings& at) {
    return evaluate(tiling.when, at) ? why_no_composition(std::span(&tiling.outer, 1), tiling.inner, at)
                                     : no_complement(at);
  };
}

/// An order that serves wherever the layout is dense, if the facts show one.
std::optional<Axes> known_dense_order(const Layout<Size>& layout, const Judgement& dense, const Facts& facts) {
  if (dense.verdict != Holds::always && dense.verdict != Holds::when) return std::nullopt;
  try {
    return stride_order(layout, facts.with(dense.condition));
  } catch (const Undecided&) {
    return std::nullopt;
  }
}

Json dense_json(const Layout<Size>& layout, const Facts& facts) {
  const Judgement dense = settled(judge(is_dense_in_some_order(layout), facts), facts);
  Json answer = judgement_json(dense, facts, stating(layout, "is dense in no order of its axes"));
  if (const std::optional<Axes> order = known_dense_order(layout, dense, facts)) {
    answer["order"] = integers_json(Shape<Int>(*order));
  }
  return answer;
}

Json collision_json(const Layout<Size>& layout, const std::optional<Layout<Size>>& other, const Bindings& at) {
  const Layout<Int> fixed = evaluate(layout, at);
  const std::optional<Collision> found = other ? find_overlap(fixed, evaluate(*other, at)) : find_overlap(fixed);
  if (!found) throw std::logic_error("the example of an overlap has none");
  return {{"sizes", bindings_json(at)},
          {"first", integers_json(found->first)},
          {"second", integers_json(found->second)},
          {"address", address(fixed, found->first)}};
}

}  // namespace

Json answer_reshape(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> from = reader.layout("layout");
  const Shape<Size> shape = reader.shape("to");
  return reshape_json(from, shape, reader.facts());
}

Json answer_collapse(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> from = reader.layout("layout");
  const Axes axes = reader.axes("axes", from.rank());
  if (axes.size() != 2) throw Error("axes: expected [first, last]");
  return reshape_json(from, collapsed_shape(from.shape, axes[0], axes[1]), reader.facts());
}

Json answer_compose(const Json& request) {
  RequestReader reader(request);
  const std::array outer{reader.layout("outer")};
  const Layout<Size> inner = reader.layout("inner");
  const Facts facts = reader.facts();
  return view_json(settled(ask_compose(outer, inner, facts), facts), facts,
                   [&](const Bindings& at) { return why_no_composition(outer, inner, at); });
}

Json overlap_json(const Layout<Size>& layout, const std::optional<Layout<Size>>& other, const Facts& facts) {
  const Judgement overlap = settled(other ? ask_overlap(layout, *other, facts) : ask_overlap(layout, facts), facts);
  Json answer = verdict_json(overlap, facts);
  const std::optional<Bindings> at = overlap.verdict == Holds::always ? facts.find_sizes(true).sizes : overlap.holds_at;
  if (!at) return answer;
  try {
    answer["collision"] = collision_json(layout, other, *at);
  } catch (const Overflow&) {  // The verdict stands even where its example is too large to work out.
    answer["collision"] = {{"sizes", bindings_json(*at)}};
  }
  return answer;
}

Json answer_overlap(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const std::optional<Layout<Size>> other = reader.has("other") ? std::optional(reader.layout("other")) : std::nullopt;
  return overlap_json(layout, other, reader.facts());
}

Json answer_equal(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Layout<Size> other = reader.layout("other");
  return condition_json(same_addresses(layout, other), reader.facts(), [&](const Bindings& at) {
    return fmt::format("the canonical forms are {} and {}", to_string(coalesce(evaluate(layout, at))),
                       to_string(coalesce(evaluate(other, at))));
  });
}

Json answer_dense(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  if (!reader.has("order")) return dense_json(layout, reader.facts());
  const Axes order = reader.axes("order", layout.rank());
  return condition_json(is_dense(layout, order), reader.facts(), [&](const Bindings& at) {
    return "the dense strides in that order are " + to_string(dense(evaluate(layout.shape, at), order).strides);
  });
}

Json answer_in_bounds(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Size capacity = reader.size("capacity");
  return condition_json(in_bounds(layout, capacity), reader.facts(), [&](const Bindings& at) {
    const AddressSpan<Int> span = address_span(evaluate(layout, at));
    return fmt::format("the addresses reach from {} to {}, and the capacity is {}", span.lowest, span.highest,
                       evaluate(capacity, at));
  });
}

Json answer_aligned(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Size width = reader.size("width");
  if (width.constant().value_or(1) < 1) throw Error("width: expected at least 1");
  return condition_json(is_aligned(layout, width), reader.facts().with(ge(width, 1)), [&](const Bindings& at) {
    const Alignment parts = alignment(evaluate(layout, at));
    return fmt::format("{} must divide the offset {}, the contiguous extent {} and the other strides' divisor {}",
                       evaluate(width, at), parts.offset, parts.extent, parts.strides);
  });
}

Json description_json(const Layout<Size>& layout, const Facts& facts) {
  Json answer{{"canonical", layout_json(coalesce(facts.simplify(layout)), facts)},
              {"elements", size_json(facts.simplify(element_count(layout.shape)), facts)},
              {"dense", dense_json(layout, facts)}};
  const Condition filled = !is_empty(layout.shape);
  if (facts.rules_out(filled)) return answer;
  const Facts known = facts.with(filled);
  const AddressSpan<Size> span = address_span(layout);
  answer["lowest"] = size_json(known.simplify(span.lowest), known);
  answer["highest"] = size_json(known.simplify(span.highest), known);
  answer["contiguous_extent"] = size_json(known.simplify(contiguous_extent(layout)), known);
  if (const std::optional<Layout<Int>> fixed = constant(layout)) {
    const Alignment parts = alignment(*fixed);
    answer["alignment"] = {
        {"offset", parts.offset}, {"strides", parts.strides}, {"extent", parts.extent}, {"widest", parts.widest()}};
  }
  return answer;
}

Json answer_describe(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  return description_json(layout, reader.facts());
}

Json answer_inverse(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Json side = reader.has("side") ? reader.field("side") : Json("both");
  if (side != "both" && side != "left" && side != "right") throw Error(R"(side: expected "left", "right" or "both")");
  const Facts facts = reader.facts();
  const Axes order = stride_order(layout, facts);
  const auto answer = [&](const Conditional<Size>& result, const char* fault) {
    return view_json(settled(judge(result, facts), facts), facts, stating(layout, fault));
  };
  if (side == "left") return answer(left_inverse(layout, order), "is empty, or its strides do not nest");
  if (side == "right") return answer(right_inverse(layout, order), "is empty");
  return answer(inverse(layout, order), "skips or repeats an address");
}

Json answer_complement(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Size capacity = reader.size("capacity");
  if (capacity.constant().value_or(1) < 1) throw Error("capacity: expected at least 1");
  const Facts facts = reader.facts().with(ge(capacity, 1));
  return view_json(settled(judge(complement(layout, stride_order(layout, facts), capacity), facts), facts), facts,
                   stating(layout, "has no copies that fill a range of addresses once each"));
}

Json answer_divide(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> layout = reader.layout("layout");
  const Layout<Size> tiler = reader.layout("tiler");
  const Facts facts = reader.facts();
  return tiling_json(ask_divide(layout, tiler, facts), facts,
                     why_no_tiling(division(layout, tiler, stride_order(tiler, facts)),
                                   stating(tiler, "has no copies that fill exactly the layout's positions")));
}

Json answer_product(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> block = reader.layout("layout");
  const Layout<Size> grid = reader.layout("grid");
  const Facts facts = reader.facts();
  return tiling_json(
      ask_product(block, grid, facts), facts,
      why_no_tiling(repetition(block, grid, stride_order(block, facts)),
                    stating(block, "has no complement, or the grid is empty or has a negative address")));
}

Json answer_holds(const Json& request) {
  RequestReader reader(request);
  if (reader.has("sizes")) reader.shape("sizes");
  const Condition condition = reader.condition(reader.field("condition"), "condition");
  return condition_json(condition, reader.facts(), [](const Bindings&) { return "the condition is false here"; });
}

}  // namespace stridewise::api
