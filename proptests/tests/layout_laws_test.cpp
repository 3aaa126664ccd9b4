// The algebra on constants against enumeration: one property for each law.
#include <numeric>
#include <set>

#include <stridewise/algebra/overlap.hpp>
#include <stridewise/algebra/tiling.hpp>
#include <stridewise/algebra/views.hpp>

#include "layout_property.hpp"

namespace stridewise {
namespace {

using namespace enumeration;
using generators::between;
using Constant = Layout<Int>;
using Index = Shape<Int>;

Constant with_axes(std::size_t fewest) {
  Constant layout = *generators::layout();
  while (layout.rank() < fewest) layout.append(*between(1, 5), *between(-6, 6));
  return layout;
}

Constant not_empty(std::size_t most_axes = 4) {
  Constant layout = *generators::layout(most_axes);
  std::ranges::replace(layout.shape, 0, 2);
  return layout;
}

std::size_t axis_of(const Constant& layout) { return *between(0, static_cast<Int>(layout.rank()) - 1); }

/// Whether each index of `view` has the address of the index of `from` that `source` gives.
bool reads(const Constant& view, const Constant& from, const std::function<Index(Index)>& source) {
  return std::ranges::all_of(indices(view.shape), [&](const Index& index) {
    const Index original = source(index);
    const auto inside = [](Int entry, Int size) { return 0 <= entry && entry < size; };
    return std::ranges::equal(original, from.shape, inside) && address(view, index) == address(from, original);
  });
}

bool answers(const Conditional<Int>& view, const Addresses& wanted, const Shape<Int>& shape) {
  return view.when == as_layout(wanted, shape).has_value() &&
         (!view.when || (view.layout.shape == shape && addresses(view.layout) == wanted));
}

Addresses sorted(Addresses list) {
  std::ranges::sort(list);
  return list;
}

/// Counted from the lowest.
Addresses relative(const Constant& layout) {
  Addresses list = addresses(layout);
  const Int lowest = list.empty() ? 0 : std::ranges::min(list);
  for (Int& entry : list) entry -= lowest;
  return list;
}

Addresses counting(std::size_t count, Int first = 0) { return addresses({{static_cast<Int>(count)}, {1}, first}); }

LAYOUT_PROPERTY(transpose) {
  const Constant from = *generators::layout();
  const Axes order = *generators::permutation(from.rank());
  HOLDS(addresses(transpose(from, order)).size() == addresses(from).size());
  HOLDS(reads(transpose(from, order), from, [&](const Index& index) {
    Index original = index;
    for (std::size_t axis = 0; axis < order.size(); ++axis) original[order[axis]] = index[axis];
    return original;
  }));
}

LAYOUT_PROPERTY(broadcast) {
  const Constant from = *generators::layout(3);
  Shape<Int> shape{*between(0, 3)};
  for (const Int size : from.shape) shape.push_back(*between(0, 2) == 0 ? *between(0, 3) : size);
  const Conditional<Int> view = broadcast(from, shape);
  HOLDS(view.when == std::equal(from.shape.begin(), from.shape.end(), shape.begin() + 1,
                                [](Int size, Int wanted) { return size == wanted || size == 1; }));
  if (!view.when) return;
  const auto source = [&](Index index) {
    index.erase(index.begin());
    for (std::size_t axis = 0; axis < from.rank(); ++axis) index[axis] *= from.shape[axis] == 1 ? 0 : 1;
    return index;
  };
  HOLDS(reads(view.layout, from, source));
}

LAYOUT_PROPERTY(slice) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  const auto bound = [] { return *between(0, 3) == 0 ? std::nullopt : std::optional(*between(-8, 8)); };
  const SliceRange<Int> range{bound(), bound(), *between(1, 3) * (*between(0, 1) == 0 ? 1 : -1)};
  const Int size = from.shape[axis];
  const auto place = [&](Int written) { return written < 0 ? written + size : written; };
  Addresses kept;
  for (const Int entry : addresses(range.step > 0 ? Constant{{size}, {1}} : Constant{{size}, {-1}, size - 1})) {
    const bool started = !range.start || (entry - place(*range.start)) * range.step >= 0;
    const bool stopped = range.stop && (entry - place(*range.stop)) * range.step >= 0;
    if (started && !stopped && (kept.empty() || entry == kept.back() + range.step)) kept.push_back(entry);
  }
  const Constant view = slice(from, axis, range).value();
  HOLDS(view.shape[axis] == std::ssize(kept));
  HOLDS(reads(view, from, [&](Index index) { return index[axis] = kept[index[axis]], index; }));
}

LAYOUT_PROPERTY(flip) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  HOLDS(flip(from, axis).shape == from.shape);
  HOLDS(reads(flip(from, axis), from,
              [&](Index index) { return index[axis] = from.shape[axis] - 1 - index[axis], index; }));
}

