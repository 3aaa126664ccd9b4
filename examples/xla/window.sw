# Dynamic slices and updates: windows whose start is known only at run time. Each lies within its operand.

# expect: proved
rule window_at_a_known_start(x: f32[...P], W: size[P], start: int[P]) {
  require 0 <= start <= P - W
  dynamic_slice(x, start, W) => x[start:start + W]
}

# expect: proved
rule window_of_everything(x: f32[...P], W: size[P], start: int[P]) {
  require start == 0 and W == P
  dynamic_slice(x, start, W) => x
}

# expect: proved
rule window_goes_before_broadcast(x: f32[...P], W: size[P], start: int[P], Q: size[G], V: size[G], q_start: int[G]) {
  require 0 <= start <= P - W and 0 <= q_start <= Q - V
  dynamic_slice(broadcast_to(x, [...Q, ...P]), [...q_start, ...start], [...V, ...W])
    => broadcast_to(dynamic_slice(x, start, W), [...V, ...W])
}

# expect: proved
rule window_goes_after_transpose(x: f32[...P, ...Q], W: size[P], start: int[P], V: size[Q], q_start: int[Q]) {
  require 0 <= start <= P - W and 0 <= q_start <= Q - V
  transpose(dynamic_slice(x, [...start, ...q_start], [...W, ...V]), [Q, P])
    => dynamic_slice(transpose(x, [Q, P]), [...q_start, ...start], [...V, ...W])
}

# expect: proved
rule window_of_window(x: f32[...P], W: size[P], start: int[P], V: size[P], offset: int[P]) {
  require 0 <= start <= P - W and 0 <= offset <= W - V
  dynamic_slice(dynamic_slice(x, start, W), offset, V) => dynamic_slice(x, start + offset, V)
}

# expect: proved
rule update_of_everything(x: f32[...P], update: f32[...P], start: int[P]) {
  dynamic_update_slice(x, update, start) => update
}

# expect: proved
rule update_of_constant_is_padding(P: size[G], W: size[G], update: f32[...W], c: f32, start: int[G]) {
  require 0 <= start <= P - W
  dynamic_update_slice(full(P, c), update, start) => pad_or_crop(update, zip(start, P - W - start), c)
}

# expect: proved
rule addend_that_is_zero_outside_a_window(x: f32[...P], W: size[P], update: f32[...W], start: int[P]) {
  require 0 <= start <= P - W
  x + dynamic_update_slice(zeros(P, f32), update, start)
    => dynamic_update_slice(x, update + dynamic_slice(x, start, W), start)
}

# expect: proved
rule update_inside_a_window_that_is_written_back(x: f32[...P], W: size[P], V: size[P], update: f32[...V],
                                                 start: int[P], offset: int[P]) {
  require 0 <= start <= P - W and 0 <= offset <= W - V
  dynamic_update_slice(x, dynamic_update_slice(dynamic_slice(x, start, W), update, offset), start)
    => dynamic_update_slice(x, update, start + offset)
}
