#include <algorithm>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/expander.hpp>
#include <stridewise/graph/wrapping.hpp>

namespace stridewise {
namespace {

constexpr int max_depth = 500;
constexpr int max_index_steps = 4096;

/// Runs an action when the block is left.
template <class Action>
struct AtExit {
  Action action;
  ~AtExit() { action(); }
};
template <class Action>
AtExit(Action) -> AtExit<Action>;

Size as_size(const Term& term, int& steps) {
  if (--steps < 0) throw Undecided("an index that takes so many steps is not modelled");
  const auto operand = [&](std::size_t position) { return as_size(*term.operands[position], steps); };
  if (is_float(term.type) || term.partial || term.extreme)
    throw Undecided("an index made of such values is not modelled");
  if (term.kind == Term::Kind::constant && to_integer(*term.number)) return *to_integer(*term.number);
  if (term.kind == Term::Kind::size) return wrapped(term.type, term.index[0]);
  if (term.kind == Term::Kind::read) return lookup(term.name, term.index);
  if (term.kind == Term::Kind::choice) return select(term.condition, operand(0), operand(1));
  if (term.kind == Term::Kind::apply) {
    // Sizes have no room for the wrap of 64 bits.
    const bool wraps = info(term.type).bytes < 8;
    switch (term.function) {
      case Function::maximum: return max(operand(0), operand(1));
      case Function::minimum: return min(operand(0), operand(1));
      case Function::less: return select(lt(operand(0), operand(1)), 1, 0);
      case Function::less_equal: return select(le(operand(0), operand(1)), 1, 0);
      case Function::equal: return select(eq(operand(0), operand(1)), 1, 0);
      case Function::where: return select(ne(operand(0), 0), operand(1), operand(2));
      case Function::cast:
        if (holds_exactly(term.type, term.operands[0]->type)) return operand(0);
        if (wraps) return wrapped(term.type, operand(0));
        break;
      case Function::add:
        if (wraps) return wrapped(term.type, operand(0) + operand(1));
        break;
      case Function::subtract:
        if (wraps) return wrapped(term.type, operand(0) - operand(1));
        break;
      default: break;
    }
  }
  throw Undecided("an index that is computed in this way is not modelled");
}

}  // namespace

Scalar Expander::read(NodeId id, const Sizes& index) {
  const AtExit leave{[&] { --depth_; }};
  if (++depth_ > max_depth) throw Undecided("the part of the graph that differs is too deep");
  return element(id, resolve(index));
}

Scalar Expander::element(NodeId id, const Sizes& index) {
  const Node& node = graph_[id];
  return node.element ? node.element(*this, index) : make_read(node.type, node.name, index, resolve(node.shape));
}

Size Expander::integer(NodeId id, const Sizes& index) {
  int steps = max_index_steps;
  return as_size(*read(id, index), steps);
}

Scalar Expander::choose(const Condition& condition, const Build& if_true, const Build& if_false) {
  const Condition known = resolve(condition);
  if (known.is_true()) return if_true();
  if (known.is_false()) return if_false();
  Scalar first = within(known, if_true);
  return make_choice(known, std::move(first), within(!known, if_false));
}

std::vector<Loop> Expander::new_loops(const Sizes& extents) {
  std::vector<Loop> loops;
  loops.reserve(extents.size());
  for (const Size& extent : extents) loops.push_back({new_variable(), resolve(extent)});
  return loops;
}

Scalar Expander::reduce(Function function, std::string op, const Sizes& extents, const BuildAt& body,
                        const std::function<Condition(const Sizes&)>& keep) {
  const std::vector<Loop> loops = new_loops(extents);
  const Sizes index = variables_of(loops);
  const Condition kept = keep ? resolve(keep(index)) : true;
  return make_reduce(function, std::move(op), loops, kept,
                     within(ranges_of(loops) && kept, [&] { return body(index); }));
}

Scalar Expander::reduce(Function function, std::string op, std::span<const Loop> loops, const Condition& keep,
                        const Build& body) {
  std::vector<Loop> renamed;
  Condition kept;
  const std::function<Scalar()> descend = [&] {
    if (renamed.size() == loops.size()) {
      kept = resolve(keep);
      return within(kept, body);
    }
    const Loop& loop = loops[renamed.size()];
    const Loop fresh = renamed.emplace_back(new_loops({loop.extent}).front());
    return within(in_range(fresh.variable, fresh.extent), [&] { return with(loop, fresh.variable, descend); });
  };
  Scalar element = descend();
  return make_reduce(function, std::move(op), renamed, kept, std::move(element));
}

Scalar Expander::with(const Loop& loop, const Size& value, const Build& body) {
  loop_values_.emplace(loop.name(), value);
  const AtExit forget{[&] { loop_values_.erase(loop.name()); }};
  return body();
}

Scalar Expander::block(const Sizes& extents, const BuildAt& body) {
  const std::vector<Loop> loops = new_loops(extents);
  Scalar element = within(ranges_of(loops), [&] { return body(variables_of(loops)); });
  const DType type = element->type;
  return make_scalar({.kind = Term::Kind::block, .type = type, .loops = loops, .operands = {std::move(element)}});
}

Size Expander::resolve(const Size& size) { return size.constant() ? size : simplified(substitute(size, loop_values_)); }

Condition Expander::resolve(const Condition& condition) { return simplified(substitute(condition, loop_values_)); }

Scalar Expander::truth_of(const Requirement& requirement) {
  const AtomRewrite look_up = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind() != Atom::Kind::lookup) return rewrite_operands(atom, look_up);
    return integer(*node_named(atom.name()), Sizes(atom.operands().begin(), atom.operands().end()));
  };
  return reduce(Function::logical_and, "all", requirement.loops, requirement.reached, [&] {
    if (!requirement.some.empty()) {
      return reduce(Function::logical_or, "any", requirement.some, requirement.condition,
                    [] { return make_constant(DType::boolean, 1); });
    }
    return make_choice(resolve(rewrite_atoms(requirement.condition, look_up)), make_constant(DType::boolean, 1),
                       make_constant(DType::boolean, 0));
  });
}

Sizes Expander::resolve(const Sizes& sizes) {
  Sizes result(sizes.size());
  std::ranges::transform(sizes, result.begin(), [&](const Size& size) { return resolve(size); });
  return result;
}

Size Expander::new_variable() { return index_variable(next_variable_++); }

}  // namespace stridewise
