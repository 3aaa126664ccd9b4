// Ops that take the positions of elements from a tensor.
#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

Values gather_slices(Step& step) { return {gather(step.input(0), step.input(1), step.integer("axis", 0))}; }

Values gather_elements(Step& step) {
  return {indexed("a gather of elements", {step.input(0), step.input(1)}, {step.integer("axis", 0)})};
}

Values gather_tuples(Step& step) {
  const Int batch = step.integer("batch_dims", 0);
  if (batch < 0) throw Error("'batch_dims' is negative");
  return {indexed("a gather by tuples", {step.input(0), step.input(1)}, {batch})};
}

std::vector<Loop> loops_over(Step& step, const Sizes& extents) {
  std::vector<Loop> loops;
  for (const Size& extent : extents) loops.push_back({step.builder.graph.new_variable(), extent});
  return loops;
}

/// The index at `at`, counted from the start of its axis.
Size position_at(Step& step, const Sizes& at, const Size& extent) {
  const Size index = lookup(name_of(step.builder.node(step.input(1))), at);
  return select(lt(index, 0), index + extent, index);
}

/// ONNX leaves it open which of two updates to one element lasts.
void require_apart(Step& step, std::vector<Loop> loops, const std::vector<Loop>& more, const Condition& apart) {
  loops.insert(loops.end(), more.begin(), more.end());
  step.builder.require({apart, std::move(loops), "two updates go to one element"});
}

Values scatter_elements(Step& step) {
  const Value x = step.input(0);
  const Int axis = step.integer("axis", 0);
  const std::string reduction = step.opset >= 16 ? step.text("reduction", "none") : "none";
  const Value result = indexed("a scatter of elements", {x, step.input(1), step.like_first(2)}, {axis, reduction});
  if (reduction != "none") return {result};
  const std::vector<Loop> loops = loops_over(step, step.input(1).shape());
  const Sizes at = variables_of(loops);
  const std::vector<Loop> earlier = loops_over(step, {step.input(1).extent(axis)});
  const Sizes other = put(at, x.axis(axis), earlier[0].variable);
  require_apart(step, loops, earlier,
                ge(earlier[0].variable, at[x.axis(axis)]) ||
                    ne(position_at(step, at, x.extent(axis)), position_at(step, other, x.extent(axis))));
  return {result};
}

Values scatter_tuples(Step& step) {
  const Value x = step.input(0);
  const Value indices = step.input(1);
  const std::string reduction = step.opset >= 16 ? step.text("reduction", "none") : "none";
  const Value result = indexed("a scatter by tuples", {x, indices, step.like_first(2)}, {reduction});
  if (reduction != "none") return {result};
  const Sizes outer = extents_between(indices, 0, indices.rank() - 1);
  const std::array loops{loops_over(step, outer), loops_over(step, outer)};
  Condition same_tuple;
  for (std::size_t axis = 0; axis < outer.size(); ++axis)
    same_tuple = same_tuple && eq(loops[0][axis].variable, loops[1][axis].variable);
  Condition same_place;
  for (Int axis = 0; axis < indices.extent(-1).constant_term(); ++axis) {
    const auto position = [&](const std::vector<Loop>& tuple) {
      Sizes at = variables_of(tuple);
      at.emplace_back(axis);
      return position_at(step, at, x.extent(axis));
    };
    same_place = same_place && eq(position(loops[0]), position(loops[1]));
  }
  require_apart(step, loops[0], loops[1], implies(same_place, same_tuple));
  return {result};
}

Values one_hot(Step& step) {
  const Value depth = cast(step.input(1), DType::i64);
  const std::optional<Sizes> count = depth.items();
  if (!count || count->size() != 1) Step::refuse("a depth that is not known from the sizes");
  step.require(ge(count->front(), 1), "the depth is less than 1");
  const Value values = step.input(2);
  step.require_shape(values, {2}, "the pair of values");
  const Int given = step.integer("axis", -1);
  const Value indices = unsqueeze(cast(step.input(0), DType::i64), {given});
  const std::size_t axis = indices.axis(given);
  const Sizes shape = put(Sizes(indices.rank(), 1), axis, count->front());
  const auto is_at = [&](const Size& position) {
    return apply("equal", {indices, step.builder.formula(DType::i64, shape, position)});
  };
  Value hot = is_at(axis_symbol(axis));
  if (step.opset >= 11) hot = apply("logical_or", {hot, is_at(axis_symbol(axis) - count->front())});
  return {where(hot, gather(values, step.builder.integer(1), 0), gather(values, step.builder.integer(0), 0))};
}

constexpr auto translations = std::to_array<Translation>({
    {"Gather", gather_slices},
    {"GatherElements", gather_elements},
    {"GatherND", gather_tuples},
    {"OneHot", one_hot},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_tuples},
});

}  // namespace

std::span<const Translation> index_translations() { return translations; }

}  // namespace stridewise::onnx
