# CUTLASS computes (a @ b) @ c in one kernel. The second product walks K in tiles of 32, with one iterator over the
# staged a @ b and another over c. Lane u of step t pairs what the two iterators give.

def tiles(K) {
  return (K + 31) // 32
}

# The length of the one tile that may be short.
def partial(K) {
  return K - 32*(tiles(K) - 1)
}

def in_order(t, u) {
  return 32*t + u
}

def partial_first(t, u, K) {
  return u if t == 0 else partial(K) + 32*(t - 1) + u
}

# The fault: only the iterator over c takes the partial tile first. Lanes that either iterator masks add nothing.
def mixed_orders(staged, c, M, K, N) {
  return [[sum(staged[i, in_order(t, u)] * c[partial_first(t, u, K), j]
               for t in range(tiles(K)) for u in range(32) if in_order(t, u) < K and (t > 0 or u < partial(K)))
           for j in range(N)] for i in range(M)]
}

# expect: refuted
rule orders_differ(a: f16[M, L], b: f16[L, K], c: f16[K, N]) {
  (a @ b) @ c => mixed_orders(a @ b, c, M, K, N)
}

# expect: refuted
rule orders_differ_at_the_reported_k(a: f16[M, L], b: f16[L, 48], c: f16[48, N]) {
  (a @ b) @ c => mixed_orders(a @ b, c, M, 48, N)
}

# expect: proved
rule orders_agree_on_one_tile_or_whole_tiles(a: f16[M, L], b: f16[L, K], c: f16[K, N]) {
  require K <= 32 or K % 32 == 0
  (a @ b) @ c => mixed_orders(a @ b, c, M, K, N)
}

# Three repairs.

# expect: proved
rule both_take_the_partial_tile_first(a: f16[M, L], b: f16[L, K], c: f16[K, N]) {
  staged = a @ b
  staged @ c => [[sum(staged[i, partial_first(t, u, K)] * c[partial_first(t, u, K), j]
                      for t in range(tiles(K)) for u in range(32) if t > 0 or u < partial(K))
                  for j in range(N)] for i in range(M)]
}

# expect: proved
rule both_go_in_order(a: f16[M, L], b: f16[L, K], c: f16[K, N]) {
  staged = a @ b
  staged @ c => [[sum(staged[i, in_order(t, u)] * c[in_order(t, u), j]
                      for t in range(tiles(K)) for u in range(32) if in_order(t, u) < K)
                  for j in range(N)] for i in range(M)]
}

# The iterators stay as they are, and the store to shared memory leaves a gap after the partial tile.
# expect: proved
rule the_store_fills_out_the_partial_tile(a: f16[M, L], b: f16[L, K], c: f16[K, N]) {
  r = partial(K)
  staged = concatenate([(a @ b)[:, :r], zeros([M, 32 - r], f16), (a @ b)[:, r:]], axis=1)
  (a @ b) @ c => [[sum(staged[i, in_order(t, u)] * c[partial_first(t, u, K), j]
                       for t in range(tiles(K)) for u in range(32) if t > 0 or u < r)
                   for j in range(N)] for i in range(M)]
}
