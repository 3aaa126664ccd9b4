# MIOpen's backward-data convolution as implicit GEMMs. Along one axis, with stride s and dilation d, the taps fall into
# s / gcd(s, d) phases. The GEMM of phase i has a column p for each place of a slice. That column is stored at row
# i*d + p*s - pad of the gradient, and its step t multiplies tap i + t*phases by row p - t*d/gcd(s, d) of dy.

def ceiling(a, b) {
  return (a + b - 1) // b
}

# For dilations up to 3, which are 1 or prime.
def gcd(s, d) {
  return d if s % d == 0 else 1
}

def phases(s, d) {
  return s // gcd(s, d)
}

def slice_start(s, d, pad) {
  return max(0, pad - d*(phases(s, d) - 1)) // s
}

def slice_stop(H, O, Y, s, d, pad) {
  return min(O + ceiling(d*(Y - 1), s), ceiling(pad + H - 1, s) + 1)
}

def outputs(H, Y, s, d, pad) {
  return (H + 2*pad - d*(Y - 1) - 1) // s + 1
}

def taps(Y, i, s, d) {
  return ceiling(Y - i, phases(s, d))
}

# The launcher's count.
def launched_taps(Y, i, s, d) {
  most = ceiling(Y, phases(s, d))
  return most if (i + 1)*most <= Y else Y % most
}

# Along one axis: the gradient by its definition, and as the GEMMs compute it.

def gradient(dy, w, H, s, d, pad) {
  return [sum(dy[o] * w[y] for o in range(len(dy)) for y in range(len(w)) if o*s + y*d - pad == h) for h in range(H)]
}

def by_phase(dy, w, H, s, d, pad, as_launched) {
  O, Y = len(dy), len(w)
  step = d // gcd(s, d)
  return [sum(dy[p - t*step] * w[i + t*phases(s, d)]
              for i in range(phases(s, d)) for p in range(slice_start(s, d, pad), slice_stop(H, O, Y, s, d, pad))
              for t in range(launched_taps(Y, i, s, d) if as_launched else taps(Y, i, s, d))
              if i*d + p*s - pad == h and 0 <= p - t*step < O)
          for h in range(H)]
}

# How many columns are stored at each row.
def stores(H, O, Y, s, d, pad) {
  return [sum(1 for i in range(phases(s, d)) for p in range(slice_start(s, d, pad), slice_stop(H, O, Y, s, d, pad))
              if i*d + p*s - pad == h)
          for h in range(H)]
}

# expect: proved
rule phases_along_one_axis(dy: f32[O], w: f32[Y], H: size, s: int, d: int, pad: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and pad >= 0
  gradient(dy, w, H, s, d, pad) => by_phase(dy, w, H, s, d, pad, False)
}

# In two dimensions. The rows have stride s, dilation d and padding pad; the columns have z, e and side.

def image_gradient(dy, w, H, W, s, d, pad, z, e, side) {
  N, K, O, P = dy.shape
  K, C, Y, X = w.shape
  return [[[[sum(dy[n, k, o, p] * w[k, c, y, x]
                 for k in range(K) for o in range(O) for y in range(Y) for p in range(P) for x in range(X)
                 if o*s + y*d - pad == h and p*z + x*e - side == v)
             for v in range(W)] for h in range(H)] for c in range(C)] for n in range(N)]
}

def image_by_phase(dy, w, H, W, s, d, pad, z, e, side) {
  N, K, O, P = dy.shape
  K, C, Y, X = w.shape
  down = d // gcd(s, d)
  across = e // gcd(z, e)
  return [[[[sum(dy[n, k, p - t*down, q - u*across] * w[k, c, i + t*phases(s, d), j + u*phases(z, e)]
                 for i in range(phases(s, d)) for j in range(phases(z, e))
                 for p in range(slice_start(s, d, pad), slice_stop(H, O, Y, s, d, pad))
                 for q in range(slice_start(z, e, side), slice_stop(W, P, X, z, e, side))
                 for k in range(K) for t in range(taps(Y, i, s, d)) for u in range(taps(X, j, z, e))
                 if i*d + p*s - pad == h and j*e + q*z - side == v and 0 <= p - t*down < O and 0 <= q - u*across < P)
             for v in range(W)] for h in range(H)] for c in range(C)] for n in range(N)]
}

# Each rule fixes s and d, and covers twelve choices of z and e. All 144 in one would outlast the default time limit.

# expect: proved
rule images_s1_d1(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 1, 1, pad, z, e, side) => image_by_phase(dy, w, H, W, 1, 1, pad, z, e, side)
}

# expect: proved
rule images_s1_d2(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 1, 2, pad, z, e, side) => image_by_phase(dy, w, H, W, 1, 2, pad, z, e, side)
}

# expect: proved
rule images_s1_d3(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 1, 3, pad, z, e, side) => image_by_phase(dy, w, H, W, 1, 3, pad, z, e, side)
}

