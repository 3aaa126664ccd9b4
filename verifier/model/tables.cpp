#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>

#include <stridewise/graph/one_step.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/run/evaluator.hpp>
#include <stridewise/verifier/model/tables.hpp>
#include <stridewise/verifier/scope.hpp>

namespace stridewise::model {
namespace {

constexpr Number undefined = std::numeric_limits<Number>::quiet_NaN();
constexpr Int max_cells = Int{1} << 24;
/// A smaller product is simply computed.
constexpr Int least_scaled_cells = 256;
/// Libraries compute exp, erf and their kin to within two units in the last place.
constexpr int roundings_of_a_function = 4;
/// Of the magnitudes of its terms. The worst case grows with their number, and in f16 would soon admit any value.
constexpr int roundings_of_a_sum = 8;

bool is_affine(const Size& size) {
  return std::ranges::all_of(size.monomials(), [](const Monomial& monomial) {
    return monomial.factors.size() == 1 && monomial.factors[0].kind() == Atom::Kind::symbol;
  });
}

std::vector<Loop> loops_over(const Symbols& variables, const Extents& extents) {
  std::vector<Loop> loops;
  Int count = 1;
  for (const std::string& name : variables) {
    if (!extents.contains(name)) throw Undecided("a constant depends on a size");
    loops.push_back({Size::symbol(name), extents.at(name)});
    count = checked_mul(count, extents.at(name));
  }
  if (count > max_cells) throw Undecided("a constant is too large to compute");
  return loops;
}

Cells dense_cells(std::vector<Estimate> values, std::span<const Loop> loops) {
  Size position;
  for (const Loop& loop : loops) position = position * loop.extent + loop.variable;
  return {nullptr, std::make_shared<const std::vector<Estimate>>(std::move(values)), position};
}

Table single(DType type, Estimate value, bool exact = true) { return {type, dense_cells({value}, {}), {}, exact}; }

/// Whether the type has the value.
bool holds(DType type, Number value) {
  return (type == DType::f32 ? static_cast<float>(value) : round_to(type, value)) == value;
}

bool jumps(Function function, DType type) {
  return !is_float(type) || function == Function::floor_divide || function == Function::remainder ||
         (function >= Function::sign && function <= Function::rint);
}

/// Gives the value its bound: what the operands' errors can do, and its own rounding. Where they can make it jump, it
/// is not known at all.
Estimate bounded(Function function, DType type, Number value, std::span<const Estimate> operands) {
  if (function == Function::where)
    return {operands[0].error == 0 ? value : undefined, operands[operands[0].value != 0 ? 1 : 2].error};
  const bool compares = function >= Function::equal && function <= Function::less_equal;
  if (compares || (function == Function::cast && type == DType::boolean)) {
    const Estimate other = compares ? operands[1] : Estimate{0};
    const Number reach = operands[0].error + other.error;
    return {reach > 0 && std::fabs(operands[0].value - other.value) <= reach ? undefined : value};
  }
  std::array<Number, 2> moved{};
  std::ranges::transform(operands, moved.begin(), &Estimate::value);
  Number error = 0;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    const auto [centre, radius] = operands[position];
    Number change = 0;
    for (int side = -1; side <= 1 && radius != 0; side += 2) {
      moved.at(position) = centre + side * radius;
      const Number other = compute(function, type, std::span(moved).first(operands.size()));
      if (other != value && jumps(function, type)) return {undefined};
      change = std::max(change, std::fabs(other - value));  // A side outside the domain counts for nothing.
    }
    moved.at(position) = centre;
    error += change;
  }
  if (!is_float(type) || !std::isfinite(value)) return {value};
  if (function == Function::power || (function > Function::sqrt && function <= Function::cos))
    return {value, error + roundings_of_a_function * rounding_of(type, value)};
  const bool rounds = function <= Function::divide || function == Function::sqrt;
  if (!rounds || (error == 0 && holds(type, value))) return {value, error};
  // Another order of summation rounds other partial sums.
  const bool sums = function == Function::add || function == Function::subtract;
  return {value, error + rounding_of(type, sums ? std::fabs(moved[0]) + std::fabs(moved[1]) : value)};
}

}  // namespace

