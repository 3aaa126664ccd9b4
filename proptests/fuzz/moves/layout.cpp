// Moves that keep every element.
#include <algorithm>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

constexpr Int first_opset_with_allowzero = 14;

Value transpose(Draft& draft, const Value& x) {
  if (draft.one_time_in(10)) return draft.add("Transpose", {x}, {x.shape.rbegin(), x.shape.rend()});
  return transposed(draft, x, draft.permutation(x.rank()));
}

/// A number times some extents of a tensor.
struct Product {
  Int number = 1;
  Integers axes;

  [[nodiscard]] Size size(const Value& x) const {
    Size result = number;
    for (const Int axis : axes) result *= x.shape[axis];
    return result;
  }
};

/// As exporters write it.
Value computed(Draft& draft, const Value& x, const Product& product) {
  const Value shape = draft.add_size("Shape", {x});
  std::optional<Value> result;
  if (product.number != 1) result = draft.integers({product.number});
  for (const Int axis : product.axes) {
    const Value extent = draft.one_time_in(2)
                             ? draft.add_size("Gather", {shape, draft.integers({draft.spelled(axis, x.rank())})})
                             : draft.add_size("Slice", {shape, draft.integers({axis}), draft.integers({axis + 1})});
    result = result ? draft.add_size("Mul", {*result, extent}) : extent;
  }
  return *result;
}

std::vector<Product> regrouped(Draft& draft, const Value& x) {
  std::vector<Product> factors;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const std::optional<Int> number = x.shape[axis].constant();
    if (!number) {
      factors.push_back({1, {axis}});
    } else if (*number > 2 && *number % 2 == 0) {
      factors.insert(factors.end(), {{2}, {*number / 2}});
    } else if (*number > 1 || draft.one_time_in(2)) {
      factors.push_back({*number});
    }
  }
  if (factors.size() > 1 && draft.one_time_in(4))
    std::swap(factors.back(), factors[draft.between(0, std::ssize(factors) - 2)]);
  std::vector<Product> groups;
  for (const Product& factor : factors) {
    if (groups.empty() || (std::ssize(groups) < most_axes - 1 && !draft.one_time_in(3))) groups.emplace_back();
    groups.back().number *= factor.number;
    groups.back().axes.insert(groups.back().axes.end(), factor.axes.begin(), factor.axes.end());
  }
  if (draft.one_time_in(4)) groups.emplace(groups.begin() + draft.between(0, std::ssize(groups)));
  return groups;
}

Value reshape_empty(Draft& draft, const Value& x) {
  if (draft.opset < first_opset_with_allowzero) return x;
  Integers target(draft.between(1, 3));
  for (Int& extent : target) extent = draft.one_time_in(3) ? 0 : draft.fixed_extent();
  target[draft.between(0, std::ssize(target) - 1)] = 0;
  const Extents shape(target.begin(), target.end());
  if (std::ranges::count(target, 0) > 1 || target.size() == 1)
    return draft.add("Reshape", {x, draft.integers(target)}, shape, With().integer("allowzero", 1));
  // A lone 0 can be inferred.
  std::ranges::replace(target, 0, -1);
  return draft.add("Reshape", {x, draft.integers(target)}, shape);
}

Value reshape(Draft& draft, const Value& x) {
  if (x.is_empty()) return reshape_empty(draft, x);
  const std::vector<Product> groups = regrouped(draft, x);
  const bool literal_zeros = draft.opset >= first_opset_with_allowzero && draft.one_time_in(6);
  Extents shape;
  std::vector<std::optional<Int>> target;
  for (const Product& group : groups) {
    const std::size_t axis = shape.size();
    const std::optional<Int> number = shape.emplace_back(group.size(x)).constant();
    const auto is_wanted = [&] { return draft.one_time_in(4) == number.has_value(); };
    if (!literal_zeros && axis < x.shape.size() && x.shape[axis] == shape[axis] && is_wanted()) {
      target.emplace_back(0);
    } else {
      target.push_back(std::ranges::count(target, std::optional<Int>(-1)) == 0 && is_wanted() ? -1 : number);
    }
  }
  const With with = literal_zeros ? With().integer("allowzero", 1) : With();
  if (std::ranges::all_of(target, &std::optional<Int>::has_value)) {
    Integers numbers;
    for (const std::optional<Int>& entry : target) numbers.push_back(*entry);
    return draft.add("Reshape", {x, draft.integers(numbers)}, shape, with);
  }
  std::vector<Value> pieces;
  pieces.reserve(target.size());
  for (std::size_t axis = 0; axis < target.size(); ++axis)
    pieces.push_back(target[axis] ? draft.integers({*target[axis]}) : computed(draft, x, groups[axis]));
  return draft.add("Reshape", {x, draft.add_size("Concat", pieces, With().integer("axis", 0))}, shape, with);
}

