// The tiles of two matmuls that run as one step, `between(a @ b) @ c`, and never hold the whole of `a @ b`.
//
// For each tile of rows, and each step t of the walk along K, the columns `produced` at t of `a @ b` are made, and
// multiplied with the rows `consumed` at t of `c`. Two walks can each cover K and still pair different columns and
// rows.
#pragma once

#include <stridewise/algebra/substitution.hpp>

namespace stridewise::lowering {

/// Tiles `0 .. count - 1` of a length, each from `begin` up to `end`. They are sizes in the two symbols below.
struct TileWalk {
  static Size length() { return Size::symbol("length"); }
  static Size tile() { return Size::symbol("tile"); }

  static TileWalk partial_tile_last(Int longest);
  /// The order of CUTLASS's iterators over global memory.
  static TileWalk partial_tile_first(Int longest);

  [[nodiscard]] Int count_for(Int total) const;
  /// The start and the length of a tile.
  [[nodiscard]] std::pair<Int, Int> piece(Int total, Int number) const;

  Int longest;
  Size count, begin, end;
};

struct TileSchedule {
  TileWalk rows, produced, consumed;
};

/// Proves for every length that `lengths` admits that each walk covers it once and in order, with tiles that fit, and
/// that the producer and the consumer agree at each step. Throws Refused, with the least length at which that fails.
void check_schedule(const TileSchedule& schedule, const Condition& lengths = true);

}  // namespace stridewise::lowering
