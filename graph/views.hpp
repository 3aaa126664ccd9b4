// How the tensors of a graph would lie in a compiler that copies only where it must.
#pragma once

#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise {

/// By node, at these sizes. A node that reads one operand at an affine index is a view of it, and so is a reshape
/// where it can be. An elementwise result is packed in its first whole operand's order of axes, and any other is
/// row-major. The graph must be defined at these sizes, and have no comprehension.
std::vector<Layout<Int>> layouts_as_views(const Graph& graph, const Bindings& sizes);

}  // namespace stridewise
