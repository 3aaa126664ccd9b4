#include <algorithm>
#include <cmath>
#include <cstring>

#include <stridewise/graph/vectorised.hpp>
#include <stridewise/verifier/model/agreement.hpp>

namespace stridewise::model {
namespace {

/// A transposed weight is read in pieces whose cache lines all stay in the cache.
constexpr Int transposed_piece = 64;

/// The positions of a walk.
enum Item : std::size_t { left_cell, right_cell, left_scale, right_scale };

struct Run {
  const std::byte* first;
  Int step;  ///< In elements

  template <class Element>
  [[nodiscard, gnu::always_inline]] Element at(Int position) const {
    Element element;
    std::memcpy(&element, first + position * step * Int{sizeof element}, sizeof element);
    return element;
  }
};

template <class Bits>
bool same_bits(Run a, Run b, Int count) {
  if (a.step == 1 && b.step == 1) return std::memcmp(a.first, b.first, count * sizeof(Bits)) == 0;
  Bits difference = 0;
  for (Int position = 0; position < count; ++position) difference |= a.at<Bits>(position) ^ b.at<Bits>(position);
  return difference == 0;
}

/// How many elements of `weight * scale` are not `folded`, and how many are further from it than their bound.
STRIDEWISE_VECTORISED std::pair<Int, Int> misses(const std::byte* weight, const std::byte* folded, Int count,
                                                 double scale, double error, double least_error) {
  Int unequal = 0;
  Int far = 0;
  for (Int position = 0; position < count; ++position) {
    const double factor = Run{weight, 1}.at<float>(position);
    const double gap = std::fabs(factor * scale - Run{folded, 1}.at<float>(position));
    unequal += gap == 0 ? 0 : 1;
    far += gap <= std::fabs(factor) * error + least_error ? 0 : 1;
  }
  return {unequal, far};
}

class Comparison {
 public:
  Comparison(const Table& left, const Table& right, const Extents& extents, Number max_roundings)
      : max_roundings_(max_roundings),
        left_(left),
        right_(right),
        walk_(std::array{left.cells.position, right.cells.position, left.scale ? left.scale->position : 0,
                         right.scale ? right.scale->position : 0},
              extents) {
    result_.exactness = left.moved && right.moved ? Exactness::bits : Exactness::reals;
    result_.single = walk_.axes.empty();
  }

  std::optional<Agreement> result() {
    merge_axes();
    inner_ = take_fastest(left_cell);
    const bool transposed = inner_.strides[right_cell] != 1 && !walk_.axes.empty();
    if (transposed) walk_.axes.push_back(take_fastest(right_cell));
    const Int piece = transposed ? transposed_piece : inner_.extent;
    for (Int done = 0; done < inner_.extent; done += piece) {
      if (!walk_.each([&](std::span<const Int> at) { return run_agrees(at, std::min(piece, inner_.extent - done)); }))
        return std::nullopt;
      for (std::size_t item = 0; item < walk_.offsets.size(); ++item)
        walk_.offsets[item] += piece * inner_.strides[item];
    }
    return result_;
  }

 private:
  void merge_axes() {
    std::ranges::sort(walk_.axes, std::greater(),
                      [](const Walk::Axis& axis) { return std::abs(axis.strides[left_cell]); });
    for (std::size_t axis = walk_.axes.size(); axis-- > 1;) {
      const Walk::Axis& low = walk_.axes[axis];
      Walk::Axis& high = walk_.axes[axis - 1];
      if (!std::ranges::equal(high.strides, low.strides,
                              [&](Int outer, Int inner) { return outer == inner * low.extent; }))
        continue;
      high = {high.extent * low.extent, low.strides};
      walk_.axes.erase(walk_.axes.begin() + static_cast<std::ptrdiff_t>(axis));
    }
  }

  Walk::Axis take_fastest(Item item) {
    if (walk_.axes.empty()) return {1, std::vector<Int>(walk_.offsets.size())};
    const auto fastest = std::ranges::min_element(walk_.axes, {}, [&](const Walk::Axis& axis) {
      return static_cast<std::uint64_t>(std::abs(axis.strides[item]) - 1);  // A stride of 0 comes last.
    });
    Walk::Axis axis = std::move(*fastest);
    walk_.axes.erase(fastest);
    return axis;
  }