LAYOUT_PROPERTY(pick) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  const Int entry = *between(-6, 6);
  const Conditional<Int> view = pick(from, axis, entry);
  HOLDS(view.when == (-from.shape[axis] <= entry && entry < from.shape[axis]));
  HOLDS(!view.when || reads(view.layout, from, [&](Index index) {
    return index.insert(index.begin() + axis, floor_mod(entry, from.shape[axis])), index;
  }));
}

LAYOUT_PROPERTY(squeeze) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  HOLDS(squeeze(from, axis).when == (from.shape[axis] == 1));
  HOLDS(addresses(unsqueeze(from, axis)) == addresses(from));
  HOLDS(squeeze(unsqueeze(from, axis), axis).value() == from);
}

LAYOUT_PROPERTY(diagonal) {
  const Constant from = with_axes(2);
  const Axes order = *generators::permutation(from.rank());
  const Int shift = *between(-5, 5);
  Addresses wanted;
  Axes rest(order.begin() + 2, order.end());
  std::ranges::sort(rest);
  for (const std::size_t axis : {order[0], order[1]}) rest.push_back(axis);
  const Constant moved = transpose(from, rest);
  for (const Index& index : indices(moved.shape)) {
    if (index.back() == index[index.size() - 2] + shift) wanted.push_back(address(moved, index));
  }
  HOLDS(addresses(diagonal(from, order[0], order[1], shift)) == wanted);
}

LAYOUT_PROPERTY(window) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  const Int width = *between(0, 4);
  const Int step = *between(1, 3);
  const Conditional<Int> view = sliding_window(from, axis, width, step);
  HOLDS(view.when == (width <= from.shape[axis]));
  if (!view.when) return;
  HOLDS(view.layout.shape[axis] * step + width > from.shape[axis]);
  HOLDS(reads(view.layout, from,
              [&](Index index) { return index[axis] = index[axis] * step + index.back(), index.pop_back(), index; }));
}

LAYOUT_PROPERTY(tile) {
  const Constant from = *generators::layout(3);
  Shape<Int> sizes;
  for (std::size_t axis = 0; axis < from.rank(); ++axis) sizes.push_back(*between(1, 2));
  const Conditional<Int> view = tile(from, sizes);
  HOLDS(view.when == std::ranges::equal(from.shape, sizes, [](Int size, Int part) { return size % part == 0; }));
  if (!view.when) return;
  HOLDS(addresses(view.layout).size() == addresses(from).size());
  HOLDS(reads(view.layout, from, [&](Index index) {
    for (std::size_t axis = 0; axis < from.rank(); ++axis)
      index[axis] = index[axis] * sizes[axis] + index[from.rank() + axis];
    return index.resize(from.rank()), index;
  }));
}

LAYOUT_PROPERTY(span) {
  const Constant layout = not_empty();
  const auto [lowest, highest] = std::ranges::minmax(addresses(layout));
  HOLDS(address_span(layout) == AddressSpan<Int>{lowest, highest});
}

