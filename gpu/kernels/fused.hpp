// Two matmuls back to back on tensor cores, `between(a @ b) @ c`, whose first product never leaves shared memory.
//
// A block makes one tile of the result. For each tile along K, the length that the two products share, it makes those
// columns of `a @ b`, rounds them into shared memory, and adds their product with the same rows of c. One counter
// gives both, and what lies past K is zero in both, so K need not be a multiple of the tile.
#pragma once

#include "contract.hpp"
#include "finish.hpp"

namespace stridewise::gpu::kernels {

/// One of the two products of a matrix. The last axis of its space is the summed one.
struct FusedHalf {
  Word row_axis, column_axis;
  Ending ending;
  Word addend_strides[2][2];  ///< Along rows and columns.
  TiledContraction tiling;
};

struct BatchAxis {
  Word extent;
  /// In bytes: of a, b, c and the result, then of the first product's addends, then of the second's.
  Word strides[8];
};

struct FusedPair {
  Word row_tiles, middle_tiles, column_tiles;
  Word batch_rank;
  BatchAxis batch[max_axes];
  FusedHalf first, second;
};

STRIDEWISE_KERNEL int tile_start(const FusedHalf& half, Word axis, unsigned number) {
  return static_cast<int>(number) * static_cast<int>(half.tiling.space.axes[axis].tile);
}

/// Sums past the end of the matrix become zero, whatever infinities or addends would make of them.
template <class Gpu>
STRIDEWISE_KERNEL void finish_sums(const FusedHalf& half, const Origin& origin, char* const* addends,
                                   WarpSums<Gpu>& warp) {
  const auto finish = [&](Word row, Word column, float& sum) STRIDEWISE_INLINE {
    const Word(&strides)[2][2] = half.addend_strides;
    const char* const places[2] = {
        addends[0] + (row * strides[0][0] + column * strides[0][1]) * half.ending.addend_bytes,
        addends[1] + (row * strides[1][0] + column * strides[1][1]) * half.ending.addend_bytes};
    const Axis* axes = half.tiling.space.axes;
    const bool inside = row < axes[half.row_axis].extent && column < axes[half.column_axis].extent;
    sum = inside ? finished<Gpu>(half.ending, sum, places) : 0;
  };
  warp.for_each_pair(half.tiling, [&](unsigned row, unsigned column, float& first, float& second) STRIDEWISE_INLINE {
    finish(origin.index[half.row_axis] + row, origin.index[half.column_axis] + column, first);
    finish(origin.index[half.row_axis] + row, origin.index[half.column_axis] + column + 1, second);
  });
}

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void run(const FusedPair& pair, const Arguments& arguments) {
  const FusedHalf& first = pair.first;
  const FusedHalf& second = pair.second;
  unsigned number = Gpu::block();
  const auto next_digit = [&](Word base) {
    const unsigned digit = number % static_cast<unsigned>(base);
    number /= static_cast<unsigned>(base);
    return digit;
  };
  Origin produced = {};
  Origin consumed = {};
  consumed.index[second.column_axis] = tile_start(second, second.column_axis, next_digit(pair.column_tiles));
  consumed.index[second.row_axis] = produced.index[first.row_axis] =
      tile_start(first, first.row_axis, next_digit(pair.row_tiles));
  char* tensors[8] = {arguments.operands[0], arguments.operands[1],      arguments.third,
                      arguments.operands[2], arguments.inner_addends[0], arguments.inner_addends[1],
                      arguments.addends[0],  arguments.addends[1]};
  STRIDEWISE_UNROLL
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis >= pair.batch_rank) continue;
    const Word index = next_digit(pair.batch[axis].extent);
    STRIDEWISE_UNROLL
    for (int tensor = 0; tensor < 8; ++tensor) tensors[tensor] += index * pair.batch[axis].strides[tensor];
  }

  const int threads = threads_of(second.tiling);
  WarpSums<Gpu> sums(second.tiling, 0);
  for (unsigned middle = 0; middle < pair.middle_tiles; ++middle) {
    consumed.index[second.tiling.kept_rank] = produced.index[first.column_axis] =
        tile_start(first, first.column_axis, middle);
    const Side& rows_of_c = second.tiling.columns;
    load_tile<Gpu, Offset>(second.tiling.space, rows_of_c.load, consumed, threads, tensors[2],
                           static_cast<unsigned>(rows_of_c.start));
    Gpu::commit();
    WarpSums<Gpu> products(first.tiling, 0);
    add_all_terms<Gpu, Offset>(first.tiling, {{tensors[0], tensors[1]}}, produced, products);
    finish_sums(first, produced, tensors + 4, products);
    products.stage(first.tiling);
    Gpu::wait(0);
    Gpu::barrier();
    sums.add_products(second.tiling, 0);
    Gpu::barrier();
  }
  consumed.index[second.tiling.kept_rank] = 0;
  finish_sums(second, consumed, tensors + 6, sums);
  sums.stage(second.tiling);
  Gpu::barrier();
  store_tile<Gpu, Offset>(second.tiling.space, second.tiling.store, consumed, threads, 0, tensors[3]);
}

}  // namespace stridewise::gpu::kernels
