// The scalar functions, each with its value on numbers.
#pragma once

#include <span>
#include <string_view>

#include <stridewise/graph/dtype.hpp>

namespace stridewise {

enum class Function {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  power,
  maximum,
  minimum,
  negative,
  abs,
  sign,
  floor,
  ceil,
  rint,
  sqrt,
  exp,
  log,
  tanh,
  erf,
  arctan,
  sin,
  cos,
  equal,
  not_equal,
  less,
  less_equal,
  logical_and,
  logical_or,
  logical_xor,
  logical_not,
  isnan,  ///< True of an undefined element.
  where,
  cast,      ///< To the type of the result.
  infinity,  ///< No operands.
  nan,       ///< No operands.
};

/// Holds every value of every type exactly. NaN stands for an undefined element, also of an integer tensor.
using Number = long double;

/// NumPy's name.
std::string_view name_of(Function function);

/// Whether some operands lie outside its domain.
constexpr bool is_partial(Function function) {
  return function == Function::divide || function == Function::floor_divide || function == Function::remainder ||
         function == Function::power || function == Function::sqrt || function == Function::log;
}

/// The value as a `type`. Floats are not rounded but by `cast`; integers wrap.
/// An undefined operand makes it undefined, unless `where` passes it over.
Number compute(Function function, DType type, std::span<const Number> operands);

/// The nearest value of a float type; of an integer type, the whole part, wrapped.
Number round_to(DType type, Number value);

}  // namespace stridewise
