# Sums over axes.

# expect: proved
rule product_of_sums(x: f32[...P], y: f32[...Q]) {
  sum(x) * sum(y) => sum(transpose(broadcast_to(x, [...Q, ...P]), [P, Q]) * broadcast_to(y, [...P, ...Q]))
}

# expect: proved
rule sum_of_partial_sums(x: f32[...P, M], y: f32[...P, N]) {
  sum(concatenate([sum(x, axis=-1, keepdims=True), sum(y, axis=-1, keepdims=True)], axis=-1), axis=-1)
    => sum(concatenate([x, y], axis=-1), axis=-1)
}

# expect: proved
rule constant_factor_enters_a_sum(x: f32[...K, ...P], c: f32) {
  full(P, c) * sum(x, axis=K) => sum(full([...K, ...P], c) * x, axis=K)
}

# expect: proved
rule sum_goes_before_transpose(x: f32[...K, ...P, ...Q]) {
  sum(transpose(x, [Q, P, K]), axis=K) => transpose(sum(x, axis=K), [Q, P])
}

# expect: proved
rule sum_twice(x: f32[...K, ...L, ...P]) {
  sum(sum(x, axis=K), axis=L) => sum(x, axis=[K, L])
}

# expect: proved
rule sum_of_unit_axes(x: f32[...U, ...P]) {
  require U == 1
  sum(x, axis=U) => squeeze(x, U)
}

# expect: proved
rule sum_of_transposed_unit_axes(x: f32[...U, ...P]) {
  require U == 1
  sum(transpose(x, [P, U]), axis=U) => squeeze(x, U)
}
