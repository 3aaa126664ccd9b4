// Choosing tiles for a nest, and describing them to the kernels.
#pragma once

#include <functional>
#include <span>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/gpu/kernel.hpp>

namespace stridewise::gpu {

/// For nests that `runs_in_tiles` accepts. Choices differ in the size of their tiles, and the model's best is first.
Kernel tiled_copy(const TypedNest& typed, std::size_t choice);
Kernel tiled_contraction(const TypedNest& typed, std::size_t choice);

/// A length along each axis of a space.
using Tile = Shape<Int>;

inline kernels::Axis axis_of(const lowering::Loop& loop, Int tile) {
  return {loop.extent, tile, {loop.strides[0], loop.strides[1], loop.strides[2]}};
}

inline double real(Int value) { return static_cast<double>(value); }
inline constexpr double multiprocessors = 132;

/// A nest's loops as the axes of a space: the kept ones, then the summed ones.
class TiledSpace {
 public:
  explicit TiledSpace(const TypedNest& typed);

  /// Those of `among` that move `operand`, the fastest first, and then the others.
  [[nodiscard]] Axes in_order_of(lowering::Operand operand, Axes among) const;

  /// Tiles of at most `most_points` that extend along `among` only, keep vectors whole and waste little at the ends.
  [[nodiscard]] std::vector<Tile> tiles_along(const Axes& among, Int most_points) const;

  [[nodiscard]] double tile_count(const Tile& tile, const Axes& among) const;
  /// The elements in one access.
  [[nodiscard]] Int width(lowering::Operand operand, const Tile& tile) const;
  /// The requests to the second-level cache for each 128 bytes of a tile: 1 for long, aligned runs.
  [[nodiscard]] double inefficiency(lowering::Operand operand, const Tile& tile) const;
  /// The share of a tile's 32-byte sectors that it covers only in part.
  [[nodiscard]] double split_sectors(lowering::Operand operand, const Tile& tile) const;
  /// Whether the operand is so much smaller than the largest that it stays in a cache.
  [[nodiscard]] bool is_small(lowering::Operand operand) const;

  /// The walk over the axes `among`, which must hold every tiled axis that moves `operand`.
  [[nodiscard]] kernels::Walk walk(lowering::Operand operand, const Tile& tile, const Axes& among,
                                   const Shape<Int>& shared_strides) const;
  /// An input's tile as a matrix of 16-bit elements in shared memory, with its points and its terms along those axes.
  [[nodiscard]] kernels::Side side(lowering::Operand input, const Tile& tile, const Axes& point_axes,
                                   const Axes& term_axes, Int padded_points, bool terms_inside) const;
  [[nodiscard]] kernels::Space describe(const Tile& tile) const;
  [[nodiscard]] bool needs_wide_offsets(const Tile& tile) const;

  lowering::Loops loops;
  Axes kept, summed, all;
  lowering::PerOperand<Int> element_bytes{};
  lowering::PerOperand<double> tensor_bytes{};

 private:
  struct Run {
    Int bytes;
    Int alignment;
  };
  /// The contiguous stretches of a tile.
  [[nodiscard]] Run run(lowering::Operand operand, const Tile& tile) const;

  lowering::PerOperand<Int> widths_{};
  lowering::PerOperand<Axes> orders_;
};

/// An odd number of 16-byte units, so that 8 neighbouring lines fall in different banks.
inline Int pitch_for(Int elements) { return (lowering::ceil_div(elements, 8) | 1) * 16; }

Int points(const Tile& tile, const Axes& among);

/// Strides that number a tile's points along `order`, the first fastest, in steps of `unit`. Others are left alone.
void number_points(Shape<Int>& strides, const Tile& tile, const Axes& order, Int unit);

/// The cycles that shared memory takes for one access of `bytes` by each lane of a warp.
Int bank_cycles(const std::function<unsigned(unsigned lane)>& place, Int bytes);
/// The same, summed over the first few warps of a walk.
Int bank_cycles(const kernels::Space& space, const kernels::Walk& walk);

}  // namespace stridewise::gpu
