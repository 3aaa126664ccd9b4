# MIOpen's choice of tile for a backward-data GEMM of M channels by N columns. `plain` is 1 for a 1 x 1 filter with no
# stride, dilation or padding; `area` is the number of pixels of dy.

def fits_128(M, N, K, area, plain) {
  return M % 128 == 0 and N % 128 == 0 and (K % 16 == 0 or (plain == 1 and K % 8 == 0 and area % 16 == 0))
}

def fits_64(M, N, K, batch, plain) {
  return plain == 1 and M % 64 == 0 and N % 64 == 0 and K % 8 == 0 and batch % 64 == 0
}

# The grid has one block for each whole tile, and a block takes the tile at its row-major position.
def blocks(M, N, tile) {
  return (M // tile) * (N // tile)
}

def row(block, u, N, tile) {
  return block // (N // tile) * tile + u
}

def column(block, v, N, tile) {
  return block % (N // tile) * tile + v
}

def as_int32(value) {
  return (value + 2**31) % 2**32 - 2**31
}

# Were an element missed or met twice, or a lane outside the output, the sums would differ for some c.
# expect: proved
rule tiles_cover_the_output_exactly(c: f32[M, N], K: size, batch: size, area: size, plain: int, tile: int) {
  large = fits_128(M, N, K, area, plain)
  require (large and tile == 128) or (not large and fits_64(M, N, K, batch, plain) and tile == 64)
  sum(c) => sum(c[row(block, u, N, tile), column(block, v, N, tile)]
                for block in range(blocks(M, N, tile)) for u in range(tile) for v in range(tile))
}

# expect: refuted
rule tiles_without_the_test_on_columns(c: f32[M, N]) {
  require M % 64 == 0 and N >= 64
  sum(c) => sum(c[row(block, u, N, 64), column(block, v, N, 64)]
                for block in range(blocks(M, N, 64)) for u in range(64) for v in range(64))
}

# For a plain filter the slices are the whole image. The number of columns is kept in an int.
# expect: refuted
rule columns_fit_32_bits(batch: size, H: size, W: size) {
  require batch <= 512 and batch % 128 == 0 and H <= 2048 and W <= 2048
  array(batch*H*W) => array(as_int32(batch*H*W))
}
