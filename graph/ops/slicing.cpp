// Ops that take parts of tensors, or put tensors side by side.
#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

Size clamp(const Size& value, const Size& low, const Size& high) { return min(max(value, low), high); }

/// The positions `first + step*i` for `0 <= i < count`.
struct Stride {
  Size first;
  Size step;
  Size count;
};

/// Python's `slice(start, stop, step).indices(extent)`.
Stride sliced(Call& call, const Arguments& slice, const Size& extent) {
  if (slice.size() != 3) call.fail("a slice is a start, a stop and a step");
  const Size step = slice[2].is_none() ? 1 : call.size(slice[2], "step");
  call.require(ne(step, 0), "the step of a slice is 0");
  const auto bound = [&](const Argument& given, const Size& otherwise, const Size& low, const Size& high) {
    if (given.is_none()) return otherwise;
    Size at = call.size(given, "slice");
    if (at == 0 && low == 0) return at;
    // No axis is this long. Exporters write it for "to the end".
    if (at.constant() >= std::numeric_limits<Int>::max()) return high;
    if (at.constant().value_or(0) <= -std::numeric_limits<Int>::max()) return low;
    return select(lt(at, 0), max(at + extent, low), min(at, high));
  };
  const auto steps = [](const Size& distance, const Size& stride) {
    return max(floor_div(distance + stride - 1, stride), 0);
  };
  if (slice[0].is_none() && slice[1].is_none() && (step == 1 || step == -1))
    return {step == 1 ? 0 : extent - 1, step, extent};

  const Size up = bound(slice[0], 0, 0, extent);
  const Size down = bound(slice[0], extent - 1, -1, extent - 1);
  const Condition rises = gt(step, 0);
  return {select(rises, up, down), step,
          select(rises, steps(bound(slice[1], extent, 0, extent) - up, step),
                 steps(down - bound(slice[1], -1, -1, extent - 1), -step))};
}

/// `x[items]`. An item is an integer, an integer tensor of rank 0, a slice as a list, None, or "...".
Meaning subscript(Call& call) {
  const Tensor x = call.tensor("x");
  if (call.argument("items").as<Arguments>() == nullptr) call.fail("'items' must be a list");
  Arguments items = *call.argument("items").as<Arguments>();
  const auto is_ellipsis = [](const Argument& item) {
    return item.as<std::string>() != nullptr && *item.as<std::string>() == "...";
  };
  const auto used = static_cast<std::size_t>(
      std::ranges::count_if(items, [&](const Argument& item) { return !item.is_none() && !is_ellipsis(item); }));
  if (used > x.rank()) call.fail(fmt::format("{} indices for a tensor of rank {}", used, x.rank()));
  auto rest = std::ranges::find_if(items, is_ellipsis);
  if (rest != items.end()) rest = items.erase(rest);
  items.insert(rest, x.rank() - used, Arguments(3));

  Sizes shape;
  std::vector<std::function<Size(Expander&, const Sizes&)>> sources;
  for (const Argument& item : items) {
    if (item.is_none()) {
      shape.emplace_back(1);
      continue;
    }
    const Size& extent = x.shape.at(std::min(sources.size(), x.rank() - 1));
    if (const auto* slice = item.as<Arguments>()) {
      const Stride stride = sliced(call, *slice, extent);
      sources.emplace_back([stride, axis = shape.size()](Expander&, const Sizes& index) {
        return stride.first + stride.step * index[axis];
      });
      shape.push_back(stride.count);
    } else if (item.as<NodeId>() != nullptr) {
      const Tensor position = call.tensor(item, "index");
      if (position.rank() != 0) call.fail("use take(x, indices, axis) for several indices");
      call.require_in_range(position, extent);
      sources.emplace_back([position](Expander& e, const Sizes&) { return e.integer(position.id, {}); });
    } else {
      Size position = call.size(item, "index");
      if (position.constant() && position.constant_term() < 0) position += extent;
      call.require(in_range(position, extent), fmt::format("an index is outside an axis of {}", to_string(extent)));
      sources.emplace_back([position](Expander&, const Sizes&) { return position; });
    }
  }
  return {x.type, shape, [x, sources](Expander& e, const Sizes& index) {
            Sizes source;
            for (const auto& position : sources) source.push_back(position(e, index));
            return x(e, source);
          }};
}

