// NumPy's grammar of einsum equations.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace stridewise {

/// A letter's label is its code. The axes of an ellipsis have the labels -1, -2, ... counted from the last.
struct EinsumLabels {
  std::vector<std::vector<int>> operands;
  std::vector<int> output;
};

/// Expands ellipses for operands of these ranks, and makes an implicit output explicit. Throws Error.
EinsumLabels parse_einsum_labels(std::string_view equation, std::span<const std::size_t> ranks);

}  // namespace stridewise
