// The indices of an einsum of any number of operands, and their extents.
#pragma once

#include <map>

#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/ops/einsum_labels.hpp>

namespace stridewise::lowering {

struct Labelled {
  /// Throws Error if the shapes fit the equation at no sizes.
  Labelled(const std::string& equation, std::span<const Shape<Size>> shapes);

  EinsumLabels labels;
  std::vector<int> order;  ///< The result's labels, then the summed ones by first use.
  std::map<int, Size> extents;
  Shape<Size> shape;  ///< Of the result.
  Condition fits;
};

/// The equation of NumPy's `matmul`. Throws Error if the shapes fit it at no sizes.
std::string symbolic_matmul_equation(const Shape<Size>& left_shape, const Shape<Size>& right_shape);

/// Unlike an einsum, a matmul does not stretch the summed axis.
Condition matmul_fits(const Shape<Size>& left_shape, const Shape<Size>& right_shape);

/// Whether the shapes are equal.
Condition same_shape(const Shape<Size>& first, const Shape<Size>& second);

}  // namespace stridewise::lowering