Value flatten(Draft& draft, const Value& x) {
  const Int axis = draft.between(0, x.rank());
  const std::span<const Size> shape = x.shape;
  return draft.add("Flatten", {x}, {product_of(shape.first(axis)), product_of(shape.subspan(axis))},
                   With().integer("axis", axis == x.rank() ? axis : draft.spelled(axis, x.rank())));
}

Value unsqueeze(Draft& draft, const Value& x) {
  const Int rank = std::min(x.rank() + draft.between(1, 2), most_axes);
  const Integers axes = draft.some_axes(rank, rank - x.rank());
  Extents shape;
  for (Int axis = 0, next = 0; axis < rank; ++axis)
    shape.push_back(std::ranges::count(axes, axis) != 0 ? 1 : x.shape[next++]);
  return draft.add("Unsqueeze", {x, draft.integers(draft.spelled(axes, rank))}, shape);
}

Value squeeze(Draft& draft, const Value& x) {
  const bool all = numbers_of(x.shape) && draft.one_time_in(4);
  Integers axes;
  Extents shape;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1 && (all || !draft.one_time_in(3))) {
      axes.push_back(draft.spelled(axis, x.rank()));
    } else {
      shape.push_back(x.shape[axis]);
    }
  }
  return axes.empty() ? x : draft.add("Squeeze", {x, all ? Value() : draft.integers(axes)}, shape);
}

Value expand(Draft& draft, const Value& x) {
  Integers target;
  if (x.rank() < most_axes && draft.one_time_in(3)) target.push_back(draft.between(1, 2));
  for (const Size& size : x.shape)
    target.push_back(size == 1 ? draft.between(1, 3) : draft.one_time_in(3) ? 1 : size.constant().value_or(1));
  if (!target.empty() && draft.one_time_in(5)) target.erase(target.begin());
  return draft.add("Expand", {x, draft.integers(target)}, broadcast(x.shape, {target.begin(), target.end()}));
}

Value tile(Draft& draft, const Value& x) {
  Integers repeats;
  Extents shape = x.shape;
  for (Size& size : shape) size *= repeats.emplace_back(draft.one_of<Int>({1, 1, 2}));
  return draft.add("Tile", {x, draft.integers(repeats)}, shape);
}

Value identity(Draft& draft, const Value& x) {
  return draft.pointwise(x.type == DType::f32 && draft.one_time_in(3) ? "Dropout" : "Identity", {x});
}

/// The shape as data.
Value shape_of(Draft& draft, const Value& x) {
  constexpr Int first_opset_with_bounds = 15;
  if (draft.one_time_in(4)) return draft.add("Size", {x}, {}, {}, DType::i64);
  if (draft.opset < first_opset_with_bounds || draft.one_time_in(2))
    return draft.add("Shape", {x}, {x.rank()}, {}, DType::i64);
  const Int start = draft.between(0, x.rank() - 1);
  const Int end = draft.between(start + 1, x.rank());
  With with = With().integer("start", draft.spelled(start, x.rank()));
  if (end < x.rank()) with.integer("end", draft.spelled(end, x.rank()));
  return draft.add("Shape", {x}, {end - start}, with, DType::i64);
}

}  // namespace

Value transposed(Draft& draft, const Value& x, const Integers& axes) {
  Extents shape;
  for (const Int axis : axes) shape.push_back(x.shape[axis]);
  return draft.add("Transpose", {x}, shape, With().list("perm", axes));
}

std::vector<Move> layout_moves() {
  return {{"transpose", transpose, {.least_rank = 1, .may_be_empty = true}},
          {"reshape", reshape, {.may_be_empty = true}},
          {"flatten", flatten, {.least_rank = 1, .may_be_empty = true}},
          {"unsqueeze", unsqueeze, {.most_rank = most_axes - 1, .may_be_empty = true}},
          {"squeeze", squeeze, {.least_rank = 1, .may_be_empty = true}},
          {"expand", expand, {.may_be_empty = true}},
          {"tile", tile, {.least_rank = 1, .may_be_empty = true}},
          {"identity", identity, {.may_be_empty = true}},
          {"shape", shape_of, {.least_rank = 1, .may_be_empty = true}}};
}

}  // namespace stridewise::fuzz
