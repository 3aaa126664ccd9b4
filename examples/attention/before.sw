# Attention's last product, as a framework writes it: the heads are merged into the batch, which copies `v`.
graph attention(values: f32[B*S, H*D], scores: f32[B, H, S, S]) {
  v = transpose(reshape(values, [B, S, H, D]), [0, 2, 1, 3])
  weights = softmax(reshape(scores, [B*H, S, S]), axis=2)
  context = reshape(weights @ reshape(v, [B*H, S, D]), [B, H, S, D])
  return context
}