# expect: proved
rule images_s2_d1(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 2, 1, pad, z, e, side) => image_by_phase(dy, w, H, W, 2, 1, pad, z, e, side)
}

# expect: proved
rule images_s2_d2(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 2, 2, pad, z, e, side) => image_by_phase(dy, w, H, W, 2, 2, pad, z, e, side)
}

# expect: proved
rule images_s2_d3(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 2, 3, pad, z, e, side) => image_by_phase(dy, w, H, W, 2, 3, pad, z, e, side)
}

# expect: proved
rule images_s3_d1(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 3, 1, pad, z, e, side) => image_by_phase(dy, w, H, W, 3, 1, pad, z, e, side)
}

# expect: proved
rule images_s3_d2(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 3, 2, pad, z, e, side) => image_by_phase(dy, w, H, W, 3, 2, pad, z, e, side)
}

# expect: proved
rule images_s3_d3(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 3, 3, pad, z, e, side) => image_by_phase(dy, w, H, W, 3, 3, pad, z, e, side)
}

# expect: proved
rule images_s4_d1(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 4, 1, pad, z, e, side) => image_by_phase(dy, w, H, W, 4, 1, pad, z, e, side)
}

# expect: proved
rule images_s4_d2(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 4, 2, pad, z, e, side) => image_by_phase(dy, w, H, W, 4, 2, pad, z, e, side)
}

# expect: proved
rule images_s4_d3(dy: f32[N, K, O, P], w: f32[K, C, Y, X], H: size, W: size, pad: int, z: int, e: int, side: int) {
  require 1 <= z <= 4 and 1 <= e <= 3 and pad >= 0 and side >= 0
  image_gradient(dy, w, H, W, 4, 3, pad, z, e, side) => image_by_phase(dy, w, H, W, 4, 3, pad, z, e, side)
}

# The rules above add up what is stored at a row, and the kernel overwrites. They agree, as no row is stored twice.
# expect: proved
rule no_row_is_stored_twice(s: int, d: int, i: int, p: int, j: int, q: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and 0 <= i < phases(s, d) and 0 <= j < phases(s, d)
  array(i*d + p*s == j*d + q*s) => array(i == j and p == q)
}

# The launcher clears the gradient first, unless Y >= s and d == 1. Then every row must be stored.
# expect: proved
rule every_row_is_stored(H: size, O: size, Y: size, s: int, pad: int) {
  require 1 <= s <= 4 and pad >= 0 and Y >= s and O == outputs(H, Y, s, 1, pad)
  stores(H, O, Y, s, 1, pad) => ones([H], i64)
}

# The first fault.
# expect: refuted
rule tap_count_as_launched(dy: f32[O], w: f32[Y], H: size, s: int, d: int, pad: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and pad >= 0 and O == outputs(H, Y, s, d, pad)
  gradient(dy, w, H, s, d, pad) => by_phase(dy, w, H, s, d, pad, True)
}

# expect: refuted
rule tap_count_of_four_taps_at_stride_three(dy: f32[O], w: f32[4], H: size) {
  require O == outputs(H, 4, 3, 1, 0)
  gradient(dy, w, H, 3, 1, 0) => by_phase(dy, w, H, 3, 1, 0, True)
}

# expect: proved
rule tap_count_up_to_two_phases(Y: size, i: int, s: int, d: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and 0 <= i < phases(s, d) <= 2
  array(taps(Y, i, s, d)) => array(launched_taps(Y, i, s, d))
}

# The second fault: where dy has one row, the stride is replaced by 1, so nothing is cleared.
# expect: refuted
rule every_row_is_stored_at_the_replaced_stride(H: size, Y: size, s: int, pad: int) {
  require 1 <= s <= 4 and pad >= 0 and outputs(H, Y, s, 1, pad) == 1
  stores(H, 1, Y, 1, 1, pad) => ones([H], i64)
}

# expect: proved
rule every_row_is_stored_under_one_window(H: size, Y: size, pad: int) {
  require pad >= 0 and H + pad <= Y
  stores(H, 1, Y, 1, 1, pad) => ones([H], i64)
}

# With the gradient cleared, that replacement is right.
# expect: proved
rule replaced_stride_keeps_the_values(dy: f32[1], w: f32[Y], H: size, s: int, d: int, pad: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and pad >= 0
  gradient(dy, w, H, s, d, pad) => by_phase(dy, w, H, 1, d, pad, True)
}

# A GEMM has at least 64 rows. So by this bound on each axis, it has no more columns than the gradient has elements.
# expect: proved
rule slices_are_short(H: size, O: size, Y: size, s: int, d: int, pad: int) {
  require 1 <= s <= 4 and 1 <= d <= 3 and pad >= 0
  array(slice_stop(H, O, Y, s, d, pad) - slice_start(s, d, pad) <= 8*H) => array(True)
}
