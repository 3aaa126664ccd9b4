# Reductions and contractions. No rule names the correspondence between its sums.

# expect: proved reals
rule softmax_by_its_formula(x: f32[M, N], c: f32[M, 1]) {
  softmax(x + c, axis=1) => exp(x) / sum(exp(x), axis=1, keepdims=True)
}

# expect: proved reals
rule softmax_rows_sum_to_one(x: f32[M, N]) {
  sum(softmax(x, axis=1), axis=1) => ones_like(x[:, 0])
}

# expect: proved reals
rule log_softmax(x: f32[M, N]) {
  log(softmax(x, axis=1)) => x - log(sum(exp(x), axis=1, keepdims=True))
}

# expect: proved reals
rule attention_in_two_blocks(q: f32[S, D], k1: f32[T, D], v1: f32[T, E], k2: f32[U, D], v2: f32[U, E]) {
  s1 = q @ k1.T
  s2 = q @ k2.T
  m1 = max(s1, axis=1, keepdims=True)
  m = maximum(m1, max(s2, axis=1, keepdims=True))
  total = sum(exp(s1 - m1), axis=1, keepdims=True) * exp(m1 - m) + sum(exp(s2 - m), axis=1, keepdims=True)
  softmax(q @ concatenate([k1, k2]).T, axis=1) @ concatenate([v1, v2])
    => ((exp(s1 - m1) @ v1) * exp(m1 - m) + exp(s2 - m) @ v2) / total
}

# expect: proved reals
rule variance_in_one_pass(x: f32[M, N]) {
  mean((x - mean(x, axis=1, keepdims=True))**2, axis=1) => mean(x*x, axis=1) - mean(x, axis=1)**2
}

# expect: proved reals
rule norm_by_reciprocal_root(x: f32[M, N], g: f32[N]) {
  x / sqrt(mean(x*x, axis=1, keepdims=True) + 1e-5) * g => g * x * rsqrt(1e-5 + mean(x**2, axis=1, keepdims=True))
}

# expect: refuted exactly when M == N
rule mean_of_means(a: f32[M], b: f32[N]) {
  mean(concatenate([a, b])) => (mean(a) + mean(b)) / 2
}

# expect: proved reals
rule order_does_not_matter(x: f32[A, B], shift: int) {
  sum(roll(flip(x, 1), shift, 1), axis=1), sum(reshape(x.T, [A, B])) => sum(x, axis=1), sum(x)
}

# expect: proved reals
rule copies_count(x: f32[N], r: int) {
  sum(tile(x, r)), mean(repeat(x, r)) => r * sum(x), mean(x)
}

# expect: proved reals
rule even_and_odd(x: f32[N]) {
  sum(x) => sum(x[::2]) + sum(x[1::2])
}

# expect: proved reals
rule tiles_of_any_size(x: f32[K], T: size) {
  sum(x) => sum(x[k] for t in range(0, K, T) for k in range(t, min(t + T, K)))
}

# expect: proved reals
rule one_stride_for_each_thread(x: f32[K], T: size) {
  sum(x) => sum(sum(x[k] for k in range(t, K, T)) for t in range(T))
}

