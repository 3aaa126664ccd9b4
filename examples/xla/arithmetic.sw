# Pointwise arithmetic. A parameter of rank 0 is a compile-time constant, which `full` spreads over a shape.

# expect: proved
rule zero_added_on_right(x: f32[...P]) {
  x + zeros(P, f32) => x
}

# expect: proved
rule zero_added_on_left(x: f32[...P]) {
  zeros(P, f32) + x => x
}

# expect: proved
rule constant_addend_moves_right(x: f32[...P], c: f32) {
  full(P, c) + x => x + full(P, c)
}

# expect: proved
rule constant_addends_gather(x: f32[...P], c: f32, d: f32) {
  (x + full(P, c)) + full(P, d) => x + (full(P, c) + full(P, d))
}

# expect: proved
rule zero_subtracted(x: f32[...P]) {
  x - zeros(P, f32) => x
}

# expect: proved
rule subtracted_constant_is_negated(x: f32[...P], c: f32) {
  x - full(P, c) => x + full(P, -c)
}

# expect: proved
rule difference_with_itself(x: f32[...P]) {
  x - x => zeros(P, f32)
}

# expect: proved
rule negation_twice(x: f32[...P]) {
  -(-x) => x
}

# expect: proved
rule unit_factor_on_right(x: f32[...P]) {
  x * ones(P, f32) => x
}

# expect: proved
rule unit_factor_on_left(x: f32[...P]) {
  ones(P, f32) * x => x
}

# expect: proved
rule zero_factor_on_right(x: f32[...P]) {
  x * zeros(P, f32) => zeros(P, f32)
}

# expect: proved
rule zero_factor_on_left(x: f32[...P]) {
  zeros(P, f32) * x => zeros(P, f32)
}

# expect: proved
rule constant_factors_gather(x: f32[...P], c: f32, d: f32) {
  (x * full(P, c)) * full(P, d) => x * (full(P, c) * full(P, d))
}

# expect: proved
rule constant_factors_of_two_tensors_gather(x: f32[...P], y: f32[...P], c: f32, d: f32) {
  (x * full(P, c)) * (y * full(P, d)) => (x * y) * (full(P, c) * full(P, d))
}

# expect: proved
rule constant_factor_joins_the_smaller_tensor(x: f32[...Q, ...P], y: f32[...P], c: f32) {
  whole = [...Q, ...P]
  (x * full(whole, c)) * broadcast_to(y, whole) => broadcast_to(y * full(P, c), whole) * x
}

# expect: proved
rule common_factor(x: f32[...P], y: f32[...P], z: f32[...P]) {
  x*z + y*z => (x + y) * z
}

# expect: proved
rule square_of_magnitude(x: f32[...P]) {
  abs(x) * abs(x) => x * x
}

# expect: proved
rule product_of_exponentials(x: f32[...P], y: f32[...P]) {
  exp(x) * exp(y) => exp(x + y)
}

# expect: proved
rule unit_divisor(x: f32[...P]) {
  x / ones(P, f32) => x
}

# expect: proved
rule constant_divisor_is_inverted(x: f32[...P], c: f32) {
  x / full(P, c) => x * full(P, 1 / c)
}

# expect: proved
rule division_by_a_quotient(x: f32[...P], y: f32[...P], z: f32[...P]) {
  x / (y / z) => (x * z) / y
}

# expect: proved
rule quotient_of_quotients(w: f32[...P], x: f32[...P], y: f32[...P], z: f32[...P]) {
  (w / x) / (y / z) => (w * z) / (x * y)
}

# expect: proved
rule maximum_with_least_value(x: f32[...P]) {
  maximum(x, full(P, -inf, f32)) => x
}

# expect: proved
rule minimum_with_greatest_value(x: f32[...P]) {
  minimum(x, full(P, inf, f32)) => x
}

# expect: proved
rule clip_twice(x: f32[...P], low: f32[...P], high: f32[...P]) {
  clip(clip(x, low, high), low, high) => clip(x, low, high)
}

# expect: proved
rule floor_then_ceiling_is_clip(x: f32[...P], low: f32[...P], high: f32[...P]) {
  minimum(high, maximum(x, low)) => clip(x, low, high)
}

# The bounds must be in order. `where` states that for each element apart.
# expect: proved
rule ceiling_then_floor_is_clip(x: f32[...P], low: f32[...P], high: f32[...P]) {
  where(low < high, maximum(low, minimum(x, high)), 0) => where(low < high, clip(x, low, high), 0)
}
