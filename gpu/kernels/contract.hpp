// A contraction of f16 or bf16 on tensor cores, whose axes need not merge.
//
// A block computes one tile of the result. The tile's points along the axes of one input are numbered as rows, those
// along the other's as columns, and each input's tile is gathered into a matrix in shared memory. The sums go back to
// shared memory in the result's order, so that all traffic with global memory is in vectors along contiguous runs.
#pragma once

#include "tiles.hpp"

namespace stridewise::gpu::kernels {

/// A fragment is what one `mma` instruction makes: 16 rows by 8 columns, over 16 terms.
inline constexpr int fragment_rows = 16;
inline constexpr int fragment_columns = 8;
inline constexpr int fragment_terms = 16;
inline constexpr int max_row_fragments = 4;
inline constexpr int max_column_fragments = 16;

/// The rows or the columns of a tile, and the input that they come from.
struct Side {
  Word points;
  Word warps;
  Word fragments;     ///< For each warp, in each pass.
  Word start;         ///< Of the input's matrix within a stage, in bytes.
  Word pitch;         ///< Of that matrix, in bytes.
  Word terms_inside;  ///< Whether that matrix is contiguous along the sum.
  Walk load;
  Word rank;
  Leg staging[max_axes];  ///< Takes a point's number to its place among the staged sums.
};

struct TiledContraction {
  Word bfloat;         ///< The inputs are bf16, and not f16.
  Word result_bfloat;  ///< The same, for a result of 2 bytes.
  Word kept_rank;      ///< The summed axes of the space follow the kept ones.
  Word terms;          ///< In a tile.
  Word term_tiles;
  Word stages;
  Word stage_bytes;
  Word passes;  ///< Over the rows. With one tile of terms, a warp reuses its registers for several groups of rows.
  Word staging_start;
  Word paired;  ///< Each even column has its neighbour next to it in the result.
  Space space;
  Side rows;
  Side columns;
  Walk store;
};

STRIDEWISE_KERNEL int threads_of(const TiledContraction& tiling) {
  return static_cast<int>(32 * tiling.rows.warps * tiling.columns.warps);
}

/// In elements.
STRIDEWISE_KERNEL unsigned staging_offset(const Side& side, unsigned point) {
  unsigned offset = 0;
  STRIDEWISE_UNROLL
  for (int position = 0; position < max_axes; ++position) {
    if (position >= side.rank) continue;
    const auto count = static_cast<unsigned>(side.staging[position].count);
    offset += (position + 1 == side.rank ? point : point % count) *
              static_cast<unsigned>(side.staging[position].shared_stride);
    point /= count;
  }
  return offset;
}

/// Loads four 8 x 8 blocks, of which each group of 8 lanes names one by its first point and first term.
template <class Gpu>
STRIDEWISE_KERNEL Vector load_blocks(const Side& side, unsigned stage, unsigned point, unsigned term) {
  const unsigned line = Gpu::thread() % 8;
  const auto pitch = static_cast<unsigned>(side.pitch);
  const unsigned place = side.terms_inside ? (point + line) * pitch + term * 2 : (term + line) * pitch + point * 2;
  return Gpu::load_matrices(stage + static_cast<unsigned>(side.start) + place, !side.terms_inside);
}

/// One warp's part of a tile.
template <class Gpu>
struct WarpSums {
  STRIDEWISE_KERNEL WarpSums(const TiledContraction& tiling, int pass) {
    const unsigned warp = Gpu::thread() / 32;
    const auto row_warps = static_cast<unsigned>(tiling.rows.warps);
    first_row = (pass * row_warps + warp % row_warps) * static_cast<unsigned>(tiling.rows.fragments * fragment_rows);
    first_column = warp / row_warps * static_cast<unsigned>(tiling.columns.fragments * fragment_columns);
  }

  STRIDEWISE_KERNEL void add_products(const TiledContraction& tiling, unsigned stage) {
    const unsigned low = Gpu::thread() / 8 % 2 * 8;
    const unsigned high = Gpu::thread() / 16 % 2 * 8;
    STRIDEWISE_UNROLL
    for (int term = 0; term < tiling.terms; term += fragment_terms) {
      Vector lefts[max_row_fragments] = {};
      STRIDEWISE_UNROLL
      for (int i = 0; i < max_row_fragments; ++i) {
        if (i >= tiling.rows.fragments) continue;
        lefts[i] = load_blocks<Gpu>(tiling.rows, stage, first_row + i * fragment_rows + low, term + high);
      }
      STRIDEWISE_UNROLL
      for (int j = 0; j < max_column_fragments; j += 2) {
        if (j >= tiling.columns.fragments) continue;
        const bool both = j + 1 < tiling.columns.fragments;
        const unsigned column = first_column + j * fragment_columns + (both ? high : 0);
        const Vector rights = load_blocks<Gpu>(tiling.columns, stage, column, term + low);
        STRIDEWISE_UNROLL
        for (int i = 0; i < max_row_fragments; ++i) {
          if (i >= tiling.rows.fragments) continue;
          Gpu::multiply_add(sums[i][j], lefts[i], rights.words[0], rights.words[1], tiling.bfloat);
          if (both) Gpu::multiply_add(sums[i][j + 1], lefts[i], rights.words[2], rights.words[3], tiling.bfloat);
        }
      }
    }
  }

