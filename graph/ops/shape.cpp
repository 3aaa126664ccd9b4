// Ops that rearrange or repeat all the elements of one tensor.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

using Axes = std::vector<std::size_t>;

/// The tensor of `shape` whose element at an index is that of `x` at `source(index)`.
Meaning moved(const Tensor& x, const Sizes& shape, std::function<Sizes(const Sizes&)> source) {
  return {x.type, shape,
          [x, source = std::move(source)](Expander& e, const Sizes& index) { return x(e, source(index)); }};
}

/// Axes that both shapes begin or end with keep their index.
Meaning reshaped(const Tensor& x, const Sizes& shape) {
  const std::ptrdiff_t head = std::ranges::mismatch(x.shape, shape).in1 - x.shape.begin();
  const std::ptrdiff_t tail =
      std::mismatch(x.shape.rbegin(), x.shape.rend() - head, shape.rbegin(), shape.rend() - head).first -
      x.shape.rbegin();
  return moved(x, shape, [=](Sizes index) {
    const auto middle = [&](const Sizes& sizes) { return Sizes(sizes.begin() + head, sizes.end() - tail); };
    const Sizes source = index_at(flat_position(middle(index), middle(shape)), middle(x.shape));
    index.insert(index.erase(index.begin() + head, index.end() - tail), source.begin(), source.end());
    return index;
  });
}

Meaning reshape(Call& call) {
  const Tensor x = call.tensor("x");
  Sizes shape = call.sizes("shape");
  const std::string misfit = fmt::format("{} cannot become {}", to_string(x.shape), to_string(shape));
  const Size count = product(x.shape);
  if (std::ranges::count(shape, Size(-1)) > 1) call.fail("only one extent can be -1");
  if (const auto open = std::ranges::find(shape, Size(-1)); open != shape.end()) {
    const Size others = -product(shape);
    call.require(ne(others, 0), misfit);
    *open = exact_quotient(count, others).value_or(floor_div(count, others));
  }
  for (const Size& extent : shape) call.require(ge(extent, 0), misfit);
  call.require(eq(product(shape), count), misfit);
  return reshaped(x, shape);
}

Meaning permuted(const Tensor& x, const Axes& axes) {
  return moved(x, pick(x.shape, axes), [axes](const Sizes& index) { return put(index, axes, index); });
}

Meaning transpose(Call& call) {
  const Tensor x = call.tensor("x");
  Axes axes = call.axes("axes", x.rank());
  if (!call.has("axes")) std::ranges::reverse(axes);
  if (axes.size() != x.rank()) {
    call.fail(fmt::format("{} is no permutation of {} axes", to_string(call.sizes("axes")), x.rank()));
  }
  return permuted(x, axes);
}

Meaning swapaxes(Call& call) {
  const Tensor x = call.tensor("x");
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[call.axis("axis1", x.rank())], axes[call.axis("axis2", x.rank())]);
  return permuted(x, axes);
}

Meaning moveaxis(Call& call) {
  const Tensor x = call.tensor("x");
  const Axes from = call.axes("source", x.rank());
  const Axes to = call.axes("destination", x.rank());
  if (!call.has("source") || !call.has("destination") || from.size() != to.size()) {
    call.fail("it needs as many destinations as sources");
  }
  return moved(x, interleave(drop(x.shape, from), to, pick(x.shape, from)),
               [from, to](const Sizes& index) { return interleave(drop(index, to), from, pick(index, to)); });
}

Meaning broadcast_to(Call& call) {
  const Tensor x = call.tensor("x");
  const Sizes shape = call.shape("shape");
  const std::string misfit = fmt::format("{} does not broadcast to {}", to_string(x.shape), to_string(shape));
  if (shape.size() < x.rank()) call.fail(misfit);
  for (std::size_t axis = shape.size() - x.rank(); const Size& extent : x.shape) {
    call.require(eq(extent, shape[axis++]) || eq(extent, 1), misfit);
  }
  return moved(x, shape, [x, shape](const Sizes& index) { return broadcast_index(index, x.shape, shape); });
}

Meaning expand_dims(Call& call) {
  const Tensor x = call.tensor("x");
  const Axes axes = call.axes("axis", x.rank() + call.sizes("axis").size());
  return moved(x, interleave(x.shape, axes, Sizes(axes.size(), 1)),
               [axes](const Sizes& index) { return drop(index, axes); });
}