Number rounding_of(DType type, Number magnitude) {
  return std::fabs(magnitude) / static_cast<Number>(Int{1} << info(type).digits);
}

Number underflow_of(DType type) { return rounding_of(type, 4 / static_cast<Number>(info(type).largest)); }

Estimate product_of(DType type, const Estimate& a, const Estimate& b) {
  const Number value = a.value * b.value;
  return {value, std::fabs(a.value) * b.error + std::fabs(b.value) * a.error + rounding_of(type, value)};
}

Estimate Cells::operator[](Int at) const {
  if (at < 0 || at >= count()) return {undefined};
  return stored != nullptr ? Estimate{(*stored)[at]} : (*computed)[at];
}

Walk::Walk(std::span<const Size> positions, const Extents& all) {
  Symbols variables;
  for (const Size& position : positions) {
    collect_symbols(position, variables);
    offsets.push_back(position.constant_term());
  }
  for (const std::string& name : variables) {
    if (!all.contains(name)) throw Undecided("a constant depends on a size");
    Axis& axis = axes.emplace_back(Axis{all.at(name), {}});
    for (const Size& position : positions)
      axis.strides.push_back(coefficient_of(position, *Size::symbol(name).atom()).constant_term());
  }
}

bool Walk::each(const std::function<bool(std::span<const Int>)>& visit) const {
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.extent < 1; })) return true;
  std::vector<Int> at = offsets;
  std::vector<Int> index(axes.size());
  while (visit(at)) {
    std::size_t axis = axes.size();
    for (; axis > 0; --axis) {
      const Axis& moving = axes[axis - 1];
      const bool wraps = ++index[axis - 1] == moving.extent;
      for (std::size_t item = 0; item < at.size(); ++item)
        at[item] += moving.strides[item] * (wraps ? 1 - moving.extent : 1);
      if (!wraps) break;
      index[axis - 1] = 0;
    }
    if (axis == 0) return true;
  }
  return false;
}

const Table& Tables::of_node(Ref ref) {
  if (const auto found = nodes_.find(ref); found != nodes_.end()) return found->second;
  // Operands first and without recursion, since a chain of static nodes may be long.
  std::set<Ref> wanted;
  for (std::vector<Ref> stack{ref}; !stack.empty();) {
    const Ref next = stack.back();
    stack.pop_back();
    if (!joint_.traits(next).is_static) throw Undecided("a constant depends on an input");
    if (nodes_.contains(next) || !wanted.insert(next).second) continue;
    for (const NodeId operand : joint_[next].operands) stack.push_back(joint_.beside(next, operand));
  }
  for (const Ref next : wanted) {
    const Node& node = joint_[next];
    Sizes index;
    Extents extents;
    for (const Size& extent : node.shape) {
      const Size variable = axis_symbol(index.size());
      index.push_back(extent == 1 ? 0 : variable);
      extents[variable.atom()->name()] = extent.constant_term();
    }
    OneStep step(joint_.graph_of(next));
    const Names operands = [&](const std::string& name) { return joint_.beside(next, *node_named(name)); };
    nodes_.emplace(next, node.stored() != nullptr
                             ? Table{node.type, {node.stored(), nullptr, flat_position(index, node.shape)}}
                             : of(node.element(step, index), extents, operands));
  }
  return nodes_.at(ref);
}

Table Tables::read(Ref ref, const Sizes& index, const Extents& extents, const Names& names) {
  Substitution at;
  for (const Size& position : index) at.emplace(axis_symbol(at.size()).atom()->name(), position);
  Table table = of_node(ref);
  for (Cells* cells : {&table.cells, table.scale ? &*table.scale : nullptr}) {
    if (cells == nullptr) continue;
    cells->position = substitute(cells->position, at);
    *cells = affine(*cells, extents, names);
  }
  return table;
}

