#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/model/model_proof.hpp>

namespace stridewise::model {
namespace {

constexpr std::size_t max_doubts = 48;

/// Requirements on values with one key say the same of the same elements.
Key key_of(Sweep& sweep, Ref neighbour, const Requirement& requirement) {
  Substitution renaming;
  Sizes extents;
  for (const Loop& loop : requirement.loops) {
    extents.push_back(sweep.scope.simplify(substitute(loop.extent, renaming)));
    renaming[loop.name()] = axis_symbol(extents.size());
  }
  const AtomRewrite by_value = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind() != Atom::Kind::lookup) return rewrite_operands(atom, by_value);
    const Value value = sweep.values.operand(neighbour, *node_named(atom.name()));
    return lookup(fmt::format("%{}.{}", value.base, std::uint32_t{value.view}),
                  {atom.operands().begin(), atom.operands().end()});
  };
  const std::string text =
      to_string(extents) + to_string(rewrite_atoms(substitute(requirement.condition, renaming), by_value));
  return {text.begin(), text.end()};
}

}  // namespace

/// A requirement on each element of a static tensor is one on each of its different values.
bool ModelProof::holds_of_constants(Sweep& sweep, const Requirement& requirement) {
  const Joint& joint = statics_.joint;
  const std::vector<NodeId> subjects = subjects_of(requirement);
  if (subjects.size() != 1 || !requirement.some.empty()) return false;
  const Ref ref = joint.beside(joint.first_after(), subjects[0]);
  const Size element = lookup(name_of(subjects[0]), variables_of(requirement.loops));
  if (!joint.traits(ref).is_static || !std::ranges::equal(requirement.loops, joint[ref].shape, {}, &Loop::extent))
    return false;
  const std::vector<Number> elements = statics_.tables.elements_of(ref);
  return std::ranges::all_of(std::set(elements.begin(), elements.end()), [&](Number number) {
    const AtomRewrite put_in = [&](const Atom& atom) {
      return atom == *element.atom() ? Size(static_cast<Int>(std::min<Number>(number, 0x1p62L)))
                                     : rewrite_operands(atom, put_in);
    };
    const Condition claim = rewrite_atoms(requirement.condition, put_in);
    return claim.is_true() || sweep.scope.demands(sweep.scope.simplify(claim));
  });
}

bool ModelProof::is_implied(Sweep& sweep, const Requirement& requirement, std::set<Key>& known) {
  const Joint& joint = statics_.joint;
  if (requirement.some.empty() && !known.insert(key_of(sweep, joint.first_after(), requirement)).second) return true;
  if (holds_of_constants(sweep, requirement)) return true;
  const CutExpansion::Cut cut = [&](Ref ref) {
    const bool data = joint[ref].op == nullptr || joint[ref].stored() != nullptr;
    return !sweep.values.is_open(ref) && (data || joint.in_before(ref)) ? std::optional(ref) : std::nullopt;
  };
  CutExpansion before(sweep.values, sweep.scope, cut, 0);
  CutExpansion after(sweep.values, sweep.scope, cut, joint.first_after());
  return is_met(sweep.scope, requirement, before, after);
}

