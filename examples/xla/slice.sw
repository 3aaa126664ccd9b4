# Static slices. XLA's do not clamp, so each rule requires 0 <= start <= stop <= extent and step >= 1 of its left side.

def count(start, stop, step) {
  return (stop - start + step - 1) // step
}

# expect: proved
rule slice_of_everything(x: f32[...P], start: int[P], stop: int[P], step: int[P]) {
  require start == 0 and stop == P and step == 1
  x[start:stop:step] => x
}

# expect: proved
rule slice_of_constant(c: f32, P: size[G], start: int[G], stop: int[G], step: int[G]) {
  require 0 <= start <= stop <= P and step >= 1
  full(P, c)[start:stop:step] => full(count(start, stop, step), c)
}

# expect: proved
rule slice_of_dense_slice(x: f32[...P], start: int[P], stop: int[P], first: int[P], last: int[P]) {
  require 0 <= start <= stop <= P and 0 <= first <= last <= stop - start
  x[start:stop][first:last] => x[start + first:start + last]
}

# expect: proved
rule slice_goes_before_broadcast(x: f32[...P], start: int[P], stop: int[P], step: int[P],
                                 Q: size[G], q_start: int[G], q_stop: int[G], q_step: int[G]) {
  require 0 <= start <= stop <= P and step >= 1
  require 0 <= q_start <= q_stop <= Q and q_step >= 1
  broadcast_to(x, [...Q, ...P])[q_start:q_stop:q_step, start:stop:step]
    => broadcast_to(x[start:stop:step], [...count(q_start, q_stop, q_step), ...count(start, stop, step)])
}

# expect: proved
rule slice_of_broadcast_axes_only(x: f32[...P], Q: size[G], start: int[G], stop: int[G], step: int[G]) {
  require 0 <= start <= stop <= Q and step >= 1
  broadcast_to(x, [...Q, ...P])[start:stop:step, ...] => broadcast_to(x, [...count(start, stop, step), ...P])
}

# expect: proved
rule slice_undoes_padding(x: f32[...P], c: f32, low: int[P], high: int[P], gap: int[P]) {
  stop = low + P + (P - 1)*gap
  require low >= 0 and high >= 0 and gap >= 0 and low <= stop
  pad_or_crop(x, zip(low, high, gap), c)[low:stop:gap + 1] => x
}

# It is enough that the slice misses the operand along one axis.
# expect: proved
rule slice_of_padding_only(x: f32[...P, N], c: f32, low: int[P], high: int[P], gap: int[P],
                           start: int[P], stop: int[P], step: int[P],
                           n_low: int, n_high: int, n_gap: int, i: int, j: int, k: int) {
  require 0 <= start <= stop <= low + P + max(P - 1, 0)*gap + high and step >= 1
  require 0 <= i <= j <= n_low + N + max(N - 1, 0)*n_gap + n_high and k >= 1
  require j <= n_low or i >= n_low + N + (N - 1)*n_gap
  pad_or_crop(x, [...zip(low, high, gap), [n_low, n_high, n_gap]], c)[start:stop:step, i:j:k]
    => full([...count(start, stop, step), count(i, j, k)], c)
}

# expect: proved
rule slice_that_misses_the_padding(x: f32[...P], c: f32, low: int[P], high: int[P], start: int[P], stop: int[P]) {
  require low >= 0 and high >= 0 and low <= start <= stop <= low + P
  pad_or_crop(x, zip(low, high), c)[start:stop] => x[start - low:stop - low]
}

# expect: proved
rule slice_of_exactly_the_second_part(a: f32[...P, M], b: f32[...P, N], start: int[P], stop: int[P], step: int[P]) {
  require 0 <= start <= stop <= P and step >= 1
  concatenate([a, b], axis=-1)[start:stop:step, M:M + N] => b[start:stop:step, :]
}

# expect: proved
rule slice_within_the_first_part(a: f32[...P, M], b: f32[...P, N], start: int[P], stop: int[P], step: int[P],
                                 i: int, j: int, k: int) {
  require 0 <= start <= stop <= P and step >= 1
  require 0 <= i <= j <= M and k >= 1
  concatenate([a, b], axis=-1)[start:stop:step, i:j:k] => a[start:stop:step, i:j:k]
}

# expect: proved
rule slice_within_the_second_part(a: f32[...P, M], b: f32[...P, N], start: int[P], stop: int[P], step: int[P],
                                  i: int, j: int, k: int) {
  require 0 <= start <= stop <= P and step >= 1
  require M <= i <= j <= M + N and k >= 1
  concatenate([a, b], axis=-1)[start:stop:step, i:j:k] => b[start:stop:step, i - M:j - M:k]
}

# expect: proved
rule slice_past_the_first_of_three(a: f32[...P, L], b: f32[...P, M], c: f32[...P, N],
                                   start: int[P], stop: int[P], step: int[P], i: int, j: int, k: int) {
  require 0 <= start <= stop <= P and step >= 1
  require L <= i <= j <= L + M + N and k >= 1
  concatenate([a, b, c], axis=-1)[start:stop:step, i:j:k]
    => concatenate([b, c], axis=-1)[start:stop:step, i - L:j - L:k]
}

# expect: proved
rule slice_goes_before_flip(x: f32[...P, ...Q], start: int[P], stop: int[P], step: int[P],
                            q_start: int[Q], q_stop: int[Q], q_step: int[Q]) {
  require 0 <= start <= stop <= P and step >= 1
  require 0 <= q_start <= q_stop <= Q and q_step >= 1
  last_read = start + (stop - start - 1) // step * step
  flip(x, P)[start:stop:step, q_start:q_stop:q_step]
    => flip(x[P - 1 - last_read:P - start:step, q_start:q_stop:q_step], P)
}
