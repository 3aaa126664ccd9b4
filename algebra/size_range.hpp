// Intervals of integers whose ends may be infinite. Every result contains the true one.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include <stridewise/algebra/wide.hpp>

namespace stridewise {

struct SizeRange {
  static constexpr Int infinity = std::numeric_limits<Int>::max();

  Int lowest = -infinity;  ///< Never `infinity`.
  Int highest = infinity;  ///< Never `-infinity`.

  /// An end past 64 bits moves outward.
  static constexpr SizeRange between(Wide lowest, Wide highest) {
    return {static_cast<Int>(std::clamp<Wide>(lowest, -infinity, infinity - 1)),
            static_cast<Int>(std::clamp<Wide>(highest, 1 - infinity, infinity))};
  }
  static constexpr SizeRange of(Int value) { return between(value, value); }

  [[nodiscard]] constexpr bool has_lowest() const { return lowest != -infinity; }
  [[nodiscard]] constexpr bool has_highest() const { return highest != infinity; }
  [[nodiscard]] constexpr bool contains(Int value) const { return lowest <= value && value <= highest; }
  [[nodiscard]] constexpr std::optional<Int> only() const {
    return lowest == highest ? std::optional(lowest) : std::nullopt;
  }

  friend constexpr bool operator==(const SizeRange&, const SizeRange&) = default;

  friend constexpr SizeRange operator-(const SizeRange& a) { return {-a.highest, -a.lowest}; }

  friend constexpr SizeRange operator+(const SizeRange& a, const SizeRange& b) {
    return between(a.has_lowest() && b.has_lowest() ? Wide{a.lowest} + b.lowest : -infinity,
                   a.has_highest() && b.has_highest() ? Wide{a.highest} + b.highest : infinity);
  }

  /// An infinite end times anything but 0 is at least as large, so it stays infinite.
  friend constexpr SizeRange operator*(const SizeRange& a, const SizeRange& b) {
    if (a.lowest >= 0 && b.lowest >= 0) return between(Wide{a.lowest} * b.lowest, Wide{a.highest} * b.highest);
    const auto [lowest, highest] = std::minmax({Wide{a.lowest} * b.lowest, Wide{a.lowest} * b.highest,
                                                Wide{a.highest} * b.lowest, Wide{a.highest} * b.highest});
    return between(lowest, highest);
  }

  /// The values in both. It may be empty, with `lowest > highest`.
  friend constexpr SizeRange operator&(const SizeRange& a, const SizeRange& b) {
    return {std::max(a.lowest, b.lowest), std::min(a.highest, b.highest)};
  }

  friend constexpr SizeRange operator|(const SizeRange& a, const SizeRange& b) {
    return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest)};
  }

  /// The quotients by a `divisor` that is at least 1, rounded down.
  [[nodiscard]] constexpr SizeRange divided_by(const SizeRange& divisor) const {
    return {has_lowest() ? floor_div(lowest, lowest < 0 ? divisor.lowest : divisor.highest) : -infinity,
            has_highest() ? floor_div(highest, highest < 0 ? divisor.highest : divisor.lowest) : infinity};
  }

  /// The `x` for which `x*factor` can lie here, with a `factor` that is at least 1.
  [[nodiscard]] constexpr SizeRange cofactors(const SizeRange& factor) const {
    return {-(-*this).divided_by(factor).highest, divided_by(factor).highest};
  }
};

}  // namespace stridewise