LAYOUT_PROPERTY(in_bounds) {
  const Constant layout = *generators::layout();
  const Int capacity = *between(0, 40);
  HOLDS(in_bounds(layout, capacity) == composed(counting(capacity), addresses(layout)).has_value());
}

LAYOUT_PROPERTY(carry_form) {
  const Constant layout = not_empty();
  const Shape<Int> starts = dense(layout.shape).strides;
  const Addresses list = addresses(layout);
  const Int position = *between(0, std::ssize(list) - 1);
  Int sum = layout.offset;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const Int continued = axis + 1 < layout.rank() ? layout.strides[axis + 1] * layout.shape[axis + 1] : 0;
    sum += (layout.strides[axis] - continued) * (position / starts[axis]);
  }
  HOLDS(sum == list[position] && address_at(layout, position) == sum);
}

LAYOUT_PROPERTY(pitch) {
  const Constant a = not_empty();
  Constant b = reshape(a, *generators::regrouped(a.shape)).layout;
  if (b.rank() > 0) b.strides[axis_of(b)] += *between(0, 3) / 3;
  bool agree = true;
  for (Int position = 1; position < element_count(a.shape); ++position) {
    const auto pitch = [&](const Constant& layout) {
      const Shape<Int> starts = dense(layout.shape).strides;
      const auto axis = std::ranges::count_if(starts, [&](Int start) { return start > position; });
      return std::pair(layout.strides[axis], starts[axis]);
    };
    agree = agree && pitch(a).first * pitch(b).second == pitch(b).first * pitch(a).second;
  }
  HOLDS(agree == (addresses(a) == addresses(b)));
}

LAYOUT_PROPERTY(walk_step) {
  const Constant layout = not_empty();
  const Addresses list = addresses(layout);
  AxisWalk<Int> walk{1, 0};
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    const Addresses seen(list.begin(), list.begin() + walk.position * layout.shape[axis]);
    Constant merged = coalesce(axes_of(layout, axis + 1, layout.rank()));
    if (merged.rank() > 0) {
      merged.shape[0] *= layout.shape[axis];
      HOLDS(walk.breaks_at(layout.shape[axis], layout.strides[axis]) == !as_layout(seen, merged.shape));
    }
    walk.pass(layout.shape[axis], layout.strides[axis]);
  }
  HOLDS(walk.position == std::ssize(list));
}

LAYOUT_PROPERTY(reshape_sound) {
  const Constant from = *generators::layout(5);
  Shape<Int> shape = *generators::regrouped(from.shape);
  if (!shape.empty() && !is_empty(shape) && *between(0, 2) == 0) shape[axis_of(dense(shape))] = -1;
  const Conditional<Int> view = reshape(from, shape);
  HOLDS(!view.when || addresses(view.layout) == addresses(from));
}

LAYOUT_PROPERTY(reshape_complete) {
  const Constant from = *generators::layout(5);
  const Shape<Int> shape =
      *between(0, 9) == 0 ? generators::layout().operator*().shape : *generators::regrouped(from.shape);
  HOLDS(answers(reshape(from, shape), addresses(from), shape));
  Constant view{shape, shape, from.offset};
  const bool found = reshape_strides(from.shape, from.strides, shape, view.strides.data());
  HOLDS(answers({view, found}, addresses(from), shape));
}

LAYOUT_PROPERTY(reshape_groups) {
  const Constant outer = not_empty(2);
  const Constant inner = not_empty(2);
  const Conditional<Int> first = reshape(outer, *generators::regrouped(outer.shape));
  const Conditional<Int> second = reshape(inner, *generators::regrouped(inner.shape));
  const Constant whole = joined(first.layout, second.layout);
  HOLDS(answers({whole, first.when && second.when}, addresses(joined(outer, inner)), whole.shape));
}

LAYOUT_PROPERTY(collapse) {
  const Constant from = with_axes(1);
  const auto [first, last] = std::minmax({axis_of(from), axis_of(from)});
  HOLDS(answers(collapse(from, first, last), addresses(from), collapsed_shape(from.shape, first, last)));
}

