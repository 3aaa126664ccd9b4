# Slices, padding, concatenation and lookups.

# expect: proved bits
rule negative_step(x: f32[N], a: int) {
  require 0 <= a < N
  x[a::-1] => flip(x[:a + 1])
}

# expect: proved bits
rule clamped_halves(x: f32[N], cut: int) {
  concatenate([x[:cut], x[cut:]]) => x
}

# expect: proved bits
rule steps_multiply(x: f32[N], s: size, t: size) {
  require s <= 3 and t <= 3
  x[::s][::t] => x[::s*t]
}

# expect: refuted
rule any_slice_mirrors(x: f32[N], a: int, b: int, step: int) {
  flip(x[a:b:step]) => x[b:a:-step]
}

# expect: refuted exactly when k != 0
rule last_rows(x: f32[N], k: int) {
  require 0 <= k <= N
  x[N - k:] => x[-k:]
}

# expect: proved bits
rule roll_by_concatenation(x: f32[N], k: int) {
  require 0 <= k <= N
  roll(x, -k, 0) => concatenate([x[k:], x[:k]])
}

# expect: proved reals
rule relu_commutes_with_zero_padding(x: f32[M, N], p: int) {
  maximum(pad(x, p), 0) => pad(maximum(x, 0), p)
}

# expect: refuted exactly when p == 0
rule exp_does_not(x: f32[N], p: int) {
  exp(pad(x, [0, p])) => pad(exp(x), [0, p])
}

# expect: proved bits
rule edge_padding(x: f32[N], p: size) {
  pad(x, [0, p], mode="edge") => concatenate([x, repeat(x[-1:], p)])
}

# expect: proved bits
rule mirrored_padding(x: f32[N], p: size) {
  require p < N
  pad(x, [p, 0], mode="reflect"), pad(x, [p, 0], mode="symmetric"), pad(x, [p, 0], mode="wrap")
    => concatenate([x[p:0:-1], x]), concatenate([flip(x[:p]), x]), concatenate([x[N - p:], x])
}

# expect: proved bits
rule interior_padding(x: f32[N], c: f32, low: int, high: int, gap: int) {
  pad_or_crop(x, [[low, high, gap]], c)
    => [x[(i - low) // (gap + 1)] if (i - low) % (gap + 1) == 0 and 0 <= i - low <= (N - 1)*(gap + 1) else c
        for i in range(low + high + N + (N - 1)*gap)]
}

# expect: proved bits
rule clamped_window(x: f32[N], u: f32[K], start: int) {
  at = clip(start, 0, N - K)
  dynamic_slice(x, [start], [K]), dynamic_update_slice(x, u, [start]) => x[at:at + K], concatenate([x[:at], u, x[at + K:]])
}

# expect: proved bits
rule lookup_after_projection(table: f32[V, D], ids: i64[B, S], w: f32[D, E]) {
  take(table, ids, axis=0) @ w => (table @ w)[ids]
}

# expect: refuted
rule lookup_in_a_shorter_table(table: f32[V + 1], ids: i64[S]) {
  table[ids] => table[:V][ids]
}

# expect: proved reals
rule triangles_make_the_whole(x: f32[M, N], k: int) {
  tril(x, k) + triu(x, k + 1) => x
}

# expect: proved reals
rule triangle_by_mask(x: f32[N, N]) {
  tril(x) => where(arange(N)[:, None] >= arange(N), x, 0)
}

# expect: proved bits
rule dropping_rows_before_flattening(x: f32[M, N], a: int) {
  require a >= 0
  ravel(x[a:]) => ravel(x)[a*N:]
}

# expect: refuted exactly when s % N == 0
rule a_roll_that_does_nothing(x: f32[N], s: int) {
  roll(x, s) => x
}
