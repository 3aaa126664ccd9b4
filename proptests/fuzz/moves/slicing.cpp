// Moves that pick elements or add some. An extent with a symbol never becomes 0.
#include <algorithm>
#include <limits>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

constexpr Int to_the_end = std::numeric_limits<Int>::max();
constexpr Int to_the_start = std::numeric_limits<Int>::min();

Extents with_extent(Extents shape, Int axis, Size extent) { return shape[axis] = std::move(extent), shape; }

struct Range {
  Int start;
  Int end;
  Int step;
  Size count;
};

Range range_within(Draft& draft, const Size& extent) {
  const Int length = extent.constant().value_or(0);
  if (length == 0 || draft.one_time_in(3)) {
    const Int bound = draft.one_of<Int>({1, 2, 3, 1024});
    if (extent == 0) return {0, bound, 1, 0};
    return draft.one_of<Range>({{0, to_the_end, 1, extent},
                                {-1, to_the_start, -1, extent},
                                {0, to_the_end, 2, floor_div(extent + 1, 2)},
                                {0, bound, 1, min(extent, Size(bound))},
                                {-bound, to_the_end, 1, min(extent, Size(bound))}});
  }
  const Int first = draft.between(0, length - 1);
  const Int step = draft.one_of<Int>({1, 1, 1, 2, -1, -2});
  const Int room = step > 0 ? length - first : first + 1;
  const Int span = draft.one_time_in(12) ? 0 : draft.between(1, room);
  const Int end = step > 0 ? first + span : first - span;
  const Int past =
      step > 0 ? draft.one_of({length, length + 1, to_the_end}) : draft.one_of({-length - 1, to_the_start});
  return {draft.spelled(first, length), span == room ? past : draft.spelled(end, length), step,
          (span + std::abs(step) - 1) / std::abs(step)};
}

Value slice(Draft& draft, const Value& x) {
  const Integers axes = draft.some_axes(x.rank(), x.rank() > 1 && draft.one_time_in(3) ? 2 : 1);
  Integers starts;
  Integers ends;
  Integers steps;
  Extents shape = x.shape;
  for (const Int axis : axes) {
    const Range range = range_within(draft, shape[axis]);
    starts.push_back(range.start);
    ends.push_back(range.end);
    steps.push_back(range.step);
    shape[axis] = range.count;
  }
  const bool plain = steps == Integers(steps.size(), 1) && draft.one_time_in(3);
  return draft.add("Slice",
                   {x, draft.integers(starts), draft.integers(ends),
                    plain && axes == Integers{0} ? Value() : draft.integers(draft.spelled(axes, x.rank())),
                    plain ? Value() : draft.integers(steps)},
                   shape);
}

Value joined(Draft& draft, const std::vector<Value>& pieces, Int axis) {
  Size total = 0;
  for (const Value& piece : pieces) total += piece.shape[axis];
  return draft.add("Concat", pieces, with_extent(pieces[0].shape, axis, total),
                   With().integer("axis", draft.spelled(axis, pieces[0].rank())));
}

Value concat(Draft& draft, const Value& x) {
  const Int axis = draft.between(0, x.rank() - 1);
  std::vector<Value> pieces{x};
  for (Int others = draft.one_of<Int>({0, 1, 1, 1, 1, 2}); others > 0; --others) {
    const Extents shape = with_extent(x.shape, axis, draft.extent(true));
    const Value piece = draft.operand(x.type, can_declare(shape) ? shape : x.shape);
    pieces.insert(pieces.begin() + draft.between(0, std::ssize(pieces)), piece);
  }
  return joined(draft, pieces, axis);
}

Value gathered(Draft& draft, const Value& x, Int axis, const Integers& indices, const Integers& index_shape) {
  Extents shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  return draft.add("Gather", {x, draft.integers(indices, index_shape)}, shape,
                   With().integer("axis", draft.spelled(axis, x.rank())));
}

Value gather(Draft& draft, const Value& x) {
  const Int axis = draft.between(0, x.rank() - 1);
  const Int length = x.shape[axis].constant().value_or(1);
  Integers indices(draft.one_of<Int>({1, 1, 2, std::min<Int>(length, 6)}));
  for (Int& index : indices) index = draft.between(-length, length - 1);
  if (draft.one_time_in(3)) std::ranges::sort(indices);
  return gathered(draft, x, axis, indices,
                  indices.size() == 1 && draft.one_time_in(2) ? Integers() : Integers{std::ssize(indices)});
}