Meaning squeeze(Call& call) {
  const Tensor x = call.tensor("x");
  Axes axes = call.axes("axis", x.rank());
  if (!call.has("axis")) {
    if (!std::ranges::all_of(x.shape, [](const Size& extent) { return extent.constant().has_value(); })) {
      call.fail("name the axes: without them the rank would depend on the sizes");
    }
    std::erase_if(axes, [&](std::size_t axis) { return x.shape[axis] != 1; });
  }
  for (const std::size_t axis : axes)
    call.require(eq(x.shape[axis], 1), fmt::format("axis {} is not of extent 1", axis));
  return moved(x, drop(x.shape, axes),
               [axes](const Sizes& index) { return interleave(index, axes, Sizes(axes.size(), 0)); });
}

Meaning flip(Call& call) {
  const Tensor x = call.tensor("x");
  return moved(x, x.shape, [x, axes = call.axes("axis", x.rank())](Sizes index) {
    for (const std::size_t axis : axes) index[axis] = x.shape[axis] - 1 - index[axis];
    return index;
  });
}

Meaning roll(Call& call) {
  const Tensor x = call.tensor("x");
  if (!call.has("axis")) {
    return moved(x, x.shape, [x, shift = call.size("shift")](const Sizes& index) {
      return index_at(floor_mod(flat_position(index, x.shape) - shift, product(x.shape)), x.shape);
    });
  }
  const Axes axes = call.axes("axis", x.rank());
  if (!call.has("shift")) call.fail("'shift' needs an integer");
  return moved(x, x.shape, [x, axes, shifts = call.sizes("shift", axes.size(), 0)](Sizes index) {
    for (auto shift = shifts.begin(); const std::size_t axis : axes)
      index[axis] = floor_mod(index[axis] - *shift++, x.shape[axis]);
    return index;
  });
}

Meaning repeat(Call& call) {
  const Tensor x = call.tensor("x");
  const Size count = call.size("repeats");
  call.require(ge(count, 0), "the count is negative");
  if (!call.has("axis")) {
    return moved(x, {product(x.shape) * count},
                 [x, count](const Sizes& index) { return index_at(floor_div(index[0], count), x.shape); });
  }
  const std::size_t axis = call.axis("axis", x.rank());
  return moved(x, put(x.shape, axis, x.shape[axis] * count),
               [axis, count](const Sizes& index) { return put(index, axis, floor_div(index[axis], count)); });
}

Meaning tile(Call& call) {
  const Tensor x = call.tensor("x");
  Sizes shape = call.shape("reps");
  if (shape.size() < x.rank()) shape.insert(shape.begin(), x.rank() - shape.size(), 1);
  const std::size_t added = shape.size() - x.rank();
  for (std::size_t axis = 0; axis < x.rank(); ++axis) shape[added + axis] *= x.shape[axis];
  return moved(x, shape, [x, added](const Sizes& index) {
    Sizes source = x.shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) source[axis] = floor_mod(index[added + axis], x.shape[axis]);
    return source;
  });
}

Meaning diagonal(Call& call) {
  const Tensor x = call.tensor("x");
  const Size offset = call.has("offset") ? call.size("offset") : 0;
  const Axes axes{call.axis("axis1", x.rank(), 0), call.axis("axis2", x.rank(), 1)};
  if (axes[0] == axes[1]) call.fail("the two axes must differ");
  const Size row = max(-offset, 0);
  const Size column = max(offset, 0);
  Sizes shape = drop(x.shape, axes);
  shape.push_back(max(min(x.shape[axes[0]] - row, x.shape[axes[1]] - column), 0));
  return moved(x, shape, [=](const Sizes& index) {
    return interleave({index.begin(), index.end() - 1}, axes, {row + index.back(), column + index.back()});
  });
}

Meaning ravel(Call& call) { return reshaped(call.tensor("x"), {product(call.tensor("x").shape)}); }

Meaning copy(Call& call) { return moved(call.tensor("x"), call.tensor("x").shape, std::identity()); }

}  // namespace

std::vector<Op> shape_ops() {
  return {
      {"reshape", "&x shape", reshape},
      {"ravel", "&x", ravel},
      {"copy", "&x", copy},
      {"transpose", "&x axes", transpose},
      {"swapaxes", "&x axis1 axis2", swapaxes},
      {"moveaxis", "&x source destination", moveaxis},
      {"broadcast_to", "&x shape", broadcast_to},
      {"expand_dims", "&x axis", expand_dims},
      {"squeeze", "&x axis", squeeze},
      {"flip", "&x axis", flip},
      {"roll", "&x shift axis", roll},
      {"repeat", "&x repeats axis", repeat},
      {"tile", "&x reps", tile},
      {"diagonal", "&x offset axis1 axis2", diagonal},
  };
}

}  // namespace stridewise
