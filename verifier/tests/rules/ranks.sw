# Groups of axes.

# expect: proved reals any-rank
rule transposed_product(a: f32[...P, M, K], b: f32[...P, K, N]) {
  (a @ b).mT => b.mT @ a.mT
}

# expect: proved bits any-rank
rule slice_undoes_padding(x: f32[...P], low: int[P], high: int[P]) {
  pad(x, zip(low, high))[low:low + P] => x
}

# expect: proved reals any-rank
rule sums_nest(x: f32[...P, ...Q]) {
  sum(sum(x, axis=Q), axis=P) => sum(x)
}

# expect: proved bits any-rank
rule heads_behind_a_batch(x: f32[...P, H*D]) {
  reshape(exp(reshape(x, [...P, H, D])), [...P, H*D]) => exp(x)
}

# expect: proved reals any-rank
rule general_dot_commutes(a: f32[...B, ...M, ...K], b: f32[...B, ...N, ...K]) {
  tensordot(a, b, axes=K, batch=B) => transpose(tensordot(b, a, axes=K, batch=B), [B, M, N])
}

# expect: proved bits fixed-ranks
rule batch_folds_into_rows(a: f32[...P, M, K], w: f32[K, N]) {
  a @ w => reshape(reshape(a, [prod(P)*M, K]) @ w, [...P, M, N])
}

# True up to rank 1.
# expect: refuted
rule reversing_the_axes(x: f32[...P]) {
  require P == 2
  transpose(x) => x
}

# True at rank 1: only with two axes can an index lie in neither corner.
# expect: refuted
rule two_corners_cover_the_tensor(x: f32[...P], cut: int[P]) {
  require cut >= 0 and cut <= P
  x => x if len(P) == 0 else pad(x[:cut], zip(0, P - cut)) + pad(x[cut:], zip(cut, 0))
}

# True up to rank 2, where the numbered axis is one of the plain ones.
# expect: refuted
rule a_numbered_axis_passes_over_a_group(x: f32[...P, 1, 1, 1]) {
  flip(x, 2) => x
}