# expect: refuted exactly when K % T == 0
rule tiles_without_a_tail(x: f32[K], T: size) {
  sum(x) => sum(x[t*T + u] for t in range(K // T) for u in range(T))
}

# expect: refuted exactly when N <= 1024
rule one_block_of_threads(x: f32[N]) {
  sum(x) => sum(x[i] for i in range(min(N, 1024)))
}

# expect: proved reals
rule padded_tiles(a: f32[M, K], b: f32[K, N]) {
  T = (K + 15) // 16
  a @ b => einsum("mtu,tun->mn", reshape(pad(a, [[0, 0], [0, T*16 - K]]), [M, T, 16]),
                  reshape(pad(b, [[0, T*16 - K], [0, 0]]), [T, 16, N]))
}

# expect: proved reals
rule trace_is_cyclic(a: f32[M, N], b: f32[N, M]) {
  einsum("ii", a @ b) => einsum("ii", b @ a)
}

# expect: proved reals
rule fourth_power(a: f32[N, N]) {
  (a @ a) @ (a @ a) => a @ ((a @ a) @ a)
}

# expect: refuted exactly when N == 1
rule products_do_not_commute(a: f32[N, N], b: f32[N, N]) {
  a @ b => b @ a
}

# expect: proved reals
rule contractions_agree(a: f32[B, M, K], b: f32[K, N], v: f32[K]) {
  dot(a, b), a @ v, outer(v, v) => tensordot(a, b, 1), einsum("...k,k", a, v), v[:, None] * v
}

# expect: proved reals
rule prefix_sums(x: f32[N]) {
  cumsum(x) => sum(tril(broadcast_to(x, [N, N])), axis=1)
}

# expect: proved reals
rule extrema(a: f32[M, K], b: f32[M, L], c: f32[M, 1]) {
  max(concatenate([a, b], axis=1), axis=1), max(c - 2*a, axis=1)
    => maximum(max(b, axis=1), max(a, axis=1)), c[:, 0] - 2*min(a, axis=1)
}

# expect: refuted exactly when p == 0
rule zero_padding_before_a_maximum(x: f32[N], p: int) {
  max(pad(x, [0, p])) => max(x)
}

# expect: proved reals
rule any_and_all(x: f32[M, N]) {
  any(flip(x, 1) > 0, axis=1), all(x.T < 1) => any(x > 0, axis=1), all(x < 1)
}

# expect: proved bits
rule product_along_a_moved_axis(x: f32[M, N]) {
  prod(x.T, axis=0) => prod(x, axis=1)
}

# expect: proved reals
rule convolution_by_its_loops(x: f32[B, C, L], w: f32[F, C, T], s: size, p: int, d: size) {
  require p >= 0
  conv(x, w, stride=s, padding=p, dilation=d)
    => [[[sum(x[b, c, o*s + t*d - p] * w[f, c, t] for c in range(C) for t in range(T) if 0 <= o*s + t*d - p < L)
          for o in range((L + 2*p - (T - 1)*d - 1) // s + 1)] for f in range(F)] for b in range(B)]
}

# expect: proved reals
rule grouped_pointwise_convolution(x: f32[B, G*C, H, W], w: f32[G*F, C, 1, 1]) {
  conv(x, w, groups=G) => reshape(reshape(w, [G, F, C]) @ reshape(x, [B, G, C, H*W]), [B, G*F, H, W])
}

# expect: proved reals
rule pooling_by_reshape(x: f32[B, C, L*K]) {
  max_pool(x, K, K), avg_pool(x, K, K) => max(reshape(x, [B, C, L, K]), axis=3), mean(reshape(x, [B, C, L, K]), axis=3)
}

# expect: refuted exactly when N <= 256
rule maximum_of_one_block(x: f32[N]) {
  max(x) => max(x[:256])
}

# expect: proved reals
rule maximum_over_clamped_tiles(x: f32[K]) {
  max(x) => max(x[min(t*4 + u, K - 1)] for t in range((K + 3) // 4) for u in range(4))
}

# expect: proved reals
rule swizzled_lanes(x: f32[M, 8]) {
  sum(x, axis=1) => [sum(x[i, (3*u + i) % 8] for u in range(8)) for i in range(M)]
}

# expect: proved reals
rule sum_of_prefix_sums(x: f32[N]) {
  sum(cumsum(x)) => sum((N - j) * x[j] for j in range(N))
}

# expect: proved reals
rule functions_move_across_extrema_and_signs(x: f32[M, N]) {
  max(exp(x), axis=1), tanh(-x), maximum(2*x, 0) @ x.T => exp(max(x, axis=1)), -tanh(x), 2 * (maximum(x, 0) @ x.T)
}
