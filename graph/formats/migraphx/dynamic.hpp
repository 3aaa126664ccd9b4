// Dynamic shapes. MIGraphX prints only the range of a size, so what it is follows from the parameters and the op.
#pragma once

#include <stridewise/graph/formats/migraphx/ops.hpp>

namespace stridewise::migraphx {

/// Whether the printed shape alone does not say what the result's is.
bool needs_inferred_shape(const Site& site, const TensorType& printed);

/// Sets `site.shape`. A parameter's ranges become symbols and assumptions. Where the op needs equal sizes of its
/// operands, that is required, and they are replaced by tensors that say so. Throws Undecided if the op is opaque
/// and nothing tells its sizes.
void infer_shape(Site& site, const TensorType& printed);

/// Whether the rank is the same, and each constant size is in its range.
bool lies_within(const Sizes& shape, std::span<const SizeRange> ranges);

std::string ranges_text(const std::vector<SizeRange>& ranges);

}  // namespace stridewise::migraphx
