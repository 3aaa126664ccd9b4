# Rules of xla/ on integer tensors, which wrap. The ring laws survive that, and two rules on remainders do not.

def rem(a, b) {
  r = a % b
  return where((r != 0) & ((a < 0) != (b < 0)), r - b, r)
}

# expect: proved
rule constant_addends_gather(x: i32[...P], c: i32, d: i32) {
  (x + full(P, c)) + full(P, d) => x + (full(P, c) + full(P, d))
}

# expect: proved
rule subtracted_constant_is_negated(x: i32[...P], c: i32) {
  x - full(P, c) => x + full(P, -c)
}

# expect: proved
rule negation_twice(x: i32[...P]) {
  -(-x) => x
}

# expect: proved
rule common_factor(x: i32[...P], y: i32[...P], z: i32[...P]) {
  x*z + y*z => (x + y) * z
}

# expect: proved
rule square_of_magnitude(x: i32[...P]) {
  abs(x) * abs(x) => x * x
}

# expect: proved
rule unit_divisor(x: i32[...P]) {
  x // ones(P, i32) => x
}

# expect: proved
rule sum_of_partial_sums(x: i32[...P, M], y: i32[...P, N]) {
  sum(x, axis=-1) + sum(y, axis=-1) => sum(concatenate([x, y], axis=-1), axis=-1)
}

# expect: refuted
rule modulus_added_to_indices(N: size, c: int) {
  require 0 <= c < 2**31
  rem(iota([N], 0, i32) + c, c) => rem(iota([N], 0, i32), c)
}

# expect: refuted
rule modulus_added_without_change_of_sign(a: int, c: int) {
  require -2**31 <= a < 2**31 and -2**31 <= c < 2**31 and (a >= 0) == (a + c >= 0)
  rem(array(a, i32) + c, c) => rem(array(a, i32), c)
}