Meaning take(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor indices = call.tensor("indices");
  const bool flat = !call.has("axis");
  const Sizes from = flat ? Sizes{product(x.shape)} : x.shape;
  const auto axis = static_cast<std::ptrdiff_t>(call.axis("axis", from.size(), 0));
  call.require_in_range(indices, from[axis]);
  Sizes shape = from;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return {x.type, shape, [=](Expander& e, Sizes index) {
            const auto first = index.begin() + axis;
            const auto last = first + std::ssize(indices.shape);
            const Size position = e.integer(indices.id, {first, last});
            index.insert(index.erase(first, last), position);
            return x(e, flat ? index_at(position, x.shape) : index);
          }};
}

/// Parts that follow each other along `axis`, the last of which takes what is left. Halving keeps the term shallow.
Scalar joined(Expander& e, const Size& position, std::span<const Size> starts, std::size_t first,
              const std::function<Scalar(std::size_t)>& part) {
  if (starts.size() == 1) return part(first);
  const std::size_t half = starts.size() / 2;
  return e.choose(
      lt(position, starts[half]), [&] { return joined(e, position, starts.first(half), first, part); },
      [&] { return joined(e, position, starts.subspan(half), first + half, part); });
}

Meaning join(Call& call, bool stacked) {
  const std::vector<Tensor> parts = call.tensors("arrays");
  const DType type = common_type(parts);
  const std::size_t axis = call.axis("axis", parts[0].rank() + (stacked ? 1 : 0), 0);
  Sizes starts;
  Size total;
  for (const Tensor& part : parts) {
    const std::string misfit = fmt::format("{} and {} do not fit", to_string(parts[0].shape), to_string(part.shape));
    if (part.rank() != parts[0].rank()) call.fail(misfit);
    for (std::size_t other = 0; other < part.rank(); ++other) {
      if (stacked || other != axis) call.require(eq(part.shape[other], parts[0].shape[other]), misfit);
    }
    starts.push_back(total);
    total += stacked ? 1 : part.shape[axis];
  }
  const Sizes shape = stacked ? interleave(parts[0].shape, {&axis, 1}, {total}) : put(parts[0].shape, axis, total);
  return {type, shape, [=](Expander& e, const Sizes& index) {
            return joined(e, index[axis], starts, 0, [&](std::size_t part) {
              const Sizes source = stacked ? drop(index, {&axis, 1}) : put(index, axis, index[axis] - starts[part]);
              return make_cast(type, parts[part](e, source));
            });
          }};
}

struct Padding {
  Size low;
  Size high;
  Size interior;
};

/// Gives the position that is read, and the condition that there is one.
std::pair<Size, Condition> unpadded(const std::string& mode, const Size& position, const Padding& padding,
                                    const Size& extent) {
  const Size at = position - padding.low;
  if (mode == "edge") return {clamp(at, 0, extent - 1), true};
  if (mode == "wrap") return {floor_mod(at, extent), true};
  if (mode == "reflect" || mode == "symmetric") {
    const Size period = mode == "reflect" ? max(extent * 2 - 2, 1) : extent * 2;
    const Size phase = floor_mod(at, period);
    return {select(lt(phase, extent), phase, period - phase - (mode == "reflect" ? 0 : 1)), true};
  }
  const Size pitch = padding.interior + 1;
  if (padding.low == 0 && padding.high == 0 && pitch == 1) return {at, true};
  return {floor_div(at, pitch), in_range(at, (extent - 1) * pitch + 1) && eq(floor_mod(at, pitch), 0)};
}

