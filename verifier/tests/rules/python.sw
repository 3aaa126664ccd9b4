# Corners of Python and NumPy, each of which makes a plausible rule false.

# expect: refuted
rule comparing_takes_an_integer_whole(x: u8[N]) {
  x == N => x == N % 256
}

# expect: refuted
rule dividing_takes_an_integer_whole(x: u8[N]) {
  x / N => x / (N + 256)
}

# expect: refuted exactly when N <= 127
rule an_integer_must_fit_the_tensor_that_it_meets(x: i8[N]) {
  x => x + N - N
}

# expect: refuted
rule positions_lose_digits_in_half_floats(x: f32[N]) {
  astype(arange(N, dtype=f16), f32) => astype(arange(N), f32)
}

# expect: proved reals
rule short_positions_do_not(x: f32[N]) {
  require N <= 2048
  astype(arange(N, dtype=f16), f32) => astype(arange(N), f32)
}

# expect: unknown
rule a_mask_overflows_in_half_floats(x: f16[N], keep: bool[N]) {
  mask = astype(where(keep, 0.0, -1e9), f16)
  x + mask - mask => x
}

# expect: unknown
rule a_named_step_is_no_assumption(x: f32[M, K], tile: size) {
  parts = sum(reshape(x, [M, K // tile, tile]), axis=2)
  sum(x, axis=1) => sum(parts, axis=1)
}

# expect: proved reals
rule a_named_step_with_its_requirement(x: f32[M, K], tile: size) {
  require K % tile == 0
  parts = sum(reshape(x, [M, K // tile, tile]), axis=2)
  sum(x, axis=1) => sum(parts, axis=1)
}

# expect: refuted
rule an_empty_maximum_raises_though_unread(x: f32[N]) {
  [max(x[j] for j in range(i + 1)) for i in range(N)] => [max(x[j] for j in range(N) if j < i) for i in range(N + 1)][1:]
}

# expect: refuted
rule dividing_integers_raises_though_unread(x: f32[N]) {
  x => where(N > 1, x * (N - 1) * (1 / (N - 1)), x)
}

# expect: refuted
rule a_negative_exponent_raises_though_unread(x: i32[N], y: i32[N]) {
  x => where(y == y, x, x ** y)
}

# expect: unknown
rule rounds_of_a_sum_broadcast(x: f32[N]) {
  sum(x[:i + 1] for i in range(N)) => x
}

# expect: proved bits
rule a_tuple_is_several_indices(x: f32[2, 2]) {
  x[(0, 1)] => x[0, 1]
}

# expect: proved bits
rule concatenating_along_no_axis_flattens(x: f32[N, M], y: f32[N, M]) {
  concatenate([x, y], axis=None) => ravel(concatenate([x, y]))
}

# expect: proved bits
rule adding_lists_joins_them(x: f32[N], y: f32[M]) {
  [x[i] for i in range(N)] + [y[j] for j in range(M)] => concatenate([x, y])
}

# expect: refuted
rule a_list_is_added_up_in_64_bits(x: i8[N, M]) {
  sum([x[i] for i in range(N) if i >= 0]) => sum(sum(x, axis=0, dtype=i8))
}

# expect: error no axis 0
rule a_method_takes_an_axis(x: f32[N]) {
  sum(x).max(0) => maximum(sum(x), 0)
}

# expect: unknown
rule reciprocal_of_integers(x: i32[N]) {
  reciprocal(x) => 1 / x
}

# expect: unknown
rule branches_keep_their_types(x: i8[N], y: i32[N]) {
  (x if N > 1 else y) * x => (astype(x, i32) if N > 1 else y) * astype(x, i32)
}

# expect: unknown
rule signed_against_unsigned(x: i64[N], y: u64[N]) {
  x == y => astype(x, f64) == astype(y, f64)
}

# expect: proved reals
rule literals_are_worked_out_first(x: f32[N]) {
  x * (3.5 - 1.25) => x * (full([], 3.5, f32) - 1.25)
}

# expect: proved reals
rule zeros_take_the_type_that_they_meet(x: f32[M, N], p: size) {
  pad(x, [[0, 0], [0, p]]) + 0 => concatenate([x, zeros([M, p])], axis=1)
}

# expect: proved bits
rule the_greatest_integer_is_the_end(x: f32[N]) {
  x[:9223372036854775807] => x
}

# Both sides saturate at every precision, and the rule is true.
# expect: unknown
rule saturation_is_no_counterexample(x: f32[N]) {
  1 - tanh(x) => 2 / (1 + exp(2*x))
}

# expect: unknown
rule rounding_under_a_floor_is_no_counterexample(x: f32[N]) {
  floor(sin(x)**2 + cos(x)**2) => ones_like(x)
}

# expect: refuted
rule false_only_from_rank_three(x: f32[...P], s: int[P], t: int[P], u: int[P]) {
  require s*t == 0 and t*u == 0 and s*u == 0
  x => x if s == 0 else x if t == 0 else x if u == 0 else -x
}
