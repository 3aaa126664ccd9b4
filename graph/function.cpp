#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <stridewise/graph/function.hpp>

namespace stridewise {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64, "the interpreter keeps 64-bit integers in long double");

constexpr Number undefined = std::numeric_limits<Number>::quiet_NaN();

__extension__ using Wide = __int128;

Number wrapped(DType type, std::uint64_t bits) {
  const auto unused = static_cast<unsigned>(64 - 8 * info(type).bytes);
  bits <<= unused;
  return is_signed(type) ? static_cast<Number>(static_cast<Int>(bits) >> unused) : static_cast<Number>(bits >> unused);
}

std::uint64_t bits_of(Number integer) { return static_cast<std::uint64_t>(static_cast<Wide>(integer)); }

Number floored_remainder(Number a, Number b) {
  const Number rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Number on_integers(Function function, DType type, Number a, Number b) {
  switch (function) {
    case Function::add: return wrapped(type, bits_of(a) + bits_of(b));
    case Function::subtract: return wrapped(type, bits_of(a) - bits_of(b));
    case Function::multiply: return wrapped(type, bits_of(a) * bits_of(b));
    case Function::floor_divide: {
      if (b == 0) return undefined;
      const Wide multiple = static_cast<Wide>(a) - static_cast<Wide>(floored_remainder(a, b));
      return wrapped(type, static_cast<std::uint64_t>(multiple / static_cast<Wide>(b)));
    }
    default: break;
  }
  if (b < 0) return undefined;
  std::uint64_t power = 1;
  for (std::uint64_t base = bits_of(a), exponent = bits_of(b); exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return wrapped(type, power);
}

Number on_reals(Function function, Number a, Number b) {
  const auto truth = [](bool value) -> Number { return value ? 1 : 0; };
  switch (function) {
    case Function::add: return a + b;
    case Function::subtract: return a - b;
    case Function::multiply: return a * b;
    case Function::divide: return b == 0 ? undefined : a / b;
    case Function::floor_divide: return b == 0 ? undefined : std::floor(a / b);
    case Function::remainder: return floored_remainder(a, b);
    case Function::power: return a == 0 && b < 0 ? undefined : std::pow(a, b);
    case Function::maximum: return std::max(a, b);
    case Function::minimum: return std::min(a, b);
    case Function::negative: return -a;
    case Function::abs: return std::fabs(a);
    case Function::sign: return truth(a > 0) - truth(a < 0);
    case Function::floor: return std::floor(a);
    case Function::ceil: return std::ceil(a);
    case Function::rint: return std::nearbyint(a);
    case Function::arctan: return std::atan(a);
    case Function::sqrt: return std::sqrt(a);
    case Function::exp: return std::exp(a);
    case Function::log: return a == 0 ? undefined : std::log(a);
    case Function::tanh: return std::tanh(a);
    case Function::erf: return std::erf(a);
    case Function::sin: return std::sin(a);
    case Function::cos: return std::cos(a);
    case Function::equal: return truth(a == b);
    case Function::not_equal: return truth(a != b);
    case Function::less: return truth(a < b);
    case Function::less_equal: return truth(a <= b);
    case Function::logical_and: return truth(a != 0 && b != 0);
    case Function::logical_or: return truth(a != 0 || b != 0);
    case Function::logical_xor: return truth((a != 0) != (b != 0));
    case Function::logical_not: return truth(a == 0);
    case Function::infinity: return std::numeric_limits<Number>::infinity();
    default: return undefined;
  }
}

}  // namespace

std::string_view name_of(Function function) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"add",       "subtract", "multiply",   "divide",      "floor_divide", "remainder",   "power",       "maximum",
       "minimum",   "negative", "abs",        "sign",        "floor",        "ceil",        "rint",        "sqrt",
       "exp",       "log",      "tanh",       "erf",         "arctan",       "sin",         "cos",         "equal",
       "not_equal", "less",     "less_equal", "logical_and", "logical_or",   "logical_xor", "logical_not", "isnan",
       "where",     "astype",   "inf",        "nan"});
  static_assert(names.size() == static_cast<std::size_t>(Function::nan) + 1);
  return names.at(static_cast<std::size_t>(function));
}

Number compute(Function function, DType type, std::span<const Number> operands) {
  if (function == Function::where) return std::isnan(operands[0]) ? undefined : operands[operands[0] != 0 ? 1 : 2];
  if (function == Function::isnan) return std::isnan(operands[0]) ? 1 : 0;
  const Number a = operands.empty() ? 0 : operands[0];
  const Number b = operands.size() < 2 ? 0 : operands[1];
  if (std::isnan(a) || std::isnan(b)) return undefined;
  if (function == Function::cast) return round_to(type, a);
  if (!is_integer(type)) return on_reals(function, a, b);
  const bool may_leave_range = function <= Function::power && function != Function::remainder;
  return may_leave_range ? on_integers(function, type, a, b) : round_to(type, on_reals(function, a, b));
}

Number round_to(DType type, Number value) {
  if (std::isnan(value)) return value;
  if (type == DType::boolean) return value != 0 ? 1 : 0;
  if (is_integer(type)) return std::fabs(value) < 0x1p100L ? wrapped(type, bits_of(value)) : undefined;
  if (value == 0 || std::isinf(value)) return value;
  // e4m3 spends its top exponent on numbers, so its least exponent is one more than its greatest suggests.
  const int least_exponent = 1 - std::ilogb(info(type).largest) + (type == DType::f8e4m3 ? 1 : 0);
  const int unit = std::max(std::ilogb(value), least_exponent) - info(type).digits + 1;
  const Number rounded = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  if (std::fabs(rounded) <= info(type).largest) return rounded;
  return type == DType::f8e4m3 ? undefined : std::copysign(std::numeric_limits<Number>::infinity(), value);
}

}  // namespace stridewise