  /// Nothing unless the whole run lies in a stored tensor.
  [[nodiscard]] std::optional<Run> stored_run(const Table& table, Item item, std::span<const Int> at, Int count) const {
    const Stored* stored = table.cells.stored;
    const Int last = at[item] + (count - 1) * inner_.strides[item];
    if (stored == nullptr || std::min(at[item], last) < 0 || std::max(at[item], last) >= stored->count())
      return std::nullopt;
    return Run{&stored->bytes[at[item] * info(stored->type).bytes], inner_.strides[item]};
  }

  [[nodiscard]] bool is_loose(const Estimate& estimate) const {
    return estimate.error != 0 && estimate.error > max_roundings_ * rounding_of(left_.type, estimate.value);
  }

  /// True only if the run agrees. The first rounding is left to the plain loop, which notes it.
  [[nodiscard]] bool agrees_quickly(std::span<const Int> at, Int count) const {
    const std::optional<Run> a = stored_run(left_, left_cell, at, count);
    const std::optional<Run> b = stored_run(right_, right_cell, at, count);
    if (!a || !b || right_.scale || left_.cells.stored->type != right_.cells.stored->type) return false;
    const DType type = left_.cells.stored->type;
    if (!left_.scale) {
      return info(type).bytes == 4 ? same_bits<std::uint32_t>(*a, *b, count)
                                   : info(type).bytes == 2 && same_bits<std::uint16_t>(*a, *b, count);
    }
    if (type != DType::f32 || a->step != 1 || b->step != 1 || inner_.strides[left_scale] != 0) return false;
    const Estimate scale = (*left_.scale)[at[left_scale]];
    if (is_loose(scale)) return false;
    const auto [unequal, far] =
        misses(a->first, b->first, count, static_cast<double>(scale.value),
               static_cast<double>(product_of(type, {1}, scale).error), static_cast<double>(underflow_of(type)));
    if (result_.exactness == Exactness::rounded_constants) return far == 0;
    return unequal == 0 && left_.exact && round_to(type, scale.value) == scale.value;
  }

  bool run_agrees(std::span<const Int> at, Int count) {
    if (agrees_quickly(at, count)) return true;
    for (Int position = 0; position < count; ++position) {
      bool exact = left_.exact && right_.exact;
      const auto element = [&](const Table& table, Item cell, Item scale) {
        const Estimate value = table.cells[at[cell] + position * inner_.strides[cell]];
        if (!table.scale) return value;
        const Estimate factor = (*table.scale)[at[scale] + position * inner_.strides[scale]];
        const Estimate product = product_of(table.type, value, factor);
        exact = exact && std::fma(value.value, factor.value, -product.value) == 0;
        return product;
      };
      const Estimate a = element(left_, left_cell, left_scale);
      const Estimate b = element(right_, right_cell, right_scale);
      if (is_loose(a) || is_loose(b)) return false;
      if (a.value == b.value && exact) {
        if (std::signbit(a.value) != std::signbit(b.value))
          result_.exactness = std::max(result_.exactness, Exactness::reals);
        continue;
      }
      const Number bound = a.error + b.error;
      const bool close =
          bound > 0 && std::isfinite(bound) && std::fabs(a.value - b.value) <= bound + underflow_of(left_.type);
      if (a.value != b.value && !close) return false;
      if (is_float(left_.type) && result_.before == result_.after)
        result_ = {Exactness::rounded_constants, a.value, b.value, result_.single};
    }
    return true;
  }

  Number max_roundings_;
  const Table& left_;
  const Table& right_;
  Walk walk_;
  Walk::Axis inner_{};
  Agreement result_;
};

}  // namespace

std::optional<Agreement> agreement_of(const Table& before, const Table& after, const Extents& extents,
                                      Number max_roundings) {
  return Comparison(before, after, extents, max_roundings).result();
}

}  // namespace stridewise::model