Cells Tables::affine(Cells cells, const Extents& extents, const Names& names) {
  if (is_affine(cells.position)) return cells;
  // The digits of a reshape join again, whatever the variables are.
  cells.position = Scope(solver_, true, 0).simplify(cells.position);
  if (is_affine(cells.position)) return cells;
  const Cells positions = of_size(DType::i64, cells.position, extents, names).cells;
  std::vector<Estimate> values;
  values.reserve(positions.count());
  for (const Estimate& position : *positions.computed) values.push_back(cells[static_cast<Int>(position.value)]);
  return {nullptr, std::make_shared<const std::vector<Estimate>>(std::move(values)), positions.position};
}

std::vector<Number> Tables::elements_of(Ref ref) {
  const Cells& cells = of_node(ref).cells;
  Walk walk({}, {});
  walk.offsets = {cells.position.constant_term()};
  for (const Size& extent : joint_[ref].shape) {
    const Size stride = coefficient_of(cells.position, *axis_symbol(walk.axes.size()).atom());
    walk.axes.push_back({extent.constant_term(), {stride.constant_term()}});
  }
  if (product(joint_[ref].shape).constant_term() > max_cells) throw Undecided("a constant is too large to compute");
  std::vector<Number> elements;
  const bool known =
      walk.each([&](std::span<const Int> at) { return !std::isnan(elements.emplace_back(cells[at[0]].value)); });
  if (!known) throw Undecided("a constant index is not known");
  return elements;
}

Table Tables::of_size(DType type, const Size& size, const Extents& extents, const Names& names) {
  Arrays looked_up;
  std::map<std::string, stridewise::Values> views;
  const auto find_array = [&](const std::string& name) -> const stridewise::Values& {
    const Ref ref = names(name);
    if (!looked_up.contains(name)) looked_up[name] = {joint_[ref].type, shape_at(joint_[ref], {}), elements_of(ref)};
    return views[name] = view_of(looked_up[name]);
  };
  const std::vector<Loop> loops = loops_over(symbols_of(size), extents);
  Budget budget({.deadline = solver_.deadline});
  std::vector<Estimate> values;
  for (const Number value : Evaluator(find_array, Precision::f64, budget).tabulate(make_size(DType::i64, size), loops))
    values.push_back({is_float(type) ? value : round_to(type, value),
                      is_float(type) && !holds(type, value) ? rounding_of(type, value) : 0});
  return {type, dense_cells(std::move(values), loops)};
}

Table Tables::applied(DType type, Function function, const std::vector<Table>& operands, const Extents& extents) {
  solver_.check_deadline();
  Table result{.type = type, .moved = !is_float(type) || function == Function::where || operands.empty()};
  Sizes positions;
  for (const Table& operand : operands) {
    result.exact &= operand.exact;
    result.moved &= operand.moved;
    positions.push_back(operand.cells.position);
    positions.push_back(operand.scale ? operand.scale->position : 0);
  }
  for (std::size_t side = 0; function == Function::multiply && is_float(type) && side < 2; ++side) {
    const Table& weight = operands[side];
    const Table& factor = operands[1 - side];
    if (weight.cells.stored != nullptr && !weight.scale && !factor.scale &&
        weight.cells.count() >= least_scaled_cells && weight.cells.count() > factor.cells.count())
      return {type, weight.cells, factor.cells, result.exact, false};
  }
  Symbols variables;
  for (const Size& position : positions) collect_symbols(position, variables);
  const std::vector<Loop> loops = loops_over(variables, extents);

  std::vector<Estimate> values;
  std::vector<Estimate> arguments(operands.size());
  std::array<Number, 3> numbers{};
  Walk(positions, extents).each([&](std::span<const Int> at) {
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Table& operand = operands[position];
      arguments[position] = operand.cells[at[2 * position]];
      if (operand.scale) {
        const Estimate factor = (*operand.scale)[at[2 * position + 1]];
        result.exact &= operand.type != DType::f64 && holds(DType::f32, factor.value);
        arguments[position] = product_of(operand.type, arguments[position], factor);
      }
      numbers.at(position) = arguments[position].value;
    }
    if (result.exact) std::feclearexcept(FE_INEXACT);
    const Number value = compute(function, type, std::span(numbers).first(operands.size()));
    result.exact = result.exact && (!is_float(type) || std::fetestexcept(FE_INEXACT) == 0);
    values.push_back(bounded(function, type, value, arguments));
    return true;
  });
  result.cells = dense_cells(std::move(values), loops);
  return result;
}

