# A swap of an operand's last two axes goes into the product that reads it. The letters say whether the left operand,
# the right one and the result are row-major or column-major. P and Q broadcast, and either may have no axes, so these
# cover a batched product, a GEMM against one matrix, and either of them before a bias.

def swap(x) {
  return swapaxes(x, -1, -2)
}

def rrr(a, b) {
  return einsum("...mk,...kn->...mn", a, b)
}

def rcr(a, b) {
  return einsum("...mk,...nk->...mn", a, b)
}

def crr(a, b) {
  return einsum("...km,...kn->...mn", a, b)
}

def ccr(a, b) {
  return einsum("...km,...nk->...mn", a, b)
}

rule rrr_left(a: f32[...P, K, M], b: f32[...Q, K, N]) {
  rrr(swap(a), b) => crr(a, b)
}

rule rrr_right(a: f32[...P, M, K], b: f32[...Q, N, K]) {
  rrr(a, swap(b)) => rcr(a, b)
}

rule rcr_left(a: f32[...P, K, M], b: f32[...Q, N, K]) {
  rcr(swap(a), b) => ccr(a, b)
}

rule rcr_right(a: f32[...P, M, K], b: f32[...Q, K, N]) {
  rcr(a, swap(b)) => rrr(a, b)
}

rule crr_left(a: f32[...P, M, K], b: f32[...Q, K, N]) {
  crr(swap(a), b) => rrr(a, b)
}

rule crr_right(a: f32[...P, K, M], b: f32[...Q, N, K]) {
  crr(a, swap(b)) => ccr(a, b)
}

rule ccr_left(a: f32[...P, M, K], b: f32[...Q, N, K]) {
  ccr(swap(a), b) => rcr(a, b)
}

rule ccr_right(a: f32[...P, K, M], b: f32[...Q, K, N]) {
  ccr(a, swap(b)) => crr(a, b)
}
