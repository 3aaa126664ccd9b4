#include <algorithm>

#include <stridewise/lowering/passes/chains.hpp>
#include <stridewise/lowering/passes/nested.hpp>

namespace stridewise::lowering {
namespace {

/// Longer chains shrink as they grow, from their start.
constexpr std::size_t max_chain_length = 8;

/// `reshape(transpose(reshape(x, split), order), shape)`, without the steps that change nothing.
struct Route {
  Sizes split;
  std::vector<std::size_t> order;

  [[nodiscard]] bool transposes() const { return !std::ranges::is_sorted(order); }
  [[nodiscard]] Sizes moved() const {
    Sizes shape;
    for (const std::size_t axis : order) shape.push_back(split[axis]);
    return shape;
  }
  [[nodiscard]] int steps(const Sizes& from, const Sizes& to) const {
    return (split != from ? 1 : 0) + (transposes() ? 1 : 0) + (moved() != to ? 1 : 0);
  }
};

/// The route that transposes these digits of a dense tensor. An axis of extent 1 goes first.
std::optional<Route> route_of(const Digits& digits) {
  Route route;
  Digits moving;
  for (const Digit& digit : digits) {
    digit.extent == 1 ? route.split.push_back(1) : moving.push_back(digit);
  }
  const std::optional<std::vector<std::size_t>> stored = storage_order(moving);
  if (!stored) return std::nullopt;
  const std::size_t ones = route.split.size();
  for (const std::size_t position : *stored) route.split.push_back(moving[position].extent);
  for (std::size_t one = 0, position = 0; const Digit& digit : digits)
    route.order.push_back(digit.extent == 1 ? one++
                                            : ones + (std::ranges::find(*stored, position++) - stored->begin()));
  return route;
}

/// The route that transposes the source's own axes, if the digits keep each of them whole.
std::optional<Route> route_by_axes(const Sizes& from, const Sizes& to, const Digits& runs) {
  const NestedLayout source = dense_nested(from);
  Route route{from};
  std::vector<std::size_t> ones;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) ones.push_back(axis);
  }
  for (const Digit& run : runs) {
    const auto place = std::ssize(route.order);
    for (Size stride = run.stride; stride != run.stride * run.extent;) {
      const auto found = std::ranges::find_if(
          source.axes, [&](const Digits& axis) { return !axis.empty() && axis[0].stride == stride; });
      if (found == source.axes.end()) return std::nullopt;
      route.order.insert(route.order.begin() + place, found - source.axes.begin());
      stride *= found->front().extent;
    }
  }
  for (std::size_t axis = 0; !ones.empty(); ++axis) {
    if (axis < to.size() && axis < route.order.size() && to[axis] != 1) continue;
    route.order.insert(route.order.begin() + std::min(static_cast<std::ptrdiff_t>(axis), std::ssize(route.order)),
                       ones.front());
    ones.erase(ones.begin());
  }
  return route;
}

/// The route whose transposition gives the view's own axes, if each of those is one digit.
std::optional<Route> route_to_axes(const NestedLayout& view) {
  Digits axes;
  for (const Digits& axis : view.axes) axes.push_back(axis.empty() ? Digit{1, 0} : axis[0]);
  return view.is_plain() ? route_of(axes) : std::nullopt;
}

/// The route of fewest steps that gives `view` of a dense tensor of shape `from`.
std::optional<Route> best_route(const Sizes& from, const Sizes& to, const NestedLayout& view) {
  if (product(from) == 0) return std::nullopt;  // Its strides do not tell its axes apart.
  const Digits runs = coalesced(view.digits());
  const std::array routes{route_to_axes(view), route_by_axes(from, to, runs), route_of(runs)};

  std::optional<Route> best;
  for (const std::optional<Route>& route : routes) {
    if (route && (!best || route->steps(from, to) < best->steps(from, to))) best = route;
  }
  return best;
}

NodeId add_reshape(Editor& editor, NodeId id, const Sizes& shape, Place place) {
  return editor[id].shape == shape ? id : editor.add("reshape", {id, shape}, place);
}

NodeId add_moves(Editor& editor, NodeId source, const Route& route, Place place) {
  const std::vector<Int> order(route.order.begin(), route.order.end());
  return editor.add("transpose", {add_reshape(editor, source, route.split, place), order}, place);
}

/// `chain` runs from the last node to the first. `freed` of them would lose their last use.
std::optional<NodeId> shorter(Editor& editor, std::span<const NodeId> chain, std::size_t freed) {
  const NodeId source = editor.operands(chain.back())[0];
  const Sizes from = editor[source].shape;
  const Sizes to = editor[chain[0]].shape;
  const Place place = editor[chain[0]].place;
  const auto is_permutation = [&](NodeId id) { return form_of(editor[id]) == Form::permutation; };
  const bool frees_transposition = std::ranges::any_of(chain.first(freed), is_permutation);

  std::optional<NestedLayout> view = dense_nested(from);
  for (auto link = chain.rbegin(); view && link != chain.rend(); ++link)
    view = is_permutation(*link) ? transposed(*view, order_of(editor.graph(), editor[*link]))
                                 : reshaped(*view, editor[*link].shape);
  if (std::ranges::none_of(chain, is_permutation) || (view && coalesced(view->digits()).size() <= 1)) {
    const bool gains = from == to || freed > 1 || frees_transposition;
    return gains ? std::optional(add_reshape(editor, source, to, place)) : std::nullopt;
  }
  const std::optional<Route> route = view ? best_route(from, to, *view) : std::nullopt;
  if (!route || !frees_transposition) return std::nullopt;
  const auto transpositions = std::ranges::count_if(chain.first(freed), is_permutation);
  if (route->steps(from, to) >= static_cast<int>(freed) + (transpositions > 1 ? 1 : 0)) return std::nullopt;
  return add_reshape(editor, add_moves(editor, source, *route, place), to, place);
}

}  // namespace

std::optional<NodeId> with_permutation_last(Editor& editor, NodeId reshape) {
  const NodeId moved = editor.operands(reshape)[0];
  if (!editor.is_open(moved) || form_of(editor[moved]) != Form::permutation || editor.uses(moved) > 1)
    return std::nullopt;
  const NodeId source = editor.operands(moved)[0];
  const std::optional<NestedLayout> view = reshaped(
      transposed(dense_nested(editor[source].shape), order_of(editor.graph(), editor[moved])), editor[reshape].shape);
  const std::optional<Route> route = view ? route_to_axes(*view) : std::nullopt;
  return route ? std::optional(add_moves(editor, source, *route, editor[reshape].place)) : std::nullopt;
}

std::optional<NodeId> shorter_chain(Editor& editor, NodeId last) {
  std::vector<NodeId> chain;
  std::size_t freed = 1;
  for (NodeId id = last; chain.size() < max_chain_length && editor.is_open(id) && is_movement(editor[id]);
       id = editor.operands(id)[0]) {
    if (freed == chain.size() && editor.uses(id) == 1) ++freed;
    chain.push_back(id);
  }
  for (std::size_t length = chain.size(); length > (editor.is_step(last) ? 1 : 0); --length) {
    if (const std::optional<NodeId> found = shorter(editor, std::span(chain).first(length), std::min(freed, length)))
      return found;
  }
  return std::nullopt;
}

}  // namespace stridewise::lowering
