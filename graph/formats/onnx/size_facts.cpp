#include <algorithm>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/formats/onnx/size_facts.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

constexpr std::size_t declared_axes = 6;
constexpr std::size_t max_nodes_searched = 200;
/// Enough for the items of an index tuple.
constexpr Int max_rounds_unrolled = 6;

/// The comparisons within, and those that decide its minima, maxima and selections, also where their operands tie.
std::vector<Condition> candidates_for(const Condition& condition) {
  std::vector<Condition> candidates;
  for_each_atom(condition, [&](const Atom& atom) {
    const std::optional<Condition> first = first_operand_when(atom);
    if (!first) return;
    const Size& a = atom.operands()[0];
    const Size& b = atom.operands()[1];
    if (atom.kind() == Atom::Kind::select) candidates.insert(candidates.end(), {*first, !*first});
    if (atom.kind() != Atom::Kind::select) candidates.insert(candidates.end(), {le(a, b), ge(a, b)});
  });
  if (condition.kind() == Condition::Kind::any)
    candidates.insert(candidates.end(), condition.parts().begin(), condition.parts().end());
  std::ranges::stable_sort(candidates, {}, &Condition::nodes);
  return candidates;
}

}  // namespace

SizeFacts::SizeFacts() {
  for (std::size_t axis = 0; axis < declared_axes; ++axis) facts_.declare(axis_symbol(axis), 0);
}

void SizeFacts::assume(const Condition& fact) {
  if (fact.is_true()) return;
  facts_.assume(fact);
  ++revision_;
  sizes_.clear();
  conditions_.clear();
}

Size SizeFacts::simplify(const Size& size) {
  if (size.constant() || (revision_ == 0 && size.nodes() == 1 && size.atom() != nullptr)) return size;
  const auto found = sizes_.find(size);
  return found != sizes_.end() ? found->second : sizes_[size] = facts_.simplify(size);
}

Condition SizeFacts::simplify(const Condition& condition) {
  if (condition.is_true() || condition.is_false()) return condition;
  if (const auto found = conditions_.find(condition); found != conditions_.end()) return found->second;
  Condition simpler = facts_.simplify(condition);
  if (!simpler.is_true() && simpler.nodes() <= max_nodes_searched && facts_.proves(simpler)) simpler = true;
  return conditions_[condition] = simpler;
}

Size SizeFacts::simplify(const Size& formula, const Sizes& shape) {
  Size simpler = simplify(formula);
  bool is_polynomial = true;
  for_each_atom(simpler, [&](const Atom& atom) { is_polynomial &= atom.kind() == Atom::Kind::symbol; });
  if (is_polynomial || simpler.nodes() > max_nodes_searched) return simpler;
  Condition inside;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Size position = axis_symbol(axis);
    if (mentions(simpler, position.atom()->name())) inside = inside && in_range(position, shape[axis]);
  }
  const Size within = inside.is_true() ? simpler : facts_.with(inside).simplify(simpler);
  return within.nodes() < simpler.nodes() ? within : simpler;
}

/// `min(seq, 64) == seq or seq == 1` is `seq <= 64`.
Condition SizeFacts::by_cases(const Condition& condition) {
  if (condition.nodes() > max_nodes_searched) return condition;
  for (const Condition& candidate : candidates_for(condition)) {
    if (facts_.proves(implies(candidate, condition)) && facts_.proves(implies(condition, candidate)))
      return simplify(candidate);
  }
  return condition;
}

/// An inequality that is linear in a variable holds throughout its loop if it holds at the two ends.
std::optional<Condition> SizeFacts::at_worst(const Condition& condition, std::span<const Loop> loops) {
  if (loops.empty()) return condition;
  const Loop& loop = loops.back();
  std::vector<Condition> parts;
  if (const Int rounds = loop.extent.constant().value_or(0); rounds >= 1 && rounds <= max_rounds_unrolled) {
    for (Int round = 0; round < rounds; ++round) parts.push_back(substitute(condition, {{loop.name(), round}}));
    const Condition unrolled = all(std::move(parts));
    return unrolled.nodes() > max_size_nodes ? std::nullopt : at_worst(unrolled, loops.first(loops.size() - 1));
  }
  for (const Condition& part : conjuncts(condition)) {
    if (!mentions(part, loop.name())) {
      parts.push_back(part);
      continue;
    }
    if (part.kind() != Condition::Kind::nonnegative) return std::nullopt;
    const Size slope = coefficient_of(part.size(), *loop.variable.atom());
    if (mentions(slope, loop.name()) || mentions(part.size() - slope * loop.variable, loop.name())) return std::nullopt;
    const bool rises = shows(ge(slope, 0));
    if (rises || !shows(le(slope, 0))) parts.push_back(substitute(part, {{loop.name(), 0}}));
    if (!rises) parts.push_back(substitute(part, {{loop.name(), loop.extent - 1}}));
  }
  return at_worst(all(std::move(parts)), loops.first(loops.size() - 1));
}

void SizeFacts::settle(Requirement& requirement) {
  Condition& condition = requirement.condition;
  if (!requirement.loops.empty()) {
    const std::optional<Condition> worst = at_worst(condition, requirement.loops);
    if (!worst) {
      if (facts_.with(ranges_of(requirement.loops)).proves(condition)) condition = true;
      return;
    }
    condition = *worst;
    for (const Loop& loop : std::exchange(requirement.loops, {})) condition = condition || simplify(le(loop.extent, 0));
  }
  condition = simplify(condition);
  if (condition.is_true() || condition.is_false()) return;
  std::vector<Condition> parts;
  for (const Condition& part : conjuncts(condition)) parts.push_back(by_cases(part));
  condition = all(std::move(parts));
  // Facts that contradict each other would simplify every shape to nonsense.
  if (facts_.rules_out(condition)) condition = false;
  if (!condition.is_false() && requirement.is_fact()) assume(condition);
}

}  // namespace stridewise::onnx
