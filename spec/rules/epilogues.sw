# The steps that may join a product `x` in one GEMM call. A rule's name begins with its step. Its left side is a way in
# which models spell that step, and its right side is what the call computes. Sums and products match in either order.

rule scale(x: f32[...P], c: f32) {
  c * x => x * c
}

rule scale_by_quotient(x: f32[...P], c: f32) {
  x / c => x * (1 / c)
}

# A bias has one element for each column, or for each channel of an image. One of a single element is none.
rule bias(x: f32[...P, N], y: f32[N]) {
  y + x => x + y
}

rule bias_as_row(x: f32[...P, M, N], y: f32[1, N]) {
  y + x => x + y
}

rule bias_of_signal(x: f32[B, C, W], y: f32[C, 1]) {
  y + x => x + y
}

rule bias_of_image(x: f32[B, C, H, W], y: f32[C, 1, 1]) {
  y + x => x + y
}

rule bias_of_images(x: f32[B, C, H, W], y: f32[1, C, 1, 1]) {
  y + x => x + y
}

rule residual(x: f32[...P], y: f32[...P]) {
  y + x => x + y
}

rule relu(x: f32[...P]) {
  relu(x) => maximum(x, 0)
}

rule relu_as_maximum(x: f32[...P]) {
  maximum(0, x) => maximum(x, 0)
}

# The two GELUs differ by up to 4.7e-4, and neither stands in for the other.

def erf_gelu(x) {
  return 0.5 * x * (1 + erf(x / sqrt(2)))
}

def tanh_gate(cubic) {
  return 1 + tanh(sqrt(2 / (4 * arctan(constant(1, cubic.dtype)))) * cubic)
}

def tanh_gelu(x) {
  return 0.5 * x * tanh_gate(x + 0.044715 * (x * x * x))
}

rule gelu_erf_half_input(x: f32[...P]) {
  (0.5 * x) * (1 + erf(x / sqrt(2))) => erf_gelu(x)
}

rule gelu_erf_half_result(x: f32[...P]) {
  0.5 * (x * (1 + erf(x / sqrt(2)))) => erf_gelu(x)
}

rule gelu_erf_half_gate(x: f32[...P]) {
  x * (0.5 * (1 + erf(x / sqrt(2)))) => erf_gelu(x)
}

rule gelu_erf_by_product_half_input(x: f32[...P]) {
  (0.5 * x) * (1 + erf(x * (1 / sqrt(2)))) => erf_gelu(x)
}

rule gelu_erf_by_product_half_result(x: f32[...P]) {
  0.5 * (x * (1 + erf(x * (1 / sqrt(2))))) => erf_gelu(x)
}

rule gelu_erf_by_product_half_gate(x: f32[...P]) {
  x * (0.5 * (1 + erf(x * (1 / sqrt(2))))) => erf_gelu(x)
}

rule gelu_tanh_half_input(x: f32[...P]) {
  (0.5 * x) * tanh_gate(x + 0.044715 * (x * x * x)) => tanh_gelu(x)
}

rule gelu_tanh_half_result(x: f32[...P]) {
  0.5 * (x * tanh_gate(x + 0.044715 * (x * x * x))) => tanh_gelu(x)
}

rule gelu_tanh_half_gate(x: f32[...P]) {
  x * (0.5 * tanh_gate(x + 0.044715 * (x * x * x))) => tanh_gelu(x)
}

rule gelu_tanh_by_power_half_input(x: f32[...P]) {
  (0.5 * x) * tanh_gate(x + 0.044715 * x ** 3) => tanh_gelu(x)
}

rule gelu_tanh_by_power_half_result(x: f32[...P]) {
  0.5 * (x * tanh_gate(x + 0.044715 * x ** 3)) => tanh_gelu(x)
}

rule gelu_tanh_by_power_half_gate(x: f32[...P]) {
  x * (0.5 * tanh_gate(x + 0.044715 * x ** 3)) => tanh_gelu(x)
}

rule gelu_tanh_by_steps_half_input(x: f32[...P]) {
  (0.5 * x) * tanh_gate(x + 0.044715 * x * x * x) => tanh_gelu(x)
}

rule gelu_tanh_by_steps_half_result(x: f32[...P]) {
  0.5 * (x * tanh_gate(x + 0.044715 * x * x * x)) => tanh_gelu(x)
}

rule gelu_tanh_by_steps_half_gate(x: f32[...P]) {
  x * (0.5 * tanh_gate(x + 0.044715 * x * x * x)) => tanh_gelu(x)
}
