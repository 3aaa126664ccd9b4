# Convolution with stride 1 over the spatial axes S, of x[batch, channels, S] with w[filters, channels, taps].

# expect: proved
rule input_padding_joins_the_convolution(x: f32[B, C, ...S], T: size[S], w: f32[F, C, ...T], dilation: int[S],
                                         low: int[S], high: int[S], x_low: int[S], x_high: int[S], gap: int[S]) {
  require low >= 0 and high >= 0 and x_low >= 0 and x_high >= 0
  padded = pad_or_crop(x, [[0, 0], [0, 0], ...zip(x_low, x_high, gap)], 0)
  conv(padded, w, padding=zip(low, high), dilation=dilation)
    => conv(x, w, padding=zip(low + x_low, high + x_high), dilation=dilation, input_dilation=gap + 1)
}

# expect: proved
rule gaps_in_the_filter_are_dilation(x: f32[B, C, ...S], T: size[S], w: f32[F, C, ...T],
                                     low: int[S], high: int[S], gap: int[S]) {
  require low >= 0 and high >= 0
  conv(x, pad_or_crop(w, [[0, 0], [0, 0], ...zip(0, 0, gap)], 0), padding=zip(low, high))
    => conv(x, w, padding=zip(low, high), dilation=gap + 1)
}

# The filter covers the whole of the axes K, which leaves unit axes V. It has one tap along the axes S.
# expect: proved
rule convolution_that_is_a_product(x: f32[B, C, ...K, ...S], U: size[S], w: f32[F, C, ...K, ...U], V: size[K]) {
  require U == 1 and V == 1
  taps = broadcast_to(w, [F, C, ...K, ...S])
  product = tensordot(x, taps, axes=[1, K], batch=S)
  conv(x, w) => transpose(broadcast_to(product, [...V, ...S, B, F]), [-2, -1, K, S])
}
