# Rules that a careless prover would call proved, and true ones that a careless tester would call refuted.

# Testing: right at every small size.
# expect: refuted
rule right_below_a_large_size(x: f32[N]) {
  x => x if N != 9001 else flip(x)
}

# An empty domain.
# expect: error contradict
rule contradictory_requirements(x: f32[N]) {
  require N > 4 and N < 3
  x => -x
}

# expect: error defined at no size
rule left_side_never_fits(x: f32[N]) {
  reshape(x, [2*N + 1]) => x
}

# expect: unknown
rule left_side_never_has_a_value(x: f32[N]) {
  log(-exp(x)) => x
}

# Constants are exact.
# expect: refuted
rule rounded_root(x: f32[N]) {
  x * sqrt(2) => x * 1.4142
}

# expect: proved reals
rule decimals_are_exact(x: f32[N]) {
  x * 0.1 + x * 0.2 => x * 0.3
}

# expect: refuted
rule dropped_epsilon(x: f32[N]) {
  x / sqrt(mean(x*x) + 1e-12) => x / sqrt(mean(x*x))
}

# expect: proved reals
rule reassociation_is_not_to_the_bit(a: f32[N], b: f32[N], c: f32[N]) {
  (a + b) + c => a + (b + c)
}

# expect: proved reals
rule adding_zero_is_not_to_the_bit(x: f32[N]) {
  x + 0.0 => x
}

# expect: proved reals
rule a_fused_op_is_not_its_formula_to_the_bit(x: f32[N]) {
  sigmoid(x) => 1 / (1 + exp(-x))
}

# Infinities and extreme values.
# expect: refuted
rule least_float_absorbs(x: f32[N]) {
  softmax(x + -3.4028235e38, axis=0) => softmax(x, axis=0)
}

# expect: unknown
rule least_half_float_absorbs(x: f16[N]) {
  x + 65504.0 - 65504.0 => x
}

# expect: refuted
rule infinity_times_zero(x: f32[N]) {
  x => x + inf * 0
}

# expect: proved bits
rule masks_move_with_their_scores(x: f32[M, N], keep: bool[M, N]) {
  softmax(where(keep, x, -inf), axis=1).T => softmax(where(keep.T, x.T, -inf), axis=0)
}

# Domains.
# expect: refuted
rule new_divisor(a: f32[N], b: f32[N]) {
  a => a * b / b
}

# expect: proved reals
rule divisor_removed(a: f32[N], b: f32[N]) {
  a * b / b => a
}

# expect: proved reals
rule divisors_joined(a: f32[N], b: f32[N], c: f32[N]) {
  a / b / c => a / (b * c)
}

# expect: refuted
rule logarithm_of_each_factor(a: f32[N], b: f32[N]) {
  log(a * b) => log(a) + log(b)
}

# expect: refuted
rule undefined_times_zero(x: f32[N]) {
  x => x + 0 * sqrt(x)
}

# expect: refuted
rule guarded_division_unguarded(a: f32[N], b: f32[N]) {
  where(b != 0, a / b, 0) => a / b * (b != 0)
}

# expect: refuted
rule maximum_of_nothing(x: f32[N]) {
  max(x) => maximum(x[0], max(x[i] for i in range(1, N)))
}

# expect: refuted exactly when N >= 2
rule unused_read_out_of_range(x: f32[N]) {
  x => x + 0 * x[1]
}

# Integers.
# expect: refuted
rule doubling_wraps(a: i32[N]) {
  a * 2 // 2 => a
}

# expect: proved reals
rule wrapping_cancels(a: i8[N], b: i8[N]) {
  a + b - b => a
}

# expect: refuted
rule widening_after_wrapping(a: i8[N], b: i8[N]) {
  astype(a + b, i32) => astype(a, i32) + astype(b, i32)
}

# expect: refuted
rule counting_wraps(m: bool[N]) {
  astype(sum(m | ~m, dtype=i8), f32) => astype(sum(m | ~m), f32)
}

# expect: refuted
rule floor_is_not_truncation(a: i32[N]) {
  a // 2 => sign(a) * (abs(a) // 2)
}

# expect: refuted exactly when a % 2 == 0
rule negating_a_quotient(a: int) {
  full([1], -a // 2) => full([1], -(a // 2))
}

# expect: refuted
rule narrowing_cast(x: f32[N]) {
  astype(astype(x, f16), f32) => x
}

# expect: proved bits
rule widening_cast(x: f16[N]) {
  astype(astype(x, f32), f16) => x
}

# expect: refuted
rule another_type(x: f32[N]) {
  x => astype(x, f64)
}

# Shapes.
# expect: refuted exactly when M == N
rule broadcasting_is_not_equality(a: f32[M], b: f32[N]) {
  sum(a + b) => sum(a) + sum(b)
}

# expect: proved reals
rule broadcasting_commutes(a: f32[M], b: f32[N]) {
  a + b => b + a
}

# expect: refuted exactly when N >= 2
rule inferring_an_extent_from_nothing(x: f32[N, M]) {
  x[1:] => reshape(x[1:], [N - 1, -1])
}

# expect: refuted exactly when N >= 2
rule mean_of_nothing(x: f32[N]) {
  sum(x[1:]) => mean(x[1:]) * (N - 1)
}
