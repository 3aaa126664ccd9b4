// The primitives: what one element of a tensor is.
//
// Element [i, j] of `a @ b` is  reduce(add, k < K, apply(multiply, read a[i, k], read b[k, j])).
// Every op is defined by such a term, and the interpreter and the prover know ops through nothing else.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <stridewise/algebra/substitution.hpp>
#include <stridewise/graph/rational.hpp>

namespace stridewise {

using Sizes = std::vector<Size>;

/// `0 <= variable < extent`. The extent may use the variables of earlier loops, and is empty below 1.
struct Loop {
  Size variable;
  Size extent;

  [[nodiscard]] const std::string& name() const { return variable.atom()->name(); }
  friend bool operator==(const Loop&, const Loop&) = default;
};

Condition ranges_of(std::span<const Loop> loops);
Sizes variables_of(std::span<const Loop> loops);

struct Term;
using Scalar = std::shared_ptr<const Term>;

enum class Sign { any, nonnegative, positive };

struct Term {
  enum class Kind {
    constant,  ///< `number`
    size,      ///< `index[0]` as a value
    read,      ///< The element at `index` of the tensor `name`, whose shape is `extents`
    apply,     ///< `function` of the operands
    choice,    ///< `operands[0]` if `condition`, else `operands[1]`
    reduce,    ///< `function` folded over `operands[0]`, along `loops` where `condition` holds, by the op `name`
    opaque,    ///< The element at `index` of what `name` makes of the operands, whose shape is `extents`
    block,     ///< An operand of `opaque`: `operands[0]` at every point of `loops`
  };

  Kind kind;
  DType type;
  Function function = Function::add;
  std::string name;
  std::optional<Rational> number;
  Sizes index;
  Sizes extents;
  Condition condition;
  std::vector<Loop> loops;
  std::vector<Scalar> operands;
  /// It may hold an infinity, NaN or its type's extreme value, of which the laws of the reals say nothing.
  bool extreme = false;
  /// It may be undefined for some finite inputs.
  bool partial = false;
  /// The magnitude of the greatest constant within. A cast can make an infinity of it.
  double greatest_constant = 0;
  /// Of a read: what is known of every element of the tensor that is defined.
  Sign sign = Sign::any;
};

inline bool is_function(const Term& term, Function function) {
  return term.kind == Term::Kind::apply && term.function == function;
}

/// Gives the term the flags of its operands.
Scalar make_scalar(Term term);

Scalar make_constant(DType type, const Rational& number);
/// Also an infinity, NaN or the negative zero.
Scalar make_number(DType type, Number number);
Scalar make_size(DType type, const Size& size);
Scalar make_read(DType type, std::string tensor, Sizes index, Sizes extents);
Scalar make_apply(DType type, Function function, std::vector<Scalar> operands);
Scalar make_choice(const Condition& condition, Scalar if_true, Scalar if_false);
Scalar make_reduce(Function function, std::string op, std::vector<Loop> loops, const Condition& condition, Scalar body);
/// `value` itself where it has that type already.
Scalar make_cast(DType type, Scalar value);

/// The replacements must not mention a variable that `term` binds.
Scalar substitute(const Scalar& term, const Substitution& substitution);
/// The symbols and variables that the term uses and does not bind.
Symbols free_symbols(const Scalar& term);

/// In the syntax of `.sw`, for messages.
std::string to_string(const Scalar& term);

}  // namespace stridewise
