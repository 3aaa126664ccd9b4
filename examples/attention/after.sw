# The same with the merging reshapes taken out.
graph attention(values: f32[B*S, H*D], scores: f32[B, H, S, S]) {
  v = transpose(reshape(values, [B, S, H, D]), [0, 2, 1, 3])
  weights = softmax(scores, axis=3)
  context = weights @ v
  return context
}