/// NumPy's pad, with widths of zero or more. `pad_or_crop` is XLA's: widths may be negative, and a third is the gap
/// between neighbours.
Meaning pad(Call& call, bool general) {
  const Tensor x = call.tensor("x");
  const std::string mode = !general && call.has("mode") ? call.word("mode") : "constant";
  if (mode != "constant" && mode != "edge" && mode != "wrap" && mode != "reflect" && mode != "symmetric") {
    throw Undecided(fmt::format("the pad mode '{}' is not modelled", mode));
  }
  const Argument& given = call.argument("pad_width");
  const auto* rows = given.as<Arguments>();
  const bool per_axis = rows != nullptr && (rows->empty() || rows->front().as<Arguments>() != nullptr);
  if (per_axis && rows->size() != x.rank() && rows->size() != 1) call.fail("it needs one pair of widths for each axis");

  std::vector<Padding> paddings;
  Sizes shape;
  for (const Size& extent : x.shape) {
    const Sizes widths = call.sizes(per_axis ? (*rows)[shape.size() % rows->size()] : given, "pad_width");
    if (widths.empty() || widths.size() > (general ? 3U : 2U)) {
      call.fail(general ? "widths are [low, high] or [low, high, interior]"
                        : "widths are [low, high]; see pad_or_crop");
    }
    const Padding& padding =
        paddings.emplace_back(Padding{widths[0], widths[widths.size() > 1 ? 1 : 0], widths.size() > 2 ? widths[2] : 0});
    shape.push_back(padding.low + extent + max(extent - 1, 0) * padding.interior + padding.high);
    call.require(general ? ge(padding.interior, 0) && ge(shape.back(), 0) : ge(padding.low, 0) && ge(padding.high, 0),
                 "a width or the padded extent is negative");
    if (mode != "constant") call.require(ge(extent, 1) || eq(shape.back(), 0), "an empty axis has nothing to repeat");
  }
  const std::optional<Tensor> fill =
      call.has("constant_values") ? std::optional(call.tensor("constant_values")) : std::nullopt;
  if (fill && (fill->rank() != 0 || mode != "constant"))
    call.fail("'constant_values' is one number, for the constant mode");
  return {x.type, shape, [=](Expander& e, const Sizes& index) {
            Sizes source;
            Condition inside;
            for (std::size_t axis = 0; axis < x.rank(); ++axis) {
              const auto [position, found] = unpadded(mode, index[axis], paddings[axis], x.shape[axis]);
              source.push_back(position);
              inside = inside && found;
            }
            return e.choose(
                inside, [&] { return x(e, source); },
                [&] { return fill ? make_cast(x.type, (*fill)(e, {})) : make_constant(x.type, 0); });
          }};
}

/// Where a window of `extents` begins: at `start`, moved just enough to lie within `x`.
Sizes clamped_starts(Call& call, const Tensor& x, const Sizes& extents) {
  Sizes starts = call.sizes("start");
  if (starts.size() != x.rank() || extents.size() != x.rank())
    call.fail("it needs a start and an extent for each axis");
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    call.require(le(extents[axis], x.shape[axis]),
                 fmt::format("{} does not fit in {}", to_string(extents), to_string(x.shape)));
    starts[axis] = clamp(starts[axis], 0, x.shape[axis] - extents[axis]);
  }
  return starts;
}

Meaning dynamic_slice(Call& call) {
  const Tensor x = call.tensor("x");
  const Sizes shape = call.shape("shape");
  return {x.type, shape, [x, starts = clamped_starts(call, x, shape)](Expander& e, Sizes index) {
            for (std::size_t axis = 0; axis < x.rank(); ++axis) index[axis] += starts[axis];
            return x(e, index);
          }};
}

Meaning dynamic_update_slice(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor update = call.tensor("update");
  return {x.type, x.shape,
          [x, update, starts = clamped_starts(call, x, update.shape)](Expander& e, const Sizes& index) {
            Sizes source = index;
            Condition inside;
            for (std::size_t axis = 0; axis < x.rank(); ++axis) {
              source[axis] -= starts[axis];
              inside = inside && in_range(source[axis], update.shape[axis]);
            }
            return e.choose(inside, [&] { return make_cast(x.type, update(e, source)); }, [&] { return x(e, index); });
          }};
}

Meaning triangle(Call& call, Int side) {
  const Tensor x = call.tensor("x");
  if (x.rank() < 2) call.fail("it needs a matrix");
  return {x.type, x.shape, [=, k = call.has("k") ? call.size("k") : 0](Expander& e, const Sizes& index) {
            return e.choose(
                ge((index.back() - index[x.rank() - 2] - k) * side, 0), [&] { return x(e, index); },
                [&] { return make_constant(x.type, 0); });
          }};
}

}  // namespace

std::vector<Op> slicing_ops() {
  return {
      {"subscript", "&x items", subscript},
      {"take", "&x ?indices axis", take},
      {"concatenate", "&arrays axis", [](Call& call) { return join(call, false); }},
      {"stack", "&arrays axis", [](Call& call) { return join(call, true); }},
      {"pad", "&x pad_width mode &constant_values", [](Call& call) { return pad(call, false); }},
      {"pad_or_crop", "&x pad_width &constant_values", [](Call& call) { return pad(call, true); }},
      {"dynamic_slice", "&x start shape", dynamic_slice},
      {"dynamic_update_slice", "&x &update start", dynamic_update_slice},
      {"tril", "&x k", [](Call& call) { return triangle(call, -1); }},
      {"triu", "&x k", [](Call& call) { return triangle(call, 1); }},
  };
}

}  // namespace stridewise
