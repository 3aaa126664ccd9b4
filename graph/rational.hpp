// Exact constants.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gmpxx.h>
#include <stridewise/graph/function.hpp>

namespace stridewise {

using Rational = mpq_class;

/// `1.5`, `-2e-3` or `7`, exactly. Nothing for other text. Throws Error for an exponent that no type comes near.
std::optional<Rational> parse_decimal(std::string_view text);
/// Exact where the denominator divides a power of ten, and otherwise `(n / d)`.
std::string to_decimal(const Rational& value);

Number to_number(const Rational& value);
/// `value` must be finite.
Rational to_rational(Number value);
std::optional<Int> to_integer(const Rational& value);

}  // namespace stridewise
