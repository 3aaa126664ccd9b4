#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/model/joint.hpp>

namespace stridewise::model {
namespace {

bool is_among(const Node& node, std::initializer_list<std::string_view> ops) {
  return node.op != nullptr && std::ranges::count(ops, node.op->name) > 0;
}

bool keeps_every_element(const Node& node) {
  return is_among(node, {"reshape", "transpose", "expand_dims", "squeeze", "copy", "ravel", "swapaxes", "moveaxis",
                         "flip", "roll"});
}

Role role_of(const Node& node) {
  if (node.operands.empty()) return node.is("opaque") ? Role::function : Role::leaf;
  if (node.operands.size() == 1 &&
      (keeps_every_element(node) || is_among(node, {"broadcast_to", "subscript", "repeat", "tile", "diagonal"})))
    return Role::view;
  if (is_among(node, {"add", "subtract", "multiply", "divide", "negative", "square", "power", "reciprocal",
                      "concatenate", "stack", "pad", "pad_or_crop"}))
    return Role::ring;
  if (is_among(node, {"matmul", "einsum", "conv", "tensordot", "dot"})) return Role::contraction;
  return is_among(node, {"sum", "mean", "sum_pool", "avg_pool"}) ? Role::reduction : Role::function;
}

/// Whether a small change of this operand can make a large one of the result.
bool is_sharp_in(const Node& user, std::size_t operand) {
  return !is_float(user.type) || (user.is("where") && operand == 0) || (user.is("power") && operand == 1) ||
         is_among(user, {"floor", "ceil", "rint", "sign", "floor_divide", "remainder", "opaque", "uninterpreted"});
}

bool depends_on_sizes(const Node& node) {
  bool found = std::ranges::any_of(node.shape, [](const Size& extent) { return !extent.constant(); });
  const std::string axis = axis_symbol(0).atom()->name();
  const std::string_view prefix = std::string_view(axis).substr(0, axis.size() - 1);
  for (const Argument& argument : node.arguments) {
    for_each_leaf(argument, [&](const Argument& leaf) {
      if (found || leaf.as<Size>() == nullptr || leaf.as<Size>()->constant()) return;
      for (const std::string& symbol : symbols_of(*leaf.as<Size>())) found |= !symbol.starts_with(prefix);
    });
  }
  return found;
}

}  // namespace

bool is_empty(const Sizes& shape) { return std::ranges::count(shape, Size(0)) > 0; }

bool is_on_elements(const Requirement& requirement) {
  return requirement.needs_values() && std::ranges::count(requirement.loops, Size(0), &Loop::extent) == 0;
}

std::vector<NodeId> subjects_of(const Requirement& requirement) {
  std::vector<NodeId> subjects;
  for_each_atom(requirement.condition, [&](const Atom& atom) {
    const std::optional<NodeId> id = atom.kind() == Atom::Kind::lookup ? node_named(atom.name()) : std::nullopt;
    if (id && std::ranges::count(subjects, *id) == 0) subjects.push_back(*id);
  });
  return subjects;
}

Joint::Joint(const Problem& given) : problem(given), traits_(given.before.size() + given.after.size()) {
  for (Ref ref = 0; ref < size(); ++ref) {
    const Node& node = (*this)[ref];
    traits_[ref].role = role_of(node);
    traits_[ref].is_static =
        node.op != nullptr && !is_among(node, {"opaque", "uninterpreted"}) &&
        std::ranges::all_of(node.operands, [&](NodeId id) { return traits_[beside(ref, id)].is_static; }) &&
        !depends_on_sizes(node);
    traits_[ref].from_weights =
        traits_[ref].is_static &&
        (node.stored() != nullptr
             ? is_float(node.type) && node.stored()->count() > 1
             : std::ranges::any_of(node.operands, [&](NodeId id) { return traits_[beside(ref, id)].from_weights; }));
  }
  mark_roots(0);
  mark_roots(first_after());
  std::vector<int> users(size());
  for (Ref ref = size(); ref-- > 0;) {
    if (traits_[ref].needed) mark_uses(ref, users);
  }
}

void Joint::mark_roots(Ref first) {
  const Graph& graph = graph_of(first);
  for (const NodeId output : graph.outputs) {
    if (!is_empty(graph[output].shape))
      traits_[beside(first, output)].needed = traits_[beside(first, output)].anchor = true;
  }
  // Nothing is known of when such an op fails, so it needs a partner even if nothing uses it.
  for (std::size_t id = 0; id < graph.size() && !graph.origins.empty(); ++id)
    traits_[first + id].needed |= graph[NodeId{id}].is("opaque");
  for (const Requirement& requirement : graph.requirements) {
    if (!is_on_elements(requirement)) continue;
    for (const NodeId subject : subjects_of(requirement)) {
      Traits& own = traits_[beside(first, subject)];
      own.needed = own.anchor = own.sharp = true;
      own.is_index |= requirement.is_fact() && in_before(first) &&
                      requirement.loops.size() == graph[subject].shape.size() &&
                      std::ranges::equal(requirement.loops, graph[subject].shape, {}, &Loop::extent);
    }
  }
}

/// All the users of `user` are marked already.
void Joint::mark_uses(Ref user, std::vector<int>& users) {
  const Node& node = (*this)[user];
  Traits& own = traits_[user];
  own.anchor |= users[user] > 1 || own.role == Role::function;
  for (std::size_t position = 0; position < node.operands.size(); ++position) {
    const Ref ref = beside(user, node.operands[position]);
    Traits& operand = traits_[ref];
    operand.needed = true;
    // A test for NaN is sharp only past an op with a domain, which the sweep checks.
    operand.sharp |= !node.is("isnan") && (own.sharp || is_sharp_in(node, position));
    operand.anchor |= own.role == Role::view ? own.anchor : own.role != Role::ring;
    operand.is_index |= own.is_index && keeps_every_element(node);
    if (position == 0 || node.operands[position] != node.operands[0]) ++users[ref];
  }
}

void Joint::mark_masked(const std::function<Ref(Ref)>& twin_of) {
  std::vector<bool> extreme(size());
  for (Ref ref = 0; ref < size(); ++ref) {
    const Node& node = (*this)[ref];
    if (!traits_[ref].needed || !is_float(node.type) || node.is("softmax")) continue;
    Expander expander(graph_of(ref));
    extreme[ref] = node.stored() != nullptr ? read_of(*(*this)[twin_of(ref)].stored(), {}, {})->extreme
                   : node.is("constant")
                       ? node.element(expander, {})->extreme
                       : node.is("opaque") ||
                             std::ranges::any_of(node.operands, [&](NodeId id) { return extreme[beside(ref, id)]; });
  }
  for (Ref ref = size(); ref-- > 0;) {
    if (!(traits_[ref].role == Role::view ? traits_[ref].anchor : extreme[ref])) continue;
    for (const NodeId id : (*this)[ref].operands) traits_[beside(ref, id)].anchor = true;
  }
}

std::string Joint::describe(Ref ref) const {
  const Node& node = (*this)[ref];
  const bool own_name = node.operands.empty() && !node.name.empty();
  return own_name ? fmt::format("'{}'", node.name) : graph_of(ref).describe(node.place);
}

}  // namespace stridewise::model
