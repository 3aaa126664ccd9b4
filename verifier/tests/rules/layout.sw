# Reshapes, transposes and other movements of whole tensors.

# expect: proved bits
rule split_and_merge_windows(x: f32[B, H*P, W*P, C]) {
  tiles = reshape(transpose(reshape(x, [B, H, P, W, P, C]), [0, 1, 3, 2, 4, 5]), [B*H*W, P*P, C])
  reshape(transpose(reshape(tiles, [B, H, W, P, P, C]), [0, 1, 3, 2, 4, 5]), [B, H*P, W*P, C]) => x
}

# expect: refuted exactly when P == 1 or W == 1
rule windows_without_the_transpose(x: f32[H*P, W*P]) {
  reshape(transpose(reshape(x, [H, P, W, P]), [0, 2, 1, 3]), [H*W, P*P]) => reshape(x, [H*W, P*P])
}

# expect: proved bits
rule reshapes_with_no_common_digit(x: f32[A, B, C]) {
  reshape(tanh(reshape(reshape(x, [C, A*B]), [B*C, A])), [A, B, C]) => tanh(x)
}

# expect: refuted exactly when A == 1 or B == 1
rule reshape_is_no_transpose(x: f32[A, B]) {
  x.T => reshape(x, [B, A])
}

# expect: proved bits
rule heads_by_division(x: f32[S, E], H: size) {
  reshape(swapaxes(moveaxis(reshape(x, [S, H, E // H]), 1, 0), 0, 1), [S, -1]) => x
}

# expect: proved bits
rule flip_commutes_with_reshape(x: f32[A, B*C]) {
  reshape(flip(x, 1), [A, B, C]) => flip(reshape(x, [A, B, C]), (1, 2))
}

# expect: proved bits
rule rolls_add_up(x: f32[M, N], a: int, b: int) {
  roll(roll(x, a, 1), b, 1) => roll(x, a + b, 1)
}

# expect: proved bits
rule flat_roll(x: f32[M, N], a: int) {
  roll(x, a) => reshape(roll(ravel(x), a, 0), [M, N])
}

# expect: refuted exactly when G == 1 or H == 1
rule repeat_is_no_tile(k: f32[H, T], G: size) {
  repeat(k, G, axis=0) => tile(k, [G, 1])
}

# expect: proved bits
rule repeat_by_broadcast(k: f32[H, T], G: size) {
  repeat(k, G, axis=0) => reshape(broadcast_to(expand_dims(k, 1), [H, G, T]), [H*G, T])
}

# expect: proved bits
rule diagonal_by_stepping(x: f32[N, N]) {
  diagonal(x) => ravel(x)[::N + 1]
}

# expect: proved bits
rule diagonals_mirror(x: f32[M, N], k: int) {
  diagonal(x, k) => diagonal(x.T, -k)
}

# expect: proved bits
rule stack_then_split(a: f32[M, N], b: f32[M, N]) {
  p, q = split(stack([a, b], axis=-1), 2, axis=2)
  squeeze(q, 2), p[..., 0] => b, a
}

# expect: proved bits
rule softmax_along_a_moved_axis(x: f32[A, B, C]) {
  transpose(softmax(transpose(x, [2, 0, 1]), axis=0), [1, 2, 0]) => softmax(x, axis=-1)
}

# expect: proved bits
rule unknown_function_commutes_with_layout(f: fn, x: f32[A, B], y: f32[B]) {
  f(x, y).T => f(x.T, y[:, None])
}

# expect: refuted
rule unknown_function_need_not_commute(f: fn, x: f32[A], y: f32[A]) {
  f(x, y) => f(y, x)
}