  /// A lane holds, of each fragment, two neighbouring columns in two rows that are 8 apart.
  template <class Visit>
  STRIDEWISE_KERNEL void for_each_pair(const TiledContraction& tiling, const Visit& visit) {
    const unsigned lane = Gpu::thread() % 32;
    STRIDEWISE_UNROLL
    for (int j = 0; j < max_column_fragments; ++j) {
      if (j >= tiling.columns.fragments) continue;
      const unsigned column = first_column + j * fragment_columns + lane % 4 * 2;
      STRIDEWISE_UNROLL
      for (int i = 0; i < max_row_fragments; ++i) {
        if (i >= tiling.rows.fragments) continue;
        const unsigned row = first_row + i * fragment_rows + lane / 4;
        visit(row, column, sums[i][j][0], sums[i][j][1]);
        visit(row + 8, column, sums[i][j][2], sums[i][j][3]);
      }
    }
  }

  STRIDEWISE_KERNEL void stage(const TiledContraction& tiling) {
    for_each_pair(tiling, [&](unsigned row, unsigned column, float first, float second)
                              STRIDEWISE_INLINE { stage_pair(tiling, row, column, first, second); });
  }

  STRIDEWISE_KERNEL static void stage_pair(const TiledContraction& tiling, unsigned row, unsigned column, float first,
                                           float second) {
    const auto bytes = static_cast<int>(tiling.store.element_bytes);
    const Vector pair = bytes == 2 ? Vector{{Gpu::narrow(first, second, tiling.result_bfloat)}}
                                   : Vector{{Gpu::bits_of(first), Gpu::bits_of(second)}};
    const Side& rows = tiling.rows;
    const Side& columns = tiling.columns;
    const bool spare_rows = rows.points < tiling.passes * rows.warps * rows.fragments * fragment_rows;
    const bool spare_columns = columns.points < columns.warps * columns.fragments * fragment_columns;
    STRIDEWISE_UNROLL
    for (int element = 0; element < 2; ++element) {
      if (tiling.paired && element == 1) continue;
      const unsigned offset = staging_offset(rows, row) + staging_offset(columns, column + element);
      const unsigned place = static_cast<unsigned>(tiling.staging_start) + offset * bytes;
      if ((!spare_rows || row < rows.points) && (!spare_columns || column + element < columns.points)) {
        Gpu::store(Gpu::shared() + place, tiling.paired ? 2 * bytes : bytes,
                   tiling.paired ? pair : element_of(pair, element, bytes));
      }
    }
  }

  unsigned first_row;
  unsigned first_column;
  float sums[max_row_fragments][max_column_fragments][4] = {};
};

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void load_stage(const TiledContraction& tiling, const Arguments& arguments, Origin origin, int tile) {
  if (tile < tiling.term_tiles) {
    move_to_tile(origin, tiling.space, tiling.kept_rank, tiling.space.rank, tile);
    const unsigned stage = tile % static_cast<unsigned>(tiling.stages) * static_cast<unsigned>(tiling.stage_bytes);
    load_tile<Gpu, Offset>(tiling.space, tiling.rows.load, origin, threads_of(tiling),
                           arguments.operands[tiling.rows.load.operand],
                           stage + static_cast<unsigned>(tiling.rows.start));
    load_tile<Gpu, Offset>(tiling.space, tiling.columns.load, origin, threads_of(tiling),
                           arguments.operands[tiling.columns.load.operand],
                           stage + static_cast<unsigned>(tiling.columns.start));
  }
  Gpu::commit();
}

/// The next tiles of terms arrive while this one is multiplied.
template <class Gpu, class Offset>
STRIDEWISE_KERNEL void add_all_terms(const TiledContraction& tiling, const Arguments& arguments, const Origin& origin,
                                     WarpSums<Gpu>& warp) {
  const auto ahead = static_cast<int>(tiling.stages) - 1;
  STRIDEWISE_UNROLL
  for (int tile = 0; tile < ahead; ++tile) load_stage<Gpu, Offset>(tiling, arguments, origin, tile);
  for (int tile = 0; tile < tiling.term_tiles; ++tile) {
    Gpu::wait(ahead - 1);
    Gpu::barrier();
    load_stage<Gpu, Offset>(tiling, arguments, origin, tile + ahead);
    warp.add_products(tiling, tile % static_cast<unsigned>(tiling.stages) * static_cast<unsigned>(tiling.stage_bytes));
  }
}

template <class Gpu, class Offset>
STRIDEWISE_KERNEL void run(const TiledContraction& tiling, const Arguments& arguments) {
  Origin origin = {};
  move_to_tile(origin, tiling.space, 0, tiling.kept_rank, Gpu::block());
  if (tiling.term_tiles == 1) {
    load_stage<Gpu, Offset>(tiling, arguments, origin, 0);
    Gpu::wait(0);
    Gpu::barrier();
    STRIDEWISE_UNROLL
    for (int pass = 0; pass < tiling.passes; ++pass) {
      WarpSums<Gpu> warp(tiling, pass);
      warp.add_products(tiling, 0);
      warp.stage(tiling);
    }
  } else {
    // The sums are staged over the tiles of terms.
    WarpSums<Gpu> warp(tiling, 0);
    add_all_terms<Gpu, Offset>(tiling, arguments, origin, warp);
    Gpu::barrier();
    warp.stage(tiling);
  }
  Gpu::barrier();
  store_tile<Gpu, Offset>(tiling.space, tiling.store, origin, threads_of(tiling),
                          static_cast<unsigned>(tiling.staging_start), arguments.operands[2]);
}

}  // namespace stridewise::gpu::kernels
