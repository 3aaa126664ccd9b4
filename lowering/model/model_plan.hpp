// Every contraction of a graph as a proved program, at given sizes, on tensors that lie where their producers put them.
//
// Running example: attention's `p @ v` gives [B, H, S, D], which is transposed and reshaped to [B, S, H*D] for the next
// product. So it is stored as [B, S, H, D], and the next product reads that memory as one matrix.
//
// Any other op is a kernel that reads and writes in any layout. Moving elements is a view wherever it can be.
#pragma once

#include <stridewise/lowering/model/views.hpp>
#include <stridewise/lowering/planner/programs.hpp>

namespace stridewise::lowering {

/// Memory that holds the elements of one node without gaps.
struct Buffer {
  NodeId node;
  NestedLayout layout;
  /// It exists only because no view would do.
  bool is_copy = false;
};

struct PlannedGroup {
  Group group;
  /// Nothing where it is not lowered, and then `obstacle` says why.
  std::optional<ProvedProgram> program;
  std::string obstacle;
  /// The buffers that the program's tensors are views of.
  std::vector<std::size_t> inputs;
  PerAddend<std::optional<std::size_t>> addends;
  std::size_t output = 0;
};

struct ModelPlan {
  Bindings sizes;
  std::vector<Buffer> buffers;
  std::vector<PlannedGroup> groups;
};

/// `given`, and small values for the other symbols, at which the graph is defined. Throws Error if it finds none.
Bindings completed_sizes(const Graph& graph, const Bindings& given);

/// The graph must be defined at these sizes.
ModelPlan lower(const Graph& graph, const Bindings& sizes, const Target& target, Preferences preferences = {});

}  // namespace stridewise::lowering
