// A product with the steps after it that one GEMM call can take: a scale, a bias, a residual and an activation.
#pragma once

#include <stridewise/lowering/epilogue.hpp>
#include <stridewise/lowering/passes/simplify.hpp>

namespace stridewise::lowering {

/// Invariant: nothing outside the group uses any of its nodes but the last.
struct Group {
  /// A product or a convolution first, and the result last. A reshape may come before the activation.
  std::vector<NodeId> nodes;
  Epilogue<NodeId> epilogue;
};

/// `bias and relu`
std::string steps_of(const Group& group);

enum class Steps { bias_and_activation, all };

/// One for each product and convolution in use, in their order. The steps are those of spec/rules/epilogues.sw.
std::vector<Group> find_groups(const Editor& editor, Steps steps, const PassOptions& options = {});

}  // namespace stridewise::lowering
