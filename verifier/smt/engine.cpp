#include <algorithm>

#include <stridewise/algebra/facts.hpp>
#include <stridewise/verifier/smt/engine.hpp>

namespace stridewise {
namespace {

/// In Z3's own units of work; about a second.
constexpr unsigned linear_work_limit = 2'000'000;

/// Division is stated without `div` and `mod`, about which Z3 proves little once the divisor is symbolic.
Condition definition(const Atom& atom) {
  const Size value(atom);
  const std::span<const Size> operands = atom.operands();
  switch (atom.kind()) {
    case Atom::Kind::quotient:
    case Atom::Kind::remainder: {
      const Size& divisor = operands[1];
      const Size quotient(Atom(Atom::Kind::quotient, {}, {operands[0], divisor}, true));
      const Size remainder(Atom(Atom::Kind::remainder, {}, {operands[0], divisor}, true));
      return all({eq(operands[0], quotient * divisor + remainder),
                  implies(gt(divisor, 0), in_range(remainder, divisor)),
                  implies(lt(divisor, 0), in_range(-remainder, -divisor)), implies(eq(divisor, 0), eq(quotient, 0))});
    }
    case Atom::Kind::minimum:
    case Atom::Kind::maximum:
    case Atom::Kind::select: {
      const Condition first = *first_operand_when(atom);
      return implies(first, eq(value, operands[0])) && (first || eq(value, operands[1]));
    }
    default: return true;
  }
}

}  // namespace

Solver::Engine::Engine() : linear(context, z3::solver::simple()) {
  z3::params parameters(context);
  parameters.set("rlimit", linear_work_limit);
  parameters.set("ctrl_c", false);
  linear.set(parameters);
}

z3::expr Solver::Engine::integer(std::size_t number) {
  while (integers.size() <= number)
    integers.push_back(context.int_const(("v" + std::to_string(integers.size())).c_str()));
  return integers[number];
}

z3::expr Encoder::variable(const Atom& atom) {
  if (const auto found = variables_.find(atom); found != variables_.end()) return found->second;
  atoms_.push_back(atom);
  return variables_.emplace(atom, engine_.integer(variables_.size() + monomials_.size())).first->second;
}

z3::expr Encoder::product(const std::vector<Atom>& factors) {
  if (factors.size() == 1) return variable(factors.front());
  saw_product_ = true;
  if (products_ == Products::multiplied) {
    z3::expr result = variable(factors.front());
    for (const Atom& factor : std::span(factors).subspan(1)) result = result * variable(factor);
    return result;
  }
  if (const auto found = monomials_.find(factors); found != monomials_.end()) return found->second;
  for (const Atom& factor : factors) variable(factor);
  return monomials_.emplace(factors, engine_.integer(variables_.size() + monomials_.size())).first->second;
}

z3::expr Encoder::operator()(const Size& size) {
  z3::expr_vector terms(engine_.context);
  for (const Monomial& monomial : size.monomials()) {
    const z3::expr factors = product(monomial.factors);
    terms.push_back(monomial.coefficient == 1 ? factors : engine_.context.int_val(monomial.coefficient) * factors);
  }
  if (terms.empty() || size.constant_term() != 0) terms.push_back(engine_.context.int_val(size.constant_term()));
  return terms.size() == 1 ? terms[0] : z3::sum(terms);
}

z3::expr Encoder::operator()(const Condition& condition) {
  if (const auto found = conditions_.find(condition); found != conditions_.end()) return found->second;
  const auto encoded = [&] {
    switch (condition.kind()) {
      case Condition::Kind::zero: return (*this)(condition.size()) == 0;
      case Condition::Kind::nonzero: return !((*this)(condition.size()) == 0);
      case Condition::Kind::nonnegative: return (*this)(condition.size()) >= 0;
      default: break;
    }
    if (condition.parts().empty()) return engine_.context.bool_val(condition.is_true());
    z3::expr_vector parts(engine_.context);
    for (const Condition& part : condition.parts()) parts.push_back((*this)(part));
    return condition.kind() == Condition::Kind::all ? z3::mk_and(parts) : z3::mk_or(parts);
  };
  return conditions_.emplace(condition, encoded()).first->second;
}

std::vector<Condition> Encoder::definitions() {
  std::vector<Condition> result;
  for (std::size_t next = 0; next < atoms_.size(); ++next) {  // Encoding a definition adds atoms.
    const Atom atom = atoms_[next];
    for (const Size& operand : atom.operands()) (*this)(operand);
    const Condition meaning = definition(atom);
    (*this)(meaning);
    if (!meaning.is_true()) result.push_back(meaning);
  }
  return result;
}

z3::expr Encoder::lookups() {
  z3::context& context = engine_.context;
  z3::expr result = context.bool_val(true);
  std::map<std::string, std::size_t> tensors;
  for (const Atom& atom : std::vector(atoms_)) {
    if (atom.kind() != Atom::Kind::lookup) continue;
    z3::sort_vector domain(context);
    z3::expr_vector index(context);
    for (const Size& operand : atom.operands()) {
      domain.push_back(context.int_sort());
      index.push_back((*this)(operand));
    }
    const std::string name = "lookup" + std::to_string(tensors.emplace(atom.name(), tensors.size()).first->second);
    result = result && variable(atom) == context.function(name.c_str(), domain, context.int_sort())(index);
  }
  return result;
}

bool Encoder::saw_lookup() const {
  return std::ranges::any_of(atoms_, [](const Atom& atom) { return atom.kind() == Atom::Kind::lookup; });
}

std::optional<Bindings> Encoder::symbols_in(const z3::model& model) const {
  Bindings bindings;
  for (const auto& [atom, variable] : variables_) {
    if (atom.kind() == Atom::Kind::symbol && !model.eval(variable, true).is_numeral_i64(bindings[atom.name()])) {
      return std::nullopt;
    }
  }
  return bindings;
}

}  // namespace stridewise
