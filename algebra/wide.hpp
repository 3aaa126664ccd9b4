// Arithmetic for the searches on constants.
#pragma once

#include <utility>

#include <stridewise/algebra/integer.hpp>

namespace stridewise {

/// Holds the product of two Ints.
__extension__ using Wide = __int128;

/// The steps that one search on constants may take: a few tenths of a second.
inline constexpr Int default_work_budget = Int{1} << 22;

constexpr void spend(Int& budget, Int steps = 1) {
  budget -= steps;
  if (budget < 0) throw Undecided("the search used up its work budget");
}

constexpr Wide wide_floor_div(Wide a, Wide positive) { return a / positive - (a % positive < 0 ? 1 : 0); }
constexpr Wide wide_floor_mod(Wide a, Wide positive) { return a - wide_floor_div(a, positive) * positive; }

/// The `x` with `a*x % modulus == 1`, for coprime arguments.
constexpr Int modular_inverse(Int a, Int modulus) {
  Int inverse = 1;
  Int other = 0;
  for (Int rest = floor_mod(a, modulus), next = modulus; next != 0; std::swap(rest, next), std::swap(inverse, other)) {
    inverse = static_cast<Int>(wide_floor_mod(inverse - Wide{rest / next} * other, modulus));
    rest %= next;
  }
  return inverse;
}

}  // namespace stridewise
