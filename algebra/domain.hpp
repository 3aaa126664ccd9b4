// The operations that a layout algorithm may use on a size, so that it is written once for Int and for Size.
//
// An algorithm chooses with `select`. On Int a comparison is a bool; on Size it is a Condition.
#pragma once

#include <concepts>
#include <type_traits>

#include <stridewise/algebra/size.hpp>
#include <stridewise/algebra/wide.hpp>

namespace stridewise {

// Templates, so that a call with a Size or with plain literals still means the symbolic function.
template <std::same_as<Int> S>
constexpr bool eq(S a, std::type_identity_t<S> b) {
  return a == b;
}
template <std::same_as<Int> S>
constexpr bool ge(S a, std::type_identity_t<S> b) {
  return a >= b;
}
template <std::same_as<Int> S>
constexpr bool ne(S a, std::type_identity_t<S> b) {
  return a != b;
}
template <std::same_as<Int> S>
constexpr bool lt(S a, std::type_identity_t<S> b) {
  return a < b;
}
template <std::same_as<bool> Bool, std::copyable S>
  requires(!std::same_as<S, Size>)
constexpr S select(Bool condition, S if_true, std::type_identity_t<S> if_false) {
  return condition ? if_true : if_false;
}

inline Size checked_add(const Size& a, const Size& b) { return a + b; }
inline Size checked_sub(const Size& a, const Size& b) { return a - b; }
inline Size checked_mul(const Size& a, const Size& b) { return a * b; }

/// `a && b` and `a || b` without a jump.
constexpr bool both(bool a, bool b) { return (static_cast<unsigned>(a) & static_cast<unsigned>(b)) != 0; }
constexpr bool either(bool a, bool b) { return (static_cast<unsigned>(a) | static_cast<unsigned>(b)) != 0; }
inline Condition both(const Condition& a, const Condition& b) { return a && b; }
inline Condition either(const Condition& a, const Condition& b) { return a || b; }

template <class S>
concept SizeDomain = std::constructible_from<S, Int> && requires(const S& a) {
  { checked_add(a, a) } -> std::same_as<S>;
  { checked_sub(a, a) } -> std::same_as<S>;
  { checked_mul(a, a) } -> std::same_as<S>;
  { floor_div(a, a) } -> std::same_as<S>;
  { floor_mod(a, a) } -> std::same_as<S>;
  { select((eq(a, a) && ge(a, a)) || (ne(a, a) && !lt(a, a)), a, a) } -> std::same_as<S>;
};

/// What comparing two sizes gives.
template <SizeDomain S>
using Truth = decltype(eq(std::declval<S>(), std::declval<S>()));

/// A domain in which every comparison is settled at once.
template <class S>
concept Decided = std::same_as<Truth<S>, bool>;

/// `select(eq(a, b), if_equal, otherwise)`. GCC compiles `?:` to a jump, which real sizes mispredict half the time.
template <SizeDomain S>
constexpr S select_equal(const S& a, const std::type_identity_t<S>& b, const S& if_equal, S otherwise) {
#ifdef __x86_64__
  if constexpr (std::same_as<S, Int>) {
    if (!std::is_constant_evaluated()) {
      asm("cmpq %2, %1; cmove %3, %0" : "+r"(otherwise) : "r"(a), "re"(b), "r"(if_equal) : "cc");
      return otherwise;
    }
  }
#endif
  return select(eq(a, b), if_equal, otherwise);
}

template <SizeDomain S>
constexpr S lesser(const S& a, const std::type_identity_t<S>& b) {
  if constexpr (Decided<S>) {
    return select(lt(a, b), a, b);
  } else {
    return min(a, b);
  }
}

template <SizeDomain S>
constexpr S greater(const S& a, const std::type_identity_t<S>& b) {
  if constexpr (Decided<S>) {
    return select(lt(a, b), b, a);
  } else {
    return max(a, b);
  }
}

template <SizeDomain S>
constexpr S magnitude(const S& a) {
  return greater(a, checked_sub(S(Int{0}), a));
}

/// `a / b`, where the written forms show that it is whole.
template <SizeDomain S>
constexpr std::optional<S> known_quotient(const S& a, const S& b) {
  if constexpr (Decided<S>) {
    return ne(b, 0) && eq(floor_mod(a, b), 0) ? std::optional(floor_div(a, b)) : std::nullopt;
  } else {
    return exact_quotient(a, b);
  }
}

/// Whether the condition is false as it is written.
constexpr bool is_false(bool condition) { return !condition; }
inline bool is_false(const Condition& condition) { return condition.is_false(); }

/// Whether two sizes are equal as they are written. Where this fails on symbols, they may still be equal.
template <SizeDomain S>
constexpr bool identical(const S& a, const std::type_identity_t<S>& b) {
  if constexpr (Decided<S>) {
    return eq(a, b);
  } else {
    return a == b;
  }
}

}  // namespace stridewise