LAYOUT_PROPERTY(split) {
  const Constant from = with_axes(1);
  const std::size_t axis = axis_of(from);
  const Shape<Int> sizes{*between(1, 3), *between(0, 3)};
  const Conditional<Int> view = split(from, axis, sizes);
  HOLDS(view.when == (sizes[0] * sizes[1] == from.shape[axis]));
  HOLDS(!view.when || (view.layout.shape[axis + 1] == sizes[1] && addresses(view.layout) == addresses(from)));
}

/// Often the same addresses under another shape.
Constant relative_of(const Constant& layout) {
  Constant other = reshape(layout, *generators::regrouped(layout.shape)).layout;
  if (other.rank() > 0 && *between(0, 3) == 0) other.strides[axis_of(other)] += 1;
  if (*between(0, 7) == 0) other.offset += 1;
  return other;
}

LAYOUT_PROPERTY(coalesce) {
  const Constant a = *generators::layout();
  const Constant b = relative_of(a);
  HOLDS(addresses(coalesce(a)) == addresses(a));
  HOLDS((coalesce(a) == coalesce(b)) == (addresses(a) == addresses(b)));
}

LAYOUT_PROPERTY(equality) {
  const Constant a = *generators::layout();
  const Constant b = relative_of(a);
  HOLDS(same_addresses(a, b) == (addresses(a) == addresses(b)));
}

LAYOUT_PROPERTY(contiguous_extent) {
  const Constant layout = not_empty();
  const Addresses list = addresses(layout);
  const Addresses consecutive = counting(list.size(), layout.offset);
  HOLDS(contiguous_extent(layout) == std::ranges::mismatch(list, consecutive).in1 - list.begin());
}

LAYOUT_PROPERTY(dense) {
  const Constant layout = *generators::layout();
  HOLDS(is_dense(layout) == (addresses(layout) == counting(addresses(layout).size(), layout.offset)));
  const Axes order = *generators::permutation(layout.rank());
  HOLDS(addresses(transpose(dense(layout.shape, order), order)) == counting(addresses(layout).size()));
}

LAYOUT_PROPERTY(dense_order) {
  const Constant layout = *generators::layout();
  const bool fills = sorted(addresses(layout)) == counting(addresses(layout).size(), layout.offset);
  const std::optional<Axes> order = dense_order(layout);
  HOLDS(is_dense_in_some_order(layout) == fills && order.has_value() == fills);
  HOLDS(!order || std::ranges::is_sorted(addresses(transpose(layout, *order))));
}

LAYOUT_PROPERTY(aligned) {
  Constant layout = *generators::layout();
  layout.offset *= 2;
  const Int width = *between(1, 4);
  const Addresses list = addresses(layout);
  bool loads = std::ssize(list) % width == 0;
  for (Int position = 0; loads && position < std::ssize(list); ++position) {
    loads = position % width == 0 ? list[position] % width == 0 : list[position] == list[position - 1] + 1;
  }
  HOLDS(is_aligned(layout, width) == loads);
  HOLDS((alignment(layout).widest() % width == 0) == loads);
}

LAYOUT_PROPERTY(even_carry) {
  const Constant inner = *generators::positions_within(60);
  const Int period = *between(1, 12);
  Addresses quotients = addresses(inner);
  for (Int& entry : quotients) entry /= period;
  HOLDS(carries_evenly(inner, period) == as_layout(quotients, inner.shape).has_value());
}

LAYOUT_PROPERTY(compose) {
  std::vector<Constant> outers{not_empty()};
  if (*between(0, 2) == 0) outers.push_back(*generators::positions_within(element_count(outers[0].shape)));
  const Constant inner = *generators::positions_within(element_count(outers.back().shape));
  Addresses wanted = addresses(inner);
  for (std::size_t level = outers.size(); level-- > 0;) wanted = *composed(addresses(outers[level]), wanted);
  HOLDS(answers(compose(outers, inner), wanted, inner.shape));
  HOLDS(find_mismatch(outers, inner).has_value() == !as_layout(wanted, inner.shape));
}

