// A layout whose axes may each have several digits, so that most chains of reshapes and transposes stay views.
//
// Running example: [B, H, S, D] transposed to [B, S, H, D] and reshaped to [B, S, H*D] has no strides. Its last axis is
// the two digits [H, D]:[S*D, 1].
#pragma once

#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::lowering {

struct Digit {
  Size extent;
  Size stride;

  friend bool operator==(const Digit&, const Digit&) = default;
};

/// The outermost first.
using Digits = std::vector<Digit>;

/// Invariant: no digit has the extent 1, and none continues its neighbour within an axis.
struct NestedLayout {
  std::vector<Digits> axes;
  Size offset;

  /// The digits of all axes, in order.
  [[nodiscard]] Digits digits() const;
  /// Whether each axis has one stride.
  [[nodiscard]] bool is_plain() const;
};

NestedLayout dense_nested(const Sizes& shape);
NestedLayout transposed(const NestedLayout& from, std::span<const std::size_t> order);
/// The same addresses in the same order, if each boundary between axes falls between digits or divides one.
std::optional<NestedLayout> reshaped(const NestedLayout& from, const Sizes& shape);

/// With neighbours that continue each other merged, and extents of 1 dropped.
Digits coalesced(const Digits& digits);
Sizes extents_of(const Digits& digits);

/// If the digits visit each of the addresses `0 .. count - 1` once: their positions, the greatest stride first.
std::optional<std::vector<std::size_t>> storage_order(const Digits& digits);

}  // namespace stridewise::lowering
