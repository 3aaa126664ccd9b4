// Walking, rewriting and evaluating sizes and conditions.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include <stridewise/algebra/size.hpp>

namespace stridewise {

using Bindings = std::map<std::string, Int>;
using Substitution = std::map<std::string, Size>;
using Symbols = std::set<std::string>;

/// Gives what an atom becomes, or nothing to keep it.
using AtomRewrite = std::function<std::optional<Size>(const Atom&)>;

/// Replaces the outermost atoms. The rewrite recurses where it wants to, with `rewrite_operands`.
Size rewrite_atoms(const Size& size, const AtomRewrite& rewrite);
Condition rewrite_atoms(const Condition& condition, const AtomRewrite& rewrite);
/// The atom rebuilt from its rewritten operands, or nothing if none of them changed.
std::optional<Size> rewrite_operands(const Atom& atom, const AtomRewrite& rewrite);

/// Replaces all the symbols at once.
Size substitute(const Size& size, const Substitution& substitution);
Condition substitute(const Condition& condition, const Substitution& substitution);

/// Throws Error for a symbol without a value or a lookup, and Overflow. A branch that is not taken is not evaluated.
Int evaluate(const Size& size, const Bindings& bindings);
bool evaluate(const Condition& condition, const Bindings& bindings);

/// Visits every atom at any depth, operands first.
void for_each_atom(const Size& size, const std::function<void(const Atom&)>& visit);
void for_each_atom(const Condition& condition, const std::function<void(const Atom&)>& visit);

template <class Expression>
void collect_symbols(const Expression& expression, Symbols& into) {
  for_each_atom(expression, [&](const Atom& atom) {
    if (atom.kind() == Atom::Kind::symbol) into.insert(atom.name());
  });
}

template <class Expression>
Symbols symbols_of(const Expression& expression) {
  Symbols symbols;
  collect_symbols(expression, symbols);
  return symbols;
}

template <class Expression>
bool mentions(const Expression& expression, const std::string& symbol) {
  bool found = false;
  for_each_atom(expression,
                [&](const Atom& atom) { found |= atom.kind() == Atom::Kind::symbol && atom.name() == symbol; });
  return found;
}

}  // namespace stridewise