/// One round of the first loop at a time, so that no table spans it.
Table Tables::reduced(const Term& term, const Extents& extents, const Names& names) {
  const Number infinity = std::numeric_limits<Number>::infinity();
  const Function function = term.function;
  const Table identity =
      single(term.type, {function == Function::maximum                                         ? -infinity
                         : function == Function::minimum                                       ? infinity
                         : function == Function::multiply || function == Function::logical_and ? 1.0L
                                                                                               : 0.0L});
  const auto kept = [&](const Condition& condition, const Scalar& body) {
    if (condition.is_true() || condition.is_false()) return condition.is_true() ? of(body, extents, names) : identity;
    return applied(
        term.type, Function::where,
        {of_size(DType::boolean, select(condition, 1, 0), extents, names), of(body, extents, names), identity},
        extents);
  };
  if (term.loops.empty()) return kept(term.condition, term.operands[0]);
  const Loop& loop = term.loops[0];
  Term rest = term;
  rest.loops.erase(rest.loops.begin());
  const Scalar inner = std::make_shared<const Term>(std::move(rest));
  const Cells counts = of_size(DType::i64, loop.extent, extents, names).cells;
  const bool sums = function == Function::add && is_float(term.type);
  Table total = identity;
  Table magnitude = identity;
  const auto goes_on = [&](Int round) {
    return std::ranges::any_of(*counts.computed, [&](const Estimate& count) { return count.value > round; });
  };
  for (Int round = 0; goes_on(round); ++round) {
    const Table next = kept(lt(round, loop.extent), substitute(inner, {{loop.name(), round}}));
    total = applied(sums ? DType::f64 : term.type, function, {total, next}, extents);
    if (sums)
      magnitude =
          applied(DType::f64, function, {magnitude, applied(DType::f64, Function::abs, {next}, extents)}, extents);
  }
  std::vector<Estimate> cells = *total.cells.computed;
  for (Int cell = 0; sums && cell < std::ssize(cells); ++cell)
    cells[cell].error += roundings_of_a_sum * rounding_of(term.type, magnitude.cells[cell].value);
  total.cells.computed = std::make_shared<const std::vector<Estimate>>(std::move(cells));
  total.type = term.type;
  return total;
}

Table Tables::of(const Scalar& term, const Extents& extents, const Names& names) {
  std::vector<Table> operands;
  switch (term->kind) {
    case Term::Kind::constant: {
      const Number value = to_number(*term->number);
      const bool exact = std::isfinite(value) && to_rational(value) == *term->number;
      return single(term->type, {value, exact && holds(term->type, value) ? 0 : rounding_of(term->type, value)}, exact);
    }
    case Term::Kind::size: return of_size(term->type, term->index[0], extents, names);
    case Term::Kind::read: return read(names(term->name), term->index, extents, names);
    case Term::Kind::reduce: return reduced(*term, extents, names);
    case Term::Kind::choice:
      operands.push_back(of_size(DType::boolean, select(term->condition, 1, 0), extents, names));
      break;
    case Term::Kind::apply: break;
    default: throw Undecided("an opaque op has no known value");
  }
  // The normal form writes a quotient as a power.
  if (is_function(*term, Function::power) && term->operands[1]->number == Rational(-1) && is_float(term->type))
    return applied(term->type, Function::divide, {single(term->type, {1}), of(term->operands[0], extents, names)},
                   extents);
  for (const Scalar& operand : term->operands) operands.push_back(of(operand, extents, names));
  return applied(term->type, term->kind == Term::Kind::choice ? Function::where : term->function, operands, extents);
}

}  // namespace stridewise::model
