// The sizes and strides that MIGraphX's ops must give, by the algebra.
#pragma once

#include <stridewise/graph/formats/migraphx.hpp>

namespace stridewise::migraphx {

/// Throws Error unless the printed layout follows from those of the operands, which are in `module`.
/// Gives a view its offset, which is not printed.
void check_layouts(Instruction& instruction, const Module& module);

/// Negative axes count from the end. Throws Error for one that is out of range or repeated.
Axes axes_in(const Shape<Int>& listed, std::size_t rank);

/// The positions `first + step*i` for `0 <= i < count` of one axis.
struct AxisRange {
  Int first;
  Int step;
  Int count;
};

/// What `slice` or `step` keeps of each axis of `shape`.
std::vector<AxisRange> kept_ranges(const Instruction& instruction, const Shape<Int>& shape);

}  // namespace stridewise::migraphx
