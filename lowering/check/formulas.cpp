#include <algorithm>

#include <stridewise/lowering/check/formulas.hpp>

namespace stridewise::lowering {

Formulas::Formulas(std::span<const std::string> symbols) : symbols_(symbols.size()) {
  for (const std::string& name : symbols) known_[Size::symbol(name)] = new_register(0);
}

Int Formulas::new_register(Int value) {
  initial_.push_back(value);
  return std::ssize(initial_) - 1;
}

Int Formulas::append(Code code, Int first, Int second, Int third) {
  return instructions_.emplace_back(Instruction{code, new_register(0), first, second, third}).into;
}

Int Formulas::add(const Size& size) {
  if (const auto found = known_.find(size); found != known_.end()) return found->second;
  const Int number = compile(size);
  return known_[size] = number;
}

Int Formulas::compile(const Size& size) {
  if (size.constant()) return new_register(size.constant_term());
  if (const Atom* atom = size.atom()) return compile(*atom);
  Monomial last = size.monomials().back();
  if (const Size rest = size - Size(last); rest != 0) return append(Code::add, add(rest), add(Size(last)));
  const Size factor(last.factors.back());
  last.factors.pop_back();
  return append(Code::multiply, add(Size({last}, 0)), add(factor));
}

Int Formulas::compile(const Atom& atom) {
  const auto binary = [&](Code code, Int third = 0) {
    return append(code, add(atom.operands()[0]), add(atom.operands()[1]), third);
  };
  switch (atom.kind()) {
    case Atom::Kind::quotient: return binary(Code::quotient);
    case Atom::Kind::remainder: return binary(Code::remainder);
    case Atom::Kind::minimum: return binary(Code::minimum);
    case Atom::Kind::maximum: return binary(Code::maximum);
    case Atom::Kind::select: return binary(Code::select, add(atom.condition()));
    default: throw Error(atom.name() + " is none of the plan's sizes");
  }
}

Int Formulas::add(const Condition& condition) {
  switch (condition.kind()) {
    case Condition::Kind::zero: return append(Code::zero, add(condition.size()));
    case Condition::Kind::nonzero: return append(Code::nonzero, add(condition.size()));
    case Condition::Kind::nonnegative: return append(Code::nonnegative, add(condition.size()));
    default: break;
  }
  const bool every = condition.kind() == Condition::Kind::all;
  Int truth = add(Size(every ? 1 : 0));
  for (const Condition& part : condition.parts())
    truth = append(every ? Code::minimum : Code::maximum, truth, add(part));
  return truth;
}

void Formulas::evaluate(std::span<const Int> sizes, Registers& registers) const {
  if (sizes.size() != symbols_) throw Error("the plan takes " + std::to_string(symbols_) + " sizes");
  registers = Registers(initial_.begin(), initial_.end());
  Int* const values = registers.begin();
  std::ranges::copy(sizes, values);
  for (const auto& [code, into, first, second, third] : instructions_) {
    const Int a = values[first];
    const Int b = values[second];
    Int& value = values[into];
    switch (code) {
      case Code::add: value = checked_add(a, b); break;
      case Code::multiply: value = checked_mul(a, b); break;
      case Code::quotient: value = floor_div(a, b); break;
      case Code::remainder: value = floor_mod(a, b); break;
      case Code::minimum: value = std::min(a, b); break;
      case Code::maximum: value = std::max(a, b); break;
      case Code::select: value = values[third] != 0 ? a : b; break;
      case Code::zero: value = a == 0 ? 1 : 0; break;
      case Code::nonzero: value = a != 0 ? 1 : 0; break;
      case Code::nonnegative: value = a >= 0 ? 1 : 0; break;
    }
  }
}

}  // namespace stridewise::lowering
