# Padding. A row of widths is [low, high, interior]; a negative low or high crops.

# expect: proved
rule padding_of_no_width(x: f32[...P], c: f32, low: int[P], high: int[P], gap: int[P]) {
  require low == 0 and high == 0 and gap == 0
  pad_or_crop(x, zip(low, high, gap), c) => x
}

# expect: proved
rule unit_axes_have_no_interior(x: f32[...P, ...U], c: f32, low: int[P], high: int[P], gap: int[P],
                                unit_low: int[U], unit_high: int[U], unit_gap: int[U]) {
  require U == 1
  pad_or_crop(x, [...zip(low, high, gap), ...zip(unit_low, unit_high, unit_gap)], c)
    => pad_or_crop(x, [...zip(low, high, gap), ...zip(unit_low, unit_high, 0)], c)
}

# Of the broadcast axes, Q is padded and R is not.
# expect: proved
rule unpadded_axes_are_broadcast_last(x: f32[...P], c: f32, low: int[P], high: int[P], gap: int[P],
                                      Q: size[G], q_low: int[G], q_high: int[G], q_gap: int[G], R: size[H]) {
  widths = [...zip(q_low, q_high, q_gap), ...zip(low, high, gap)]
  padded = [...(q_low + Q + max(Q - 1, 0)*q_gap + q_high), ...(low + P + max(P - 1, 0)*gap + high)]
  pad_or_crop(broadcast_to(x, [...R, ...Q, ...P]), [...zip(0*R, 0, 0), ...widths], c)
    => broadcast_to(pad_or_crop(broadcast_to(x, [...Q, ...P]), widths, c), [...R, ...padded])
}

# One group for each pair of signs.
# expect: proved
rule negative_padding_is_a_slice(x: f32[...P, ...Q, ...R, ...S], c: f32, p_low: int[P], p_high: int[P],
                                 q_low: int[Q], q_high: int[Q], r_low: int[R], r_high: int[R],
                                 s_low: int[S], s_high: int[S]) {
  require p_low >= 0 and p_high >= 0 and q_low >= 0 and q_high < 0
  require r_low < 0 and r_high >= 0 and s_low < 0 and s_high < 0
  grown = pad_or_crop(x, [...zip(p_low, p_high), ...zip(q_low, 0), ...zip(0, r_high), ...zip(0*S, 0)], c)
  pad_or_crop(x, [...zip(p_low, p_high), ...zip(q_low, q_high), ...zip(r_low, r_high), ...zip(s_low, s_high)], c)
    => grown[..., :q_low + Q + q_high, -r_low:, -s_low:S + s_high]
}
