#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <limits>

#include <stridewise/graph/run/evaluator.hpp>

namespace stridewise {
namespace {

constexpr Number undefined = std::numeric_limits<Number>::quiet_NaN();

constexpr Number nudge = 0x1p-60L;

/// Stands in for an uninterpreted function: smooth, but neither linear, even, odd nor symmetric.
Number some_function(const std::string& name, DType type, std::span<const Number> operands) {
  Number value = 0;
  for (const char letter : name) value = std::fmod(value * 3 + static_cast<unsigned char>(letter), 7.25L);
  for (const Number operand : operands) value = 2 * std::sin(1.25L * operand + value) + value / 4;
  return is_float(type) ? value : round_to(type, value * 2);
}

}  // namespace

Number nudged(Number value, Precision precision) {
  return std::isinf(value) ? value : value + value * (precision == Precision::extended_up ? nudge : -nudge);
}

Number computed(const Term& term, std::span<const Number> operands, Precision precision) {
  const Function function = term.function;
  const bool may_round = function <= Function::divide || function == Function::power ||
                         (function >= Function::sqrt && function <= Function::cos);
  if (precision == Precision::f64 || !is_float(term.type) || !may_round)
    return rounded(term.type, compute(function, term.type, operands), precision);
  std::feclearexcept(FE_INEXACT);
  const Number value = compute(function, term.type, operands);
  // An extreme value absorbs what is added to it at every precision, and that is its purpose.
  const bool absorbs = term.extreme && std::fabs(value) >= info(term.type).largest / 2;
  return std::fetestexcept(FE_INEXACT) == 0 || absorbs ? value : nudged(value, precision);
}

Number identity_of(Function function) {
  if (function == Function::maximum || function == Function::minimum) return undefined;
  return function == Function::multiply || function == Function::logical_and ? 1 : 0;
}

struct Evaluator::Integer {
  enum class Kind {
    variable,
    sum,
    product,
    quotient,
    remainder,
    minimum,
    maximum,
    select,
    lookup,
    zero,
    nonzero,
    nonnegative,
    all,
    any
  };

  Kind kind;
  Int value = 0;  ///< A slot, or where a sum or a product starts
  std::vector<Integer> parts;
  const Values* array = nullptr;
};

struct Evaluator::Code {
  const Term* term;
  Number constant = 0;
  const Values* array = nullptr;
  std::vector<Integer> index;
  Integer condition;
  std::vector<std::pair<std::size_t, Integer>> loops;
  std::vector<Code*> operands;
  /// A reduction keeps its last value, with the free variables that it had. So a softmax sums each row once.
  std::map<std::size_t, Int> last_variables;
  std::optional<Number> last_value;
};

Evaluator::Evaluator(FindValues find_array, Precision precision, Budget& budget)
    : find_array_(std::move(find_array)), precision_(precision), budget_(budget) {}

Evaluator::~Evaluator() = default;

std::size_t Evaluator::slot(const std::string& variable) {
  const std::size_t position = slots_.emplace(variable, slots_.size()).first->second;
  variables_.resize(slots_.size());
  return position;
}

Evaluator::Integer Evaluator::compile(const Size& size) {
  if (const Atom* atom = size.atom()) return compile(*atom);
  Integer sum{Integer::Kind::sum, size.constant_term()};
  for (const Monomial& monomial : size.monomials()) {
    Integer product{Integer::Kind::product, monomial.coefficient};
    for (const Atom& factor : monomial.factors) product.parts.push_back(compile(factor));
    sum.parts.push_back(std::move(product));
  }
  return sum;
}

Evaluator::Integer Evaluator::compile(const Atom& atom) {
  using enum Integer::Kind;
  if (atom.kind() == Atom::Kind::symbol) return {variable, static_cast<Int>(slot(atom.name()))};
  constexpr std::array kinds{variable, quotient, remainder, minimum, maximum, select, lookup};
  Integer result{kinds.at(static_cast<std::size_t>(atom.kind()))};
  for (const Size& operand : atom.operands()) result.parts.push_back(compile(operand));
  if (result.kind == select) result.parts.push_back(compile(atom.condition()));
  if (result.kind == lookup) result.array = &find_array_(atom.name());
  return result;
}

Evaluator::Integer Evaluator::compile(const Condition& condition) {
  using enum Integer::Kind;
  constexpr std::array kinds{zero, nonzero, nonnegative, all, any};
  Integer result{kinds.at(static_cast<std::size_t>(condition.kind()))};
  if (condition.is_comparison()) result.parts.push_back(compile(condition.size()));
  for (const Condition& part : condition.parts()) result.parts.push_back(compile(part));
  return result;
}

Evaluator::Code& Evaluator::compile(const Scalar& term) {
  if (const auto found = codes_.find(term); found != codes_.end()) return *found->second;
  if (term->kind == Term::Kind::opaque && term->extreme &&
      (term->operands.empty() || term->operands[0]->kind == Term::Kind::block)) {
    throw Undecided("the opaque op '" + term->name + "' cannot be run");
  }
  Code code{.term = term.get(), .condition = compile(term->condition)};
  if (term->number) code.constant = rounded(term->type, to_number(*term->number), precision_);
  if (term->kind == Term::Kind::read) code.array = &find_array_(term->name);
  for (const Size& position : term->index) code.index.push_back(compile(position));
  for (const Loop& loop : term->loops) code.loops.emplace_back(slot(loop.name()), compile(loop.extent));
  for (const Scalar& operand : term->operands) code.operands.push_back(&compile(operand));
  budget_.spend(1);
  Symbols own = symbols_of(term->condition);
  for (const Size& position : term->index) collect_symbols(position, own);
  for (const Loop& loop : term->loops) collect_symbols(loop.extent, own);
  for (const std::string& variable : own) code.last_variables[slot(variable)] = 0;
  for (const Code* operand : code.operands)
    code.last_variables.insert(operand->last_variables.begin(), operand->last_variables.end());
  for (const auto& [variable, extent] : code.loops) code.last_variables.erase(variable);
  return *(codes_[term] = std::make_unique<Code>(std::move(code)));
}

Int Evaluator::run(const Integer& integer) {
  const auto part = [&](std::size_t position) { return run(integer.parts[position]); };
  const auto holds = [&](const Integer& condition) { return run(condition) != 0; };
  Int value = integer.value;
  switch (integer.kind) {
    case Integer::Kind::variable: return variables_[value];
    case Integer::Kind::sum:
      for (const Integer& term : integer.parts) value = checked_add(value, run(term));
      return value;
    case Integer::Kind::product:
      for (const Integer& factor : integer.parts) value = checked_mul(value, run(factor));
      return value;
    case Integer::Kind::quotient: return floor_div(part(0), part(1));
    case Integer::Kind::remainder: return floor_mod(part(0), part(1));
    case Integer::Kind::minimum: return std::min(part(0), part(1));
    case Integer::Kind::maximum: return std::max(part(0), part(1));
    case Integer::Kind::select: return part(part(2) != 0 ? 0 : 1);
    case Integer::Kind::lookup: {
      const Number found = element(*integer.array, integer.parts);
      return std::fabs(found) < 0x1p63L ? static_cast<Int>(found) : -1;  // No axis has the index -1.
    }
    case Integer::Kind::zero: return part(0) == 0 ? 1 : 0;
    case Integer::Kind::nonzero: return part(0) != 0 ? 1 : 0;
    case Integer::Kind::nonnegative: return part(0) >= 0 ? 1 : 0;
    case Integer::Kind::all: return std::ranges::all_of(integer.parts, holds) ? 1 : 0;
    default: return std::ranges::any_of(integer.parts, holds) ? 1 : 0;
  }
}

Number Evaluator::element(const Values& array, std::span<const Integer> index) {
  Int address = array.offset;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    const Int at = run(index[axis]);
    if (at < 0 || at >= array.shape[axis]) return undefined;
    address += at * array.strides[axis];
  }
  return array.at(address);
}

