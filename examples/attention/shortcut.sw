# A tempting repair: read the values as [B, H, S, D] straight away, so that their batch axes merge.
# expect: refuted exactly when H == 1 or S == 1
rule skip_the_transpose(values: f32[B*S, H*D], weights: f32[B, H, S, S]) {
  weights @ transpose(reshape(values, [B, S, H, D]), [0, 2, 1, 3]) => weights @ reshape(values, [B, H, S, D])
}
