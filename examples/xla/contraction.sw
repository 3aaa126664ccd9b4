# XLA's general product: `tensordot` with batch axes. Its result has the batch axes B, then the left operand's other
# axes M, then the right operand's N. The axes K and L are contracted.

# expect: proved
rule product_commutes(a: f32[...B, ...M, ...K], b: f32[...B, ...N, ...K]) {
  tensordot(a, b, axes=K, batch=B) => transpose(tensordot(b, a, axes=K, batch=B), [B, M, N])
}

# expect: proved
rule product_associates(a: f32[...M, ...K], b: f32[...K, ...L], c: f32[...L, ...N]) {
  tensordot(a, tensordot(b, c, axes=L), axes=K) => tensordot(tensordot(a, b, axes=K), c, axes=L)
}

def along_last(a, b) {
  return tensordot(a, b, [[-1], [-1]])
}

# expect: proved
rule product_of_concatenations(a: f32[...M, K], b: f32[...M, L], c: f32[...N, K], d: f32[...N, L]) {
  along_last(concatenate([a, b], axis=-1), concatenate([c, d], axis=-1))
    => sum(stack([along_last(a, c), along_last(b, d)], axis=-1), axis=-1)
}

# expect: proved
rule product_that_contracts_nothing(a: f32[...B, ...M], b: f32[...B, ...N]) {
  left = transpose(broadcast_to(a, [...N, ...B, ...M]), [B, M, N])
  right = transpose(broadcast_to(b, [...M, ...B, ...N]), [B, M, N])
  tensordot(a, b, axes=0, batch=B) => left * right
}

# expect: proved
rule product_with_no_columns(a: f32[...B, ...M, ...K], b: f32[...B, ...K]) {
  tensordot(a, b, axes=K, batch=B) => sum(a * transpose(broadcast_to(b, [...M, ...B, ...K]), [B, M, K]), axis=K)
}

# expect: proved
rule summed_batch_axes_are_contracted(a: f32[...B, ...M, ...K], b: f32[...B, ...N, ...K]) {
  sum(tensordot(a, b, axes=K, batch=B), axis=B) => tensordot(a, b, axes=[B, K])
}

# Each role has one more axis, and any of these four is empty.
# expect: proved
rule product_with_an_empty_axis(p: int, m: int, n: int, k: int,
                                a: f32[p, k, ...B, ...K, ...M, m], b: f32[p, k, ...B, ...K, ...N, n]) {
  require p == 0 or m == 0 or n == 0 or k == 0
  tensordot(a, b, axes=[1, K], batch=[0, B]) => zeros([p, ...B, ...M, m, ...N, n], f32)
}