/// Pieces that cover an axis, by one Split or by a node each. They may be joined again, perhaps in another way.
Value partition(Draft& draft, const Value& x) {
  constexpr Int first_opset_with_num_outputs = 18;
  const Int axis = draft.between(0, x.rank() - 1);
  const Int length = x.shape[axis].constant().value_or(0);
  if (length < 2) return x;
  Integers lengths{draft.between(1, length - 1)};
  if (length - lengths[0] > 1 && draft.one_time_in(2)) lengths.push_back(draft.between(1, length - lengths[0] - 1));
  lengths.push_back(length - lengths[0] - (lengths.size() > 1 ? lengths[1] : 0));
  std::vector<Extents> shapes;
  for (const Int piece : lengths) shapes.push_back(with_extent(x.shape, axis, piece));

  std::vector<Value> pieces;
  if (draft.one_time_in(2)) {
    const bool even = lengths == Integers(lengths.size(), lengths[0]) && draft.one_time_in(2);
    With with = With().integer("axis", draft.spelled(axis, x.rank()));
    if (even && draft.opset >= first_opset_with_num_outputs) with.integer("num_outputs", std::ssize(lengths));
    pieces = draft.add_several("Split", {x, even ? Value() : draft.integers(lengths)}, shapes, with, x.type);
  }
  for (Int start = 0; pieces.size() < lengths.size();) {
    const Int end = start + lengths[pieces.size()];
    pieces.push_back(end == start + 1 && draft.one_time_in(2)
                         ? gathered(draft, x, axis, {start}, draft.one_time_in(2) ? Integers() : Integers{1})
                         : draft.add("Slice",
                                     {x, draft.integers({start}), draft.integers({end}), draft.integers({axis}),
                                      draft.integers({1})},
                                     shapes[pieces.size()]));
    start = end;
  }
  if (draft.one_time_in(2)) std::swap(pieces.front(), pieces.back());
  if (draft.one_time_in(2) || std::ranges::count(pieces, x.rank(), &Value::rank) != std::ssize(pieces))
    return pieces[0];
  const bool alike = std::ranges::count(pieces, pieces[0].shape, &Value::shape) == std::ssize(pieces);
  return joined(draft, pieces, alike && draft.one_time_in(2) ? draft.between(0, x.rank() - 1) : axis);
}

Value pad(Draft& draft, const Value& x) {
  const std::string mode = draft.one_time_in(5) ? draft.one_of({"edge", "reflect"}) : "constant";
  // A window can absorb padding only on the axes after the batch and the channels.
  const Int first = x.rank() > 2 && !draft.one_time_in(6) ? 2 : 0;
  Integers pads(2 * x.rank());
  Extents shape = x.shape;
  for (Int axis = first; axis < x.rank(); ++axis) {
    const Int length = x.shape[axis].constant().value_or(1);
    for (const Int side : {axis, axis + x.rank()}) {
      pads[side] = std::min(draft.one_of<Int>({0, 0, 1, 1, 2}), mode == "reflect" ? length - 1 : 2);
      if (mode == "constant" && length > 2 && draft.one_time_in(12)) pads[side] = -1;
      shape[axis] += pads[side];
    }
  }
  const Value fill =
      mode == "constant" && draft.one_time_in(2) ? draft.filled(x.type, draft.one_of({0, 0, 1, -2})) : Value();
  return draft.add("Pad", {x, draft.integers(pads), fill}, shape,
                   mode == "constant" && draft.one_time_in(2) ? With() : With().word("mode", mode.c_str()));
}

/// Overwrites rows: often all of them, and not always in order.
Value scatter(Draft& draft, const Value& x) {
  constexpr Int first_opset_with_reduction = 16;
  const Int length = x.shape[0].constant().value_or(0);
  if (length == 0 || !can_declare(x.shape)) return x;
  const Integers rows = draft.some_axes(length, draft.one_time_in(2) ? length : draft.between(1, length));
  const bool combines = draft.opset >= first_opset_with_reduction && draft.one_time_in(3);
  return draft.add("ScatterND",
                   {x, draft.integers(rows, {std::ssize(rows), 1}),
                    draft.operand(x.type, with_extent(x.shape, 0, std::ssize(rows)))},
                   x.shape, combines ? With().word("reduction", draft.one_of({"add", "mul"})) : With());
}

}  // namespace

std::vector<Move> slicing_moves() {
  return {{"slice", slice, {.least_rank = 1, .may_be_empty = true}},
          {"concat", concat, {.least_rank = 1, .may_be_empty = true}},
          {"gather", gather, {.least_rank = 1}},
          {"partition", partition, {.least_rank = 1}},
          {"pad", pad, {.least_rank = 1}},
          {"scatter", scatter, {.least_rank = 1, .only_f32 = true, .channels = 0}}};
}

}  // namespace stridewise::fuzz