void Evaluator::fold(Code& code, std::size_t depth, std::optional<Number>& total) {
  if (depth < code.loops.size()) {
    const auto& [variable, extent] = code.loops[depth];
    const Int count = run(extent);
    budget_.spend(std::max<Int>(count, 0));
    for (Int at = 0; at < count; ++at) {
      variables_[variable] = at;
      fold(code, depth + 1, total);
    }
  } else if (run(code.condition) != 0) {
    const Number value = run(*code.operands[0]);
    total = total ? computed(*code.term, std::array{*total, value}, precision_) : value;
  }
}

Number Evaluator::run(Code& code) {
  const Term& term = *code.term;
  budget_.spend(1);
  switch (term.kind) {
    case Term::Kind::constant: return code.constant;
    case Term::Kind::size: {
      const auto value = static_cast<Number>(run(code.index[0]));
      return is_float(term.type) ? value : round_to(term.type, value);
    }
    case Term::Kind::read: return element(*code.array, code.index);
    case Term::Kind::choice: return run(*code.operands[run(code.condition) != 0 ? 0 : 1]);
    case Term::Kind::reduce: {
      for (auto& [variable, last] : code.last_variables) {
        if (std::exchange(last, variables_[variable]) != variables_[variable]) code.last_value.reset();
      }
      if (code.last_value) return *code.last_value;
      std::optional<Number> total;
      fold(code, 0, total);
      return *(code.last_value = total.value_or(identity_of(term.function)));
    }
    case Term::Kind::apply: {
      std::array<Number, 3> values{};
      std::ranges::transform(code.operands, values.begin(), [&](Code* operand) { return run(*operand); });
      return computed(term, std::span(values).first(code.operands.size()), precision_);
    }
    default: {
      std::vector<Number> values(code.operands.size());
      std::ranges::transform(code.operands, values.begin(), [&](Code* operand) { return run(*operand); });
      return rounded(term.type, some_function(term.name, term.type, values), precision_);
    }
  }
}

std::vector<Number> Evaluator::tabulate(const Scalar& term, std::span<const Loop> loops) {
  Code& code = compile(term);
  std::vector<std::size_t> axes;
  Int count = 1;
  for (const Loop& loop : loops) {
    axes.push_back(slot(loop.name()));
    variables_[axes.back()] = 0;
    count = checked_mul(count, loop.extent.constant_term());
  }
  budget_.spend(count);
  std::vector<Number> values(count);
  for (Number& value : values) {
    value = run(code);
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      if (++variables_[axes[axis]] < loops[axis].extent.constant_term()) break;
      variables_[axes[axis]] = 0;
    }
  }
  return values;
}

}  // namespace stridewise
