#include <algorithm>

#include <stridewise/verifier/model/cone.hpp>

namespace stridewise::model {
namespace {

constexpr std::string_view cut_prefix = "%cut ";

struct Reach {
  unsigned sides = 0;
  /// How many shared nodes lie above it.
  int level = std::numeric_limits<int>::max();
  bool is_leaf = false;
};

using Reached = std::map<Ref, Reach, std::greater<>>;

/// Numbers the members by a walk, and not by their places in the graphs, which differ from layer to layer.
Cone walked(const Valuation& values, std::vector<Value> roots, Reached reached) {
  Cone cone{std::move(roots), {}};
  const auto meet = [&](Ref ref) {
    if (const auto entry = reached.extract(ref))
      cone.members.push_back({ref, entry.mapped().sides, entry.mapped().is_leaf});
  };
  for (const Value root : cone.roots) meet(root.base);
  for (std::size_t next = 0; next < cone.members.size(); ++next) {
    const Cone::Member member = cone.members[next];
    if (member.is_leaf) continue;
    for (const NodeId id : values.joint[member.ref].operands) meet(values.operand(member.ref, id).base);
  }
  return cone;
}

const Cuts& no_cuts() {
  static const Cuts none;
  return none;
}

}  // namespace

std::optional<Cone> Cone::between(const Valuation& values, Value old_value, Value new_value, int widening,
                                  std::size_t limit) {
  Reached reached;
  const auto reach = [&](Ref ref, unsigned sides, int level) {
    Reach& entry = reached[ref];
    entry = {entry.sides | sides, std::min(entry.level, level)};
  };
  reach(old_value.base, before, 0);
  reach(new_value.base, after, 0);
  // The latest node comes first, so all its users have been seen.
  for (auto& [ref, entry] : reached) {
    if (reached.size() > limit) return std::nullopt;
    const Node& node = values.joint[ref];
    const bool shared = entry.sides == both;
    entry.is_leaf =
        !values.is_open(ref) && (node.op == nullptr || node.stored() != nullptr || (shared && entry.level >= widening));
    if (entry.is_leaf) continue;
    for (const NodeId id : node.operands)
      reach(values.operand(ref, id).base, entry.sides, entry.level + (shared ? 1 : 0));
  }
  return walked(values, {old_value, new_value}, std::move(reached));
}

Cone Cone::under(const Valuation& values, Ref ref) {
  Reached reached{{ref, {}}};
  for (auto& [member, entry] : reached) {
    const Node& node = values.joint[member];
    entry.is_leaf = member != ref && !values.is_open(member);
    if (entry.is_leaf) continue;
    for (const NodeId id : node.operands) reached[values.operand(member, id).base];
  }
  return walked(values, {{ref}}, std::move(reached));
}

std::size_t Cone::number_of(Ref ref) const { return std::ranges::find(members, ref, &Member::ref) - members.begin(); }

bool Cone::has_own_weight(const Valuation& values, Side side) const {
  return std::ranges::any_of(members, [&](const Member& member) {
    return member.is_leaf && member.sides == side && values.joint.traits(member.ref).is_static &&
           is_float(values.joint[member.ref].type);
  });
}

Key Cone::key(const Valuation& values) const {
  Key result{id_of(roots.size())};
  const auto append = [&](Value value) { result += {id_of(number_of(value.base)), value.view}; };
  std::ranges::for_each(roots, append);
  for (const auto& [ref, sides, is_leaf] : members) {
    const Id kind = (is_leaf ? 1 : 0) + (values.joint.traits(ref).is_static ? 2 : 0) + 4 * sides;
    result += {kind, is_leaf ? values.outline(ref) : values.form(ref), values.summary_id(ref)};
    if (is_leaf) continue;
    for (const NodeId id : values.joint[ref].operands) append(values.operand(ref, id));
  }
  return result;
}

CutExpansion::CutExpansion(const Valuation& values, Scope& scope, Cut cut, Ref neighbour)
    : Expansion(values.joint.graph_of(neighbour), scope, no_cuts()),
      values_(values),
      cut_(std::move(cut)),
      user_(neighbour) {}

Scalar CutExpansion::at(Value value, const Sizes& index) {
  const Node& node = values_.joint[value.base];
  const Sizes source = value.view == 0 ? index : resolve(values_.source(value, index));
  if (const std::optional<std::size_t> number = cut_(value.base)) {
    const Summary& summary = values_.summary(value.base);
    return std::make_shared<const Term>(Term{.kind = Term::Kind::read,
                                             .type = node.type,
                                             .name = std::string(cut_prefix) + std::to_string(*number),
                                             .index = source,
                                             .extents = values_.shape({value.base}),
                                             .extreme = summary.extreme,
                                             .partial = summary.partial && !for_flags,
                                             .greatest_constant = summary.greatest_constant,
                                             .sign = summary.sign});
  }
  const Ref user = std::exchange(user_, value.base);
  Scalar term = defined(NodeId{value.base}, node, source);
  user_ = user;
  return term;
}

std::optional<std::size_t> CutExpansion::number_in(const std::string& name) {
  return name.starts_with(cut_prefix) ? std::optional(std::stoul(name.substr(cut_prefix.size()))) : std::nullopt;
}

CutExpansion::Cut leaves_of(const Cone& cone) {
  return [&cone](Ref ref) {
    const std::size_t number = cone.number_of(ref);
    return cone.members.at(number).is_leaf ? std::optional(number) : std::nullopt;
  };
}

}  // namespace stridewise::model
