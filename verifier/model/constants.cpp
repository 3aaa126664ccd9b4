#include <algorithm>
#include <cmath>

#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/model/constants.hpp>

namespace stridewise::model {
namespace {

/// With no use to tell which expression a constant stands for, only one that loses few digits is a candidate.
constexpr Number max_roundings = 32;
constexpr double far_corner = 1e300;

}  // namespace

Constants::Constants(Valuation& values, Tables& tables) : values_(values), tables_(tables) {
  const Joint& joint = values.joint;
  for (Ref ref = 0; joint.in_before(ref); ++ref) {
    if (!joint.traits(ref).needed || !joint.traits(ref).is_static) continue;
    if (values[ref].base == ref || (joint.traits(ref).role == Role::view && values[ref].view != 0))
      waiting_[values.bulk(ref)].push_back(ref);
  }
}

Table Constants::table_of(Ref ref, const Sizes& index, const Extents& extents) {
  return tables_.of(make_read(values_.joint[ref].type, "", index, {}), extents,
                    [ref](const std::string&) { return ref; });
}

double Constants::corners_of(Ref ref) {
  double sum = 0;
  for (const Int last : {0, 1}) {
    Sizes index;
    for (const Size& extent : values_.joint[ref].shape) index.push_back((extent - 1) * last);
    const Table table = table_of(ref, index, {});
    const Number scale = table.scale ? (*table.scale)[table.scale->position.constant_term()].value : 1;
    sum += std::fmin(std::fabs(static_cast<double>(table.cells[table.cells.position.constant_term()].value * scale)),
                     far_corner);
  }
  return sum;
}

std::optional<Match> Constants::compared(Ref old_node, const Sizes& old_index, Ref new_node) {
  const Sizes& shape = values_.joint[new_node].shape;
  Extents extents;
  for (const Size& extent : shape)
    extents[index_variable(static_cast<int>(extents.size())).atom()->name()] = extent.constant_term();
  const std::optional<Agreement> agreement = agreement_of(
      table_of(old_node, old_index, extents), table_of(new_node, plain_index(shape), extents), extents, max_roundings);
  if (!agreement) return std::nullopt;
  const bool rounded = agreement->exactness == Exactness::rounded_constants;
  if (rounded && values_.joint.traits(new_node).sharp) return std::nullopt;
  return Match{values_.viewed(values_[old_node], shape, old_index), agreement->exactness,
               rounded ? std::vector{*agreement} : std::vector<Agreement>(),
               (values_.joint.traits(old_node).from_weights || values_.joint.traits(new_node).from_weights) &&
                   (agreement->exactness != Exactness::bits || !values_.joint[new_node].operands.empty())};
}

std::optional<Match> Constants::match(Ref ref) {
  const Node& node = values_.joint[ref];
  if (is_empty(node.shape)) return std::nullopt;
  std::multimap<double, Ref>& filed = filed_[values_.bulk(ref)];
  for (const Ref other : std::exchange(waiting_[values_.bulk(ref)], {})) {
    try {
      filed.emplace(corners_of(other), other);
    } catch (const Undecided&) {
      continue;  // Too large to be a candidate
    }
  }
  if (filed.empty()) return std::nullopt;
  const double corners = corners_of(ref);
  const double reach =
      is_float(node.type) ? static_cast<double>(2 * max_roundings * rounding_of(node.type, corners)) : 0;
  std::vector<Ref> near;
  for (auto entry = filed.lower_bound(corners - reach); entry != filed.end() && entry->first <= corners + reach;
       ++entry)
    near.push_back(entry->second);
  // A node of the same shape spares a view, and the latest is the one that BEFORE goes on with.
  std::ranges::sort(near, std::greater(),
                    [&](Ref other) { return std::pair(values_.joint[other].shape == node.shape, other); });

  const Sizes index = plain_index(node.shape);
  std::optional<Match> best;
  for (const Ref other : near) {
    const Sizes& shape = values_.joint[other].shape;
    std::optional<Match> found =
        compared(other, shape == node.shape ? index : index_at(flat_position(index, node.shape), shape), ref);
    if (found && found->exactness < Exactness::rounded_constants) return found;
    if (!best) best = std::move(found);
  }
  return best;
}

}  // namespace stridewise::model