/// Breaks that carry by 1 or -1 often cancel.
LAYOUT_PROPERTY(carry_period) {
  Constant outer{{*between(2, 40), *between(2, 3), *between(2, 3)}, {0, 0, 1}};
  outer.strides[1] = outer.shape[2] + 1;
  outer.strides[0] = outer.strides[1] * outer.shape[1] - 1;
  const Int count = element_count(outer.shape);
  const Int stride = *between(1, 7);
  const Int offset = *between(0, 5);
  const Constant inner{{*between(1, 1 + (count - 1 - offset) / stride)}, {stride}, offset};
  HOLDS(answers(compose(outer, inner), *composed(addresses(outer), addresses(inner)), inner.shape));
}

LAYOUT_PROPERTY(refine) {
  const Constant outer = not_empty();
  const Constant inner = *generators::positions_within(element_count(outer.shape));
  HOLDS(addresses(refine(inner, outer)) == addresses(inner));
  HOLDS(addresses(compose(outer, refine(dense({element_count(outer.shape)}), outer)).value()) == addresses(outer));
}

LAYOUT_PROPERTY(right_inverse) {
  const Constant layout = not_empty();
  const Addresses positions = addresses(right_inverse(layout).value());
  HOLDS(composed(relative(layout), positions) == counting(positions.size()));
  const Addresses list = relative(layout);
  HOLDS(repeats(list) || std::ranges::count(list, std::ssize(positions)) == 0);
}

LAYOUT_PROPERTY(inverse) {
  const Constant layout = *generators::layout();
  const Addresses list = relative(layout);
  const Conditional<Int> back = inverse(layout);
  HOLDS(back.when == (sorted(list) == counting(list.size())));
  HOLDS(!back.when || composed(addresses(back.layout), list) == counting(list.size()));
}

LAYOUT_PROPERTY(left_inverse) {
  const Constant layout = not_empty();
  const Conditional<Int> back = left_inverse(layout);
  const Addresses list = relative(layout);
  HOLDS(!back.when || composed(addresses(back.layout), list) == counting(list.size()));
  HOLDS(back.when || repeats(list) || !complement(layout, 1).when);
}

/// Puts a copy at the first free address each time, which is the only way to fill a range.
bool can_fill(const Addresses& block) {
  std::set<Int> taken;
  const Int enough = 2 * std::ranges::max(block) + 2;
  for (Int start = 0; start <= enough; ++start) {
    if (taken.contains(start)) continue;
    if (start > 0 && start == std::ssize(taken)) return true;
    for (const Int entry : block) {
      if (!taken.insert(start + entry).second) return false;
    }
  }
  return false;
}

LAYOUT_PROPERTY(complement) {
  Constant layout = not_empty(3);
  const Int capacity = *between(1, 60);
  const Conditional<Int> copies = complement(layout, capacity);
  for (std::size_t axis = 0; axis < layout.rank(); ++axis)
    layout.shape[axis] = layout.strides[axis] == 0 ? 1 : layout.shape[axis];
  HOLDS(copies.when == can_fill(relative(layout)));
  if (!copies.when) return;
  const Addresses filled = sorted(relative(joined(copies.layout, layout)));
  HOLDS(filled == counting(filled.size()) && std::ssize(filled) >= capacity);
  HOLDS(std::ranges::is_sorted(addresses(copies.layout)));
}

LAYOUT_PROPERTY(divide) {
  const Constant from = not_empty();
  const Constant tiler{{*between(1, 4)}, {*between(1, 3)}};
  const Tiled tiles = divide(from, tiler);
  const Int count = element_count(from.shape);
  const bool fills = tiler.shape[0] == 1 || count % (tiler.shape[0] * tiler.strides[0]) == 0;
  HOLDS(tiles.when ? fills : !fills || coalesce(from).rank() > 1);
  if (!tiles.when) return;
  const Constant copies = complement(tiler, count).value();
  HOLDS(addresses(tiles.layout) == composed(addresses(from), addresses(joined(copies, tiler))));
  HOLDS(element_count(axes_of(tiles.layout, tiles.layout.rank() - tiles.tile_rank, tiles.layout.rank()).shape) ==
        tiler.shape[0]);
}

