#include <algorithm>

#include <stridewise/lowering/passes/nested.hpp>

namespace stridewise::lowering {

Digits NestedLayout::digits() const {
  Digits all;
  for (const Digits& axis : axes) all.insert(all.end(), axis.begin(), axis.end());
  return all;
}

bool NestedLayout::is_plain() const {
  return std::ranges::all_of(axes, [](const Digits& axis) { return axis.size() <= 1; });
}

NestedLayout dense_nested(const Sizes& shape) {
  NestedLayout layout{std::vector<Digits>(shape.size())};
  Size stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    layout.axes[axis] = coalesced({{shape[axis], stride}});
  return layout;
}

NestedLayout transposed(const NestedLayout& from, std::span<const std::size_t> order) {
  NestedLayout layout{{}, from.offset};
  for (const std::size_t axis : order) layout.axes.push_back(from.axes[axis]);
  return layout;
}

std::optional<NestedLayout> reshaped(const NestedLayout& from, const Sizes& shape) {
  Digits left = coalesced(from.digits());
  if (std::ranges::count(shape, Size(0)) + std::ranges::count(left, Size(0), &Digit::extent) > 0) return std::nullopt;
  NestedLayout layout{std::vector<Digits>(shape.size()), from.offset};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    Digits& taken = layout.axes[axis];
    for (Size missing = shape[axis]; missing != 1;) {
      if (left.empty()) return std::nullopt;
      Digit& digit = left.back();
      if (const std::optional<Size> rest = exact_quotient(missing, digit.extent)) {
        missing = *rest;
        taken.insert(taken.begin(), digit);
        left.pop_back();
      } else if (const std::optional<Size> outer = exact_quotient(digit.extent, missing)) {
        taken.insert(taken.begin(), {missing, digit.stride});
        digit = {*outer, digit.stride * std::exchange(missing, 1)};
      } else {
        return std::nullopt;
      }
    }
  }
  return left.empty() ? std::optional(layout) : std::nullopt;
}

Digits coalesced(const Digits& digits) {
  Digits merged;
  for (const Digit& digit : digits) {
    if (digit.extent == 1) continue;
    if (!merged.empty() && merged.back().stride == digit.stride * digit.extent) {
      merged.back() = {merged.back().extent * digit.extent, digit.stride};
    } else {
      merged.push_back(digit);
    }
  }
  return merged;
}

Sizes extents_of(const Digits& digits) {
  Sizes extents(digits.size());
  std::ranges::transform(digits, extents.begin(), &Digit::extent);
  return extents;
}

std::optional<std::vector<std::size_t>> storage_order(const Digits& digits) {
  if (std::ranges::count(digits, Size(0), &Digit::extent) > 0) return std::nullopt;
  std::vector<std::size_t> order(digits.size());
  Size stride = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    const auto found = std::ranges::find(digits, stride, &Digit::stride);
    if (found == digits.end()) return std::nullopt;
    order[place] = found - digits.begin();
    stride *= found->extent;
  }
  return order;
}

}  // namespace stridewise::lowering
