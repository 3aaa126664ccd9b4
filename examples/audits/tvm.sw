# TVM hands a matmul, with a bias and an activation, to hipBLASLt. The right sides model that library's call: it sees
# flat buffers, one batch count and one stride between the matrices of each operand.

def strided_call(a, b, batch, m, n, k, stride_a, stride_b, transposed) {
  return [[[sum(ravel(a)[p*stride_a + i*k + l] * ravel(b)[p*stride_b + (j*k + l if transposed else l*n + j)]
                for l in range(k))
            for j in range(n)] for i in range(m)] for p in range(batch)]
}

def dense_call(a, b, batch, m, n, k, transposed) {
  return strided_call(a, b, batch, m, n, k, m*k, k*n, transposed)
}

# The epilogue reads one element of the bias for each column.
def with_bias(product, bias, n) {
  return product + array([bias[j] for j in range(n)])
}

def erf_gelu(x) {
  return 0.5 * x * (1 + erf(x / sqrt(2)))
}

def tanh_gelu(x) {
  return 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x*x*x)))
}

# The eight patterns. K is symbolic here, although the predicate refuses one that is not constant.

# expect: proved
rule plain(a: f16[B, M, K], b: f16[B, K, N]) {
  a @ b => dense_call(a, b, B, M, N, K, False)
}

# expect: proved
rule plain_bias(a: f16[B, M, K], b: f16[B, K, N], bias: f16[N]) {
  a @ b + bias => with_bias(dense_call(a, b, B, M, N, K, False), bias, N)
}

# expect: proved
rule plain_bias_relu(a: f16[B, M, K], b: f16[B, K, N], bias: f16[N]) {
  relu(a @ b + bias) => relu(with_bias(dense_call(a, b, B, M, N, K, False), bias, N))
}

# The pattern matches the GELU with erf, and the epilogue is the one with tanh.
# expect: refuted
rule plain_bias_gelu(a: f16[B, M, K], b: f16[B, K, N], bias: f16[N]) {
  erf_gelu(a @ b + bias) => tanh_gelu(with_bias(dense_call(a, b, B, M, N, K, False), bias, N))
}

# expect: proved
rule plain_bias_same_gelu(a: f16[B, M, K], b: f16[B, K, N], bias: f16[N]) {
  tanh_gelu(a @ b + bias) => tanh_gelu(with_bias(dense_call(a, b, B, M, N, K, False), bias, N))
}

# expect: proved
rule transposed(a: f16[B, M, K], b: f16[B, N, K]) {
  a @ swapaxes(b, 1, 2) => dense_call(a, b, B, M, N, K, True)
}

# expect: proved
rule transposed_bias(a: f16[B, M, K], b: f16[B, N, K], bias: f16[N]) {
  a @ swapaxes(b, 1, 2) + bias => with_bias(dense_call(a, b, B, M, N, K, True), bias, N)
}

# expect: proved
rule transposed_bias_relu(a: f16[B, M, K], b: f16[B, N, K], bias: f16[N]) {
  relu(a @ swapaxes(b, 1, 2) + bias) => relu(with_bias(dense_call(a, b, B, M, N, K, True), bias, N))
}

# The pattern matches the GELU with erf, and the epilogue is the one with tanh.
# expect: refuted
rule transposed_bias_gelu(a: f16[B, M, K], b: f16[B, N, K], bias: f16[N]) {
  erf_gelu(a @ swapaxes(b, 1, 2) + bias) => tanh_gelu(with_bias(dense_call(a, b, B, M, N, K, True), bias, N))
}

# expect: proved
rule transposed_bias_same_gelu(a: f16[B, M, K], b: f16[B, N, K], bias: f16[N]) {
  tanh_gelu(a @ swapaxes(b, 1, 2) + bias) => tanh_gelu(with_bias(dense_call(a, b, B, M, N, K, True), bias, N))
}

# What the predicate rightly accepts.

# expect: proved
rule equal_batch_shapes(a: f16[...P, M, K], b: f16[...P, K, N]) {
  a @ b => reshape(dense_call(a, b, prod(P), M, N, K, False), [...P, M, N])
}

# expect: proved
rule one_right_matrix_folds_the_batch_into_rows(a: f16[...P, M, K], b: f16[K, N]) {
  a @ b => reshape(dense_call(a, b, 1, prod(P)*M, N, K, False), [...P, M, N])
}

# What it wrongly accepts.

# expect: refuted
rule equal_batch_products(a: f16[P, Q, M, K], b: f16[R, S, K, N]) {
  require P*Q == R*S
  a @ b => reshape(dense_call(a, b, P*Q, M, N, K, False), [max(P, R), max(Q, S), M, N])
}

# expect: refuted
rule symbolic_batches(a: f16[P, M, K], b: f16[Q, K, N]) {
  a @ b => reshape(dense_call(a, b, 1, P*M, N, K, False), [P, M, N]) if Q == 1 else dense_call(a, b, P, M, N, K, False)
}

# expect: refuted
rule bias_of_any_length_that_broadcasts(a: f16[B, M, K], b: f16[B, K, N], bias: f16[L]) {
  require L == N or L == 1
  a @ b + bias => with_bias(dense_call(a, b, B, M, N, K, False), bias, N)
}

# The transposed patterns match any permutation.
# expect: refuted
rule another_permutation_as_transposed(a: f16[N, M, N], b: f16[N, N, N]) {
  a @ transpose(b, [1, 0, 2]) => dense_call(a, b, N, M, N, N, True)
}

# What it needlessly refuses.

# expect: proved
rule one_left_matrix_has_stride_zero(a: f16[M, K], b: f16[...P, K, N]) {
  a @ b => reshape(strided_call(a, b, prod(P), M, N, K, 0, K*N, False), [...P, M, N])
}