bool ModelProof::sweeps(Sweep& sweep) {
  const Joint& joint = statics_.joint;
  const Graph& before = problem_.before;
  const Graph& after = problem_.after;
  obstacle = "the numbers of outputs differ";
  if (before.outputs.size() != after.outputs.size()) return false;
  for (std::size_t output = 0; output < before.outputs.size(); ++output) {
    if (!same_shape(sweep.scope, output)) return false;
  }
  const Cuts none;
  Expansion old_sizes(before, sweep.scope, none);
  Expansion new_sizes(after, sweep.scope, none);
  for (const Requirement& requirement : after.requirements) {
    if (!requirement.needs_values() && !is_met(sweep.scope, requirement, old_sizes, new_sizes)) return false;
  }

  sweep.run();
  if (partners.empty()) {
    for (Ref ref = joint.first_after(); ref < joint.size(); ++ref) {
      const bool matched = joint.traits(ref).needed && joint.in_before(sweep.values[ref].base);
      partners.push_back(matched ? std::optional(NodeId{sweep.values[ref].base}) : std::nullopt);
    }
  }
  std::set<Key> known;
  for (const Requirement& requirement : before.requirements) {
    if (requirement.is_fact() && is_on_elements(requirement)) known.insert(key_of(sweep, 0, requirement));
  }
  for (const Requirement& requirement : after.requirements) {
    if (is_on_elements(requirement) && !is_implied(sweep, requirement, known)) return false;
  }
  for (std::size_t output = 0; output < before.outputs.size(); ++output) {
    if (is_empty(before[before.outputs[output]].shape) || is_empty(after[after.outputs[output]].shape)) continue;
    if (sweep.proves_equal(joint.beside(0, before.outputs[output]),
                           joint.beside(joint.first_after(), after.outputs[output])))
      continue;
    obstacle = fmt::format("no proof was found that {} keeps its values", output_name(before, output));
    if (sweep.lost_at)
      obstacle += fmt::format(": from {} on, no node was proved equal to one before", joint.describe(*sweep.lost_at));
    if (sweep.lost_at && sweep.barred.contains(*sweep.lost_at))
      obstacle += "; it differs only by a rounded constant, but leads to a rounding, a comparison or an opaque op";
    return false;
  }
  for (Ref ref = joint.first_after(); ref < joint.size() && !after.origins.empty(); ++ref) {
    if (!joint[ref].is("opaque") || joint.in_before(sweep.values[ref].base)) continue;
    obstacle = fmt::format("{} may fail where the original runs", joint.describe(ref));
    return false;
  }
  obstacle = "a rounded constant may decide whether an element is NaN";
  return !sweep.rounding_decides_a_nan();
}

std::optional<Exactness> ModelProof::directly(const Case& given, Effort effort) {
  Grounds grounds = grounds_;
  Sweep sweep(statics_, solver_, given, effort, grounds);
  try {
    if (sweeps(sweep)) return (grounds_ = std::move(grounds)).exactness;
  } catch (const Undecided& limit) {
    obstacle = limit.what();
  } catch (const Overflow&) {
    obstacle = "a coefficient in the proof overflows 64 bits";
  }
  for (const std::vector<Condition>* found : {&sweep.scope.doubts, &sweep.lemmas.doubts}) {
    for (const Condition& doubt : *found) {
      if (doubts.size() < max_doubts) doubts.emplace_back(given, doubt);
    }
  }
  solver_.check_deadline();
  return std::nullopt;
}

std::optional<std::string> ModelProof::undecided_jump() {
  const Joint& joint = statics_.joint;
  // What leads only to constants that were matched did no harm.
  std::vector<bool> exposed(joint.size());
  std::vector<bool> matched(joint.size());
  for (Ref ref = joint.first_after(); const std::optional<NodeId> partner : partners) {
    if (partner) matched[ref] = matched[joint.beside(0, *partner)] = true;
    ++ref;
  }
  for (Ref ref = joint.size(); ref-- > 0;) {
    const Node& node = joint[ref];
    const bool is_output =
        std::ranges::count(joint.graph_of(ref).outputs, NodeId{ref - joint.beside(ref, NodeId{0})}) > 0;
    if (matched[ref] || !joint.traits(ref).needed || (joint.traits(ref).is_static && !exposed[ref] && !is_output))
      continue;
    for (const NodeId id : node.operands) exposed[joint.beside(ref, id)] = true;
    const auto is_rounded = [&](NodeId id) {
      const Ref operand = joint.beside(ref, id);
      return is_float(joint[operand].type) && joint.traits(operand).sharp && !joint[operand].operands.empty();
    };
    const bool jumps =
        !is_float(node.type) || node.is("floor") || node.is("ceil") || node.is("rint") || node.is("sign");
    if (!jumps || !joint.traits(ref).is_static || std::ranges::none_of(node.operands, is_rounded)) continue;
    try {
      statics_.tables.elements_of(ref);
    } catch (const Undecided&) {
      return joint.describe(ref);
    }
  }
  return std::nullopt;
}

std::optional<Grounds> ModelProof::prove(Effort effort) {
  grounds_ = {};
  const bool proved =
      directly(solved(solver_, {problem_.given(), {}}), effort) || (effort != Effort::quick && attempt(effort));
  return proved ? std::optional(grounds_) : std::nullopt;
}

}  // namespace stridewise::model
