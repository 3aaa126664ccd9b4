# Concatenation, along the last axis.

def join(a, b) {
  return concatenate([a, b], axis=-1)
}

# expect: proved
rule list_of_two_unfolds(a: f32[...P, L], b: f32[...P, M]) {
  concatenate([a, b], axis=-1) => join(a, concatenate([b], axis=-1))
}

# expect: proved
rule list_of_three_unfolds(a: f32[...P, L], b: f32[...P, M], c: f32[...P, N]) {
  concatenate([a, b, c], axis=-1) => join(a, join(b, c))
}

# expect: proved
rule nested_joins_flatten(a: f32[...P, L], b: f32[...P, M], c: f32[...P, N]) {
  join(a, join(b, c)) => concatenate([a, b, c], axis=-1)
}

# expect: proved
rule join_associates(a: f32[...P, L], b: f32[...P, M], c: f32[...P, N]) {
  join(a, join(b, c)) => join(join(a, b), c)
}

# expect: proved
rule adjacent_slices_join(x: f32[...P, N], start: int[P], stop: int[P], step: int[P], i: int, j: int, k: int) {
  require 0 <= start <= stop <= P and step >= 1
  require 0 <= i <= j <= k <= N
  join(x[start:stop:step, i:j], x[start:stop:step, j:k]) => x[start:stop:step, i:k]
}

# expect: proved
rule constant_prefix_is_padding(x: f32[...P, N], c: f32, L: size) {
  join(full([...P, L], c), x) => pad_or_crop(x, [...zip(0*P, 0), [L, 0]], c)
}

# expect: proved
rule constant_suffix_is_padding(x: f32[...P, N], c: f32, L: size) {
  join(x, full([...P, L], c)) => pad_or_crop(x, [...zip(0*P, 0), [0, L]], c)
}
