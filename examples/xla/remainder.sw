# XLA's remainder has the sign of the dividend, and `%` that of the divisor.

def rem(a, b) {
  r = a % b
  return where((r != 0) & ((a < 0) != (b < 0)), r - b, r)
}

# The same on `int` parameters and loop variables, which never wrap.
def unbounded_rem(a, b) {
  return a % abs(b) if a >= 0 else -(-a % abs(b))
}

# expect: proved
rule remainder_twice(x: i64[...P], y: i64[...P]) {
  rem(rem(x, y), y) => rem(x, y)
}

# expect: proved
rule remainder_of_small_indices(P: size[G], N: size, c: int) {
  require N <= c
  broadcast_to([unbounded_rem(i, c) for i in range(N)], [...P, N]) => iota([...P, N], -1, i64)
}

# expect: proved
rule modulus_added_to_indices(P: size[G], N: size, c: int) {
  require c >= 0
  broadcast_to([unbounded_rem(i + c, c) for i in range(N)], [...P, N])
    => broadcast_to([unbounded_rem(i, c) for i in range(N)], [...P, N])
}

# expect: proved
rule modulus_added_without_change_of_sign(P: size[G], a: int, c: int) {
  require (a >= 0) == (a + c >= 0)
  full(P, unbounded_rem(a + c, c)) => full(P, unbounded_rem(a, c))
}
