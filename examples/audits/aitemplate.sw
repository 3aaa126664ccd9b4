# AITemplate folds a swap of the last two axes into the layout letters of a product. The first two letters say whether
# each operand is row-major or column-major. Its table has ten rows, each with a left and a right column.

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

# `gemm` takes the leading axes of its left operand as rows.
def gemm_rrr(a, b) {
  return a @ b
}

def gemm_rcr(a, b) {
  return a @ swap(b)
}

# The widest access, in f16 elements, that a contiguous extent allows.
def alignment(extent) {
  return 8 if extent % 8 == 0 else 4 if extent % 4 == 0 else 2 if extent % 2 == 0 else 1
}

# Batched products. Either batch may be 1.
# expect: proved
rule bmm_ccr_left(a: f16[P, M, K], b: f16[Q, N, K]) {
  ccr(swap(a), b) => rcr(a, b)
}

# expect: proved
rule bmm_ccr_right(a: f16[P, K, M], b: f16[Q, K, N]) {
  ccr(a, swap(b)) => crr(a, b)
}

# expect: proved
rule bmm_crr_left(a: f16[P, M, K], b: f16[Q, K, N]) {
  crr(swap(a), b) => rrr(a, b)
}

# expect: proved
rule bmm_crr_right(a: f16[P, K, M], b: f16[Q, N, K]) {
  crr(a, swap(b)) => ccr(a, b)
}

# expect: proved
rule bmm_rcr_left(a: f16[P, K, M], b: f16[Q, N, K]) {
  rcr(swap(a), b) => ccr(a, b)
}

# expect: proved
rule bmm_rcr_right(a: f16[P, M, K], b: f16[Q, K, N]) {
  rcr(a, swap(b)) => rrr(a, b)
}

# expect: proved
rule bmm_rrr_left(a: f16[P, K, M], b: f16[Q, K, N]) {
  rrr(swap(a), b) => crr(a, b)
}

# expect: proved
rule bmm_rrr_right(a: f16[P, M, K], b: f16[Q, N, K]) {
  rrr(a, swap(b)) => rcr(a, b)
}

# A gemm with a swapped operand of rank 3 becomes a batched product.
# expect: proved
rule gemm_rcr_left(a: f16[P, K, M], b: f16[N, K]) {
  gemm_rcr(swap(a), b) => ccr(a, b)
}

# expect: proved
rule gemm_rcr_right(a: f16[M, K], b: f16[P, K, N]) {
  gemm_rcr(a, swap(b)) => rrr(a, b)
}

# expect: proved
rule gemm_rrr_left(a: f16[P, K, M], b: f16[K, N]) {
  gemm_rrr(swap(a), b) => crr(a, b)
}

# expect: proved
rule gemm_rrr_right(a: f16[M, K], b: f16[P, N, K]) {
  gemm_rrr(a, swap(b)) => rcr(a, b)
}

# expect: proved
rule gemm_rcr_bias_left(a: f16[P, K, M], b: f16[N, K], bias: f16[N]) {
  gemm_rcr(swap(a), b) + bias => ccr(a, b) + bias
}

# expect: proved
rule gemm_rcr_bias_right(a: f16[M, K], b: f16[P, K, N], bias: f16[N]) {
  gemm_rcr(a, swap(b)) + bias => rrr(a, b) + bias
}

# expect: proved
rule gemm_rrr_bias_left(a: f16[P, K, M], b: f16[K, N], bias: f16[N]) {
  gemm_rrr(swap(a), b) + bias => crr(a, b) + bias
}

# The table leaves this one out.
# expect: proved
rule gemm_rrr_bias_right(a: f16[M, K], b: f16[P, N, K], bias: f16[N]) {
  gemm_rrr(a, swap(b)) + bias => rcr(a, b) + bias
}

# A transposed matrix.
# expect: proved
rule matrix_gemm_rcr_right(a: f16[...P, M, K], b: f16[K, N]) {
  gemm_rcr(a, swap(b)) => gemm_rrr(a, b)
}

# The table leaves this one out.
# expect: proved
rule matrix_gemm_rcr_left(a: f16[K, M], b: f16[N, K]) {
  gemm_rcr(swap(a), b) => ccr(a, b)
}

# expect: proved
rule matrix_gemm_rrr_right(a: f16[...P, M, K], b: f16[N, K]) {
  gemm_rrr(a, swap(b)) => gemm_rcr(a, b)
}

# The table leaves this one out.
# expect: proved
rule matrix_gemm_rrr_left(a: f16[K, M], b: f16[K, N]) {
  gemm_rrr(swap(a), b) => crr(a, b)
}

# One swapped tensor as both operands: the pass cannot do it, yet it is valid.
# expect: proved
rule one_tensor_as_both_operands(x: f16[P, K, M]) {
  t = swap(x)
  rcr(t, t) => crr(x, x)
}

# The pass holds back only where the swap turns an odd contiguous extent into an even one. Does it then never lower
# the alignment?
# expect: refuted
rule fusion_keeps_alignment(stored: size, swapped: size) {
  require not (alignment(stored) == 1 and alignment(swapped) > 1)
  array(min(alignment(stored), alignment(swapped))) => array(alignment(swapped))
}

# expect: refuted
rule fusion_keeps_half_the_alignment(stored: size, swapped: size) {
  require not (alignment(stored) == 1 and alignment(swapped) > 1)
  array(min(2*alignment(stored), alignment(swapped))) => array(alignment(swapped))
}
