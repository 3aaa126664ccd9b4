// 64-bit integers that never wrap, with Python's division.
#pragma once

#include <cstdint>

#include <stridewise/algebra/error.hpp>

namespace stridewise {

using Int = std::int64_t;

constexpr Int checked_add(Int a, Int b) {
  Int sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw Overflow();
  return sum;
}

constexpr Int checked_sub(Int a, Int b) {
  Int difference = 0;
  if (__builtin_sub_overflow(a, b, &difference)) throw Overflow();
  return difference;
}

constexpr Int checked_mul(Int a, Int b) {
  Int product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw Overflow();
  return product;
}

constexpr Int checked_abs(Int a) { return a < 0 ? checked_sub(0, a) : a; }

/// Rounds down. `a // 0` is 0 and `a % 0` is `a`, so that `a == b*(a // b) + a % b` has no exception.
/// Whoever reads a user's division demands a divisor other than 0.
constexpr Int floor_div(Int a, Int b) {
  if (b == 0) return 0;
  if (b == -1) return checked_sub(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Has the sign of `b`.
constexpr Int floor_mod(Int a, Int b) {
  if (b == 0) return a;
  if (b == -1) return 0;
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

}  // namespace stridewise
