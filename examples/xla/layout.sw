# Broadcasts, index tensors, transposes and flips.

# expect: proved
rule sum_of_broadcasts(x: f32[...P], y: f32[...P], Q: size[G]) {
  broadcast_to(x, [...Q, ...P]) + broadcast_to(y, [...Q, ...P]) => broadcast_to(x + y, [...Q, ...P])
}

# expect: proved
rule product_of_broadcasts(x: f32[...P], y: f32[...P], Q: size[G]) {
  broadcast_to(x, [...Q, ...P]) * broadcast_to(y, [...Q, ...P]) => broadcast_to(x * y, [...Q, ...P])
}

# expect: proved
rule broadcast_twice(x: f32[...P], Q: size[G], R: size[H]) {
  broadcast_to(broadcast_to(x, [...Q, ...P]), [...R, ...Q, ...P]) => broadcast_to(x, [...R, ...Q, ...P])
}

# expect: proved
rule transpose_of_broadcast_scalar(c: f32, P: size[G], Q: size[H]) {
  transpose(broadcast_to(c, [...P, ...Q]), [Q, P]) => broadcast_to(c, [...Q, ...P])
}

# expect: proved
rule flip_of_broadcast_scalar(c: f32, P: size[G]) {
  flip(broadcast_to(c, P), P) => broadcast_to(c, P)
}

# expect: proved
rule slice_of_broadcast_scalar(c: f32, P: size[G], start: int[G], stop: int[G], step: int[G]) {
  require 0 <= start <= stop <= P and step >= 1
  broadcast_to(c, P)[start:stop:step] => broadcast_to(c, (stop - start + step - 1) // step)
}

# expect: proved
rule window_of_broadcast_scalar(c: f32, P: size[G], W: size[G], start: int[G]) {
  require 0 <= start <= P - W
  dynamic_slice(broadcast_to(c, P), start, W) => broadcast_to(c, W)
}

# expect: proved
rule broadcast_of_indices(P: size[G], N: size) {
  broadcast_to(iota([N], 0, i64), [...P, N]) => iota([...P, N], -1, i64)
}

# expect: proved
rule indices_along_a_unit_axis(P: size[G], N: size) {
  require N == 1
  iota([...P, N], -1, i64) => zeros([...P, N], i64)
}

# expect: proved
rule transpose_that_moves_nothing(x: f32[...P]) {
  transpose(x, P) => x
}

# expect: proved
rule transpose_twice(x: f32[...P, ...Q, ...R]) {
  transpose(transpose(x, [Q, P, R]), [Q, R, P]) => transpose(x, [Q, R, P])
}

# expect: proved
rule flip_of_unit_axes(x: f32[...P]) {
  require P == 1
  flip(x, P) => x
}

# expect: proved
rule flip_twice(x: f32[...P, ...Q]) {
  flip(flip(x, P), P) => x
}

# expect: proved
rule flips_that_share_axes(x: f32[...P, ...Q, ...R]) {
  flip(flip(x, [P, Q]), [Q, R]) => flip(x, [P, R])
}

# expect: proved
rule flip_passes_a_constant_addend(x: f32[...P], c: f32) {
  flip(x + full(P, c), P) => flip(x, P) + full(P, c)
}
