#include <algorithm>

#include <stridewise/verifier/model/candidates.hpp>

namespace stridewise::model {
namespace {

struct Breadth {
  std::size_t starts;
  std::size_t visits;
  std::size_t members;
  std::size_t cones;
};
constexpr Breadth quick_breadth{2, 64, 96, 6};
constexpr Breadth thorough_breadth{6, 128, 256, 8};

/// How unlike the two sides of a cone are.
int imbalance_of(const Valuation& values, const Cone& cone) {
  int contractions = 0;
  int functions = 0;
  int lone_leaves = 0;
  for (const auto& [ref, sides, is_leaf] : cone.members) {
    const Joint::Traits& traits = values.joint.traits(ref);
    if (sides == Cone::both || traits.is_static || values.is_open(ref)) continue;
    const int side = sides == Cone::before ? 1 : -1;
    contractions += traits.role == Role::contraction ? side : 0;
    functions += traits.role == Role::function ? side : 0;
    lone_leaves += is_leaf ? 1 : 0;
  }
  // A weight that only one side reads needs one on the other side that it was folded into.
  return 4 * std::abs(contractions) + 2 * std::abs(functions) + 4 * lone_leaves +
         (cone.has_own_weight(values, Cone::before) != cone.has_own_weight(values, Cone::after) ? 2 : 0);
}

}  // namespace

Candidates::Candidates(const Valuation& values)
    : values_(values), users_(values.joint.first_after()), anchors_(values.joint.first_after()) {
  const Joint& joint = values.joint;
  for (Ref ref = 0; joint.in_before(ref); ++ref) {
    if (!joint.traits(ref).needed) continue;
    const Ref base = values[ref].base;
    const bool slice = joint.traits(ref).role == Role::view && joint[ref].is("subscript");
    if (joint.traits(ref).anchor) anchors_[base] = anchors_[ref] = true;
    if (slice) users_[base].push_back(ref);
    if (base != ref) continue;
    for (const NodeId id : joint[ref].operands) users_[values.operand(ref, id).base].push_back(ref);
  }
}

/// The latest first, and weights last.
std::vector<Ref> Candidates::shared_nodes_under(Ref ref) const {
  const Joint& joint = values_.joint;
  std::vector<Ref> shared;
  std::set<Ref, std::greater<>> reached{ref};
  for (const Ref next : reached) {
    if (reached.size() > thorough_breadth.members) return {};
    if (values_.is_open(next)) continue;
    if (joint.in_before(next)) {
      shared.push_back(next);
      continue;
    }
    for (const NodeId id : joint[next].operands) reached.insert(values_.operand(next, id).base);
  }
  std::ranges::stable_partition(shared, [&](Ref other) { return !joint.traits(other).is_static; });
  return shared;
}

std::vector<Ref> Candidates::downstream_of(std::span<const Ref> starts, std::size_t limit) const {
  std::vector<Ref> found;
  for (const Ref start : starts) {
    const std::size_t first = found.size();
    if (std::ranges::count(found, start) == 0) found.push_back(start);
    for (std::size_t next = first; next < found.size(); ++next) {
      for (const Ref user : users_[found[next]]) {
        if (found.size() == first + limit) break;
        if (std::ranges::count(found, user) == 0) found.push_back(user);
      }
    }
  }
  return found;
}

std::vector<Cone> Candidates::cones_for(Value value, Id bulk, Effort effort) const {
  const bool quick = effort == Effort::quick;
  const Breadth breadth = quick ? quick_breadth : thorough_breadth;
  std::vector<Ref> starts = shared_nodes_under(value.base);
  starts.resize(std::min(starts.size(), breadth.starts));
  std::vector<std::pair<std::pair<int, std::ptrdiff_t>, Cone>> ranked;
  for (const Ref ref : downstream_of(starts, breadth.visits)) {
    if (values_.bulk(ref) != bulk) continue;
    std::optional<Cone> cone = Cone::between(values_, values_[ref], value, 0, breadth.members);
    const int imbalance = cone ? imbalance_of(values_, *cone) : 0;
    // A wrong guess is cheap to tell, unless it takes a fold to.
    if (!cone || (quick && (imbalance > 0 || (!anchors_[ref] && cone->has_own_weight(values_, Cone::after))))) continue;
    const auto steps = [&](Cone::Side side) {
      return std::ranges::count_if(cone->members, [&](const Cone::Member& member) {
        return member.sides == side && !member.is_leaf && !values_.is_open(member.ref) &&
               !values_.joint.traits(member.ref).is_static;
      });
    };
    const std::pair rank(imbalance + (anchors_[ref] ? 0 : 1), std::abs(steps(Cone::before) - steps(Cone::after)));
    ranked.emplace_back(rank, std::move(*cone));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::vector<Cone> cones;
  for (auto& [rank, cone] : ranked) {
    if (cones.size() < breadth.cones) cones.push_back(std::move(cone));
  }
  return cones;
}

}  // namespace stridewise::model
