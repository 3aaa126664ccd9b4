#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/format.h>
#include <stridewise/graph/scalar.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

class Substituter {
 public:
  explicit Substituter(const Substitution& substitution) : substitution_(substitution) {}

  Scalar operator()(const Scalar& term) {
    if (term->kind == Kind::constant) return term;
    if (const auto found = done_.find(term.get()); found != done_.end()) return found->second;
    Term copy = *term;
    bool changed = false;
    const auto update = [&](auto& part, auto value) {
      changed |= value != part;
      part = std::move(value);
    };
    for (Size& size : copy.index) update(size, substitute(size, substitution_));
    for (Size& size : copy.extents) update(size, substitute(size, substitution_));
    for (Loop& loop : copy.loops) update(loop.extent, substitute(loop.extent, substitution_));
    update(copy.condition, substitute(copy.condition, substitution_));
    for (Scalar& operand : copy.operands) update(operand, (*this)(operand));
    return done_[term.get()] = changed ? std::make_shared<Term>(std::move(copy)) : term;
  }

 private:
  const Substitution& substitution_;
  std::unordered_map<const Term*, Scalar> done_;
};

const Symbols& free_symbols(const Term& term, std::unordered_map<const Term*, Symbols>& done) {
  if (const auto found = done.find(&term); found != done.end()) return found->second;
  Symbols symbols = symbols_of(term.condition);
  for (const Size& size : term.index) collect_symbols(size, symbols);
  for (const Size& size : term.extents) collect_symbols(size, symbols);
  for (const Loop& loop : term.loops) collect_symbols(loop.extent, symbols);
  for (const Scalar& operand : term.operands) {
    const Symbols& inner = free_symbols(*operand, done);
    symbols.insert(inner.begin(), inner.end());
  }
  for (const Loop& loop : term.loops) symbols.erase(loop.name());
  return done[&term] = std::move(symbols);
}

std::string written(const Term& term, int depth) {
  if (depth == 0) return "...";
  std::vector<std::string> operands;
  operands.reserve(term.operands.size());
  for (const Scalar& operand : term.operands) operands.push_back(written(*operand, depth - 1));
  std::string clauses;
  for (const Loop& loop : term.loops)
    clauses += fmt::format(" for {} in range({})", loop.name(), to_string(loop.extent));
  if (!term.condition.is_true()) clauses += " if " + to_string(term.condition);
  switch (term.kind) {
    case Kind::constant: return to_decimal(*term.number);
    case Kind::size: return to_string(term.index[0]);
    case Kind::read: return term.name + to_string(term.index);
    case Kind::apply: return fmt::format("{}({})", name_of(term.function), fmt::join(operands, ", "));
    case Kind::choice: return fmt::format("({}{} else {})", operands[0], clauses, operands[1]);
    case Kind::reduce: return fmt::format("{}.reduce({}{})", name_of(term.function), operands[0], clauses);
    case Kind::opaque: return fmt::format("{}({}){}", term.name, fmt::join(operands, ", "), to_string(term.index));
    default: return fmt::format("[{}{}]", operands[0], clauses);
  }
}

}  // namespace

Condition ranges_of(std::span<const Loop> loops) {
  std::vector<Condition> ranges;
  ranges.reserve(loops.size());
  for (const Loop& loop : loops) ranges.push_back(in_range(loop.variable, loop.extent));
  return all(std::move(ranges));
}

Sizes variables_of(std::span<const Loop> loops) {
  Sizes variables(loops.size());
  std::ranges::transform(loops, variables.begin(), &Loop::variable);
  return variables;
}

Scalar make_scalar(Term term) {
  for (const Scalar& operand : term.operands) {
    term.extreme |= operand->extreme;
    term.partial |= operand->partial;
    term.greatest_constant = std::max(term.greatest_constant, operand->greatest_constant);
  }
  // Half the largest value: extreme values are often written with a few digits only.
  const bool takes_type = term.kind == Kind::constant || is_function(term, Function::cast);
  term.extreme |= takes_type && is_float(term.type) && term.greatest_constant >= info(term.type).largest / 2;
  return std::make_shared<Term>(std::move(term));
}

Scalar make_constant(DType type, const Rational& number) {
  return make_scalar(
      {.kind = Kind::constant,
       .type = type,
       .number = number,
       .greatest_constant = static_cast<double>(std::min<Number>(to_number(abs(number)), info(DType::f64).largest))});
}

Scalar make_number(DType type, Number number) {
  if (std::isnan(number)) return make_apply(type, Function::nan, {});
  if (std::signbit(number) && (number == 0 || std::isinf(number)))
    return make_apply(type, Function::negative, {make_number(type, -number)});
  return std::isinf(number) ? make_apply(type, Function::infinity, {}) : make_constant(type, to_rational(number));
}

Scalar make_size(DType type, const Size& size) {
  if (!size.constant()) return make_scalar({.kind = Kind::size, .type = type, .index = {size}});
  const auto value = static_cast<Number>(size.constant_term());
  return make_constant(type, to_rational(is_float(type) ? value : round_to(type, value)));
}

Scalar make_read(DType type, std::string tensor, Sizes index, Sizes extents) {
  return make_scalar({.kind = Kind::read,
                      .type = type,
                      .name = std::move(tensor),
                      .index = std::move(index),
                      .extents = std::move(extents)});
}

Scalar make_apply(DType type, Function function, std::vector<Scalar> operands) {
  const bool extreme = function == Function::infinity || function == Function::nan;
  return make_scalar({.kind = Kind::apply,
                      .type = type,
                      .function = function,
                      .operands = std::move(operands),
                      .extreme = extreme,
                      .partial = is_partial(function)});
}

Scalar make_choice(const Condition& condition, Scalar if_true, Scalar if_false) {
  if (condition.is_true() || if_true == if_false) return if_true;
  if (condition.is_false()) return if_false;
  const DType type = if_true->type;
  return make_scalar({.kind = Kind::choice,
                      .type = type,
                      .condition = condition,
                      .operands = {std::move(if_true), std::move(if_false)}});
}

Scalar make_reduce(Function function, std::string op, std::vector<Loop> loops, const Condition& condition,
                   Scalar body) {
  const DType type = body->type;
  const bool needs_an_element = function == Function::maximum || function == Function::minimum;
  return make_scalar({.kind = Kind::reduce,
                      .type = type,
                      .function = function,
                      .name = std::move(op),
                      .condition = condition,
                      .loops = std::move(loops),
                      .operands = {std::move(body)},
                      .partial = needs_an_element});
}

Scalar make_cast(DType type, Scalar value) {
  if (value->kind == Kind::apply && value->function == Function::cast) {
    // Law cast-chain: a cast that loses nothing can be skipped.
    const Scalar& inner = value->operands[0];
    if (holds_exactly(value->type, inner->type) && holds_exactly(type, inner->type)) return make_cast(type, inner);
  }
  return value->type == type ? value : make_apply(type, Function::cast, {std::move(value)});
}

Scalar substitute(const Scalar& term, const Substitution& substitution) {
  return substitution.empty() ? term : Substituter(substitution)(term);
}

Symbols free_symbols(const Scalar& term) {
  std::unordered_map<const Term*, Symbols> done;
  return free_symbols(*term, done);
}

std::string to_string(const Scalar& term) { return written(*term, 6); }

}  // namespace stridewise