LAYOUT_PROPERTY(product) {
  const Constant block = not_empty(2);
  const Constant grid = *generators::positions_within(12);
  const Tiled tiles = product(block, grid);
  const Conditional<Int> copies = complement(block, 12 * element_count(block.shape));
  HOLDS(tiles.when ? copies.when : !copies.when || copies.layout.rank() > 1);
  if (!tiles.when) return;
  const Addresses starts = *composed(addresses(copies.layout), addresses(grid));
  Addresses wanted;
  for (const Int start : starts) {
    for (const Int entry : addresses(block)) wanted.push_back(start + entry);
  }
  HOLDS(addresses(tiles.layout) == wanted);
}

Constant scattered(Int largest_stride) {
  Constant layout{{}, {}, *between(0, largest_stride)};
  for (Int axes = *between(0, 4); axes > 0; --axes)
    layout.append(*between(1, 4), *between(-largest_stride, largest_stride));
  return layout;
}

bool collides(const Collision& found, const Constant& a, const Constant& b) {
  return std::ranges::count(indices(a.shape), found.first) == 1 &&
         std::ranges::count(indices(b.shape), found.second) == 1 && address(a, found.first) == address(b, found.second);
}

LAYOUT_PROPERTY(overlap) {
  const Constant layout = *between(0, 1) == 0 ? *generators::layout() : scattered(40);
  const std::optional<Collision> found = find_overlap(layout);
  HOLDS(found.has_value() == repeats(addresses(layout)));
  HOLDS(!found || (found->first != found->second && collides(*found, layout, layout)));
}

LAYOUT_PROPERTY(overlap_between) {
  const Constant a = *between(0, 1) == 0 ? *generators::layout() : scattered(30);
  const Constant b = *between(0, 1) == 0 ? Constant{a.shape, a.strides, *between(-20, 20)} : scattered(30);
  const std::optional<Collision> found = find_overlap(a, b);
  HOLDS(found.has_value() == meet(addresses(a), addresses(b)));
  HOLDS(!found || collides(*found, a, b));
}

LAYOUT_PROPERTY(nested_axis) {
  const Constant inner = scattered(6);
  const Constant outer{{*between(2, 3)}, {std::ranges::max(relative(inner)) + *between(1, 3)}};
  HOLDS(repeats(addresses(joined(outer, inner))) == repeats(addresses(inner)));
}

LAYOUT_PROPERTY(overlap_chain) {
  Constant layout;
  bool pair_collides = false;
  for (Int stride = *between(1, 3), axes = *between(1, 4); axes > 0; --axes, stride *= *between(-4, 4)) {
    const Constant axis{{*between(1, 4)}, {stride}};
    for (std::size_t inner = 0; inner < layout.rank(); ++inner) {
      pair_collides = pair_collides || repeats(addresses(joined(axis, axes_of(layout, inner, inner + 1))));
    }
    layout = joined(layout, axis);
  }
  HOLDS(repeats(addresses(layout)) == pair_collides);
}

LAYOUT_PROPERTY(least_collision) {
  const Constant layout{{*between(1, 12), *between(1, 12), *between(1, 3)},
                        {*between(1, 7), *between(-7, -1), *between(1, 7)}};
  Constant cut = layout;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Int largest = std::max(std::abs(layout.strides[(axis + 1) % 3]), std::abs(layout.strides[(axis + 2) % 3]));
    cut.shape[axis] = std::min(cut.shape[axis], largest + 1);
  }
  HOLDS(repeats(addresses(cut)) == repeats(addresses(layout)));
}

}  // namespace
}  // namespace stridewise
