// Inputs that a model accepts: token ids within its vocabulary, and masks of 0 and 1.
#pragma once

#include <stridewise/graph/interpreter.hpp>

namespace stridewise {

class ModelInputs {
 public:
  /// In the order in which they are tried.
  enum class Kind { plain, scattered, negative, tiny, positive, large, unmasked, zeros, flags, wide, counting, count };

  explicit ModelInputs(const Graph& graph) : graph_(graph), requirements_(graph, {}) {}

  /// The same for the same arguments. Throws Undecided if they would be too large.
  Arrays draw(const Bindings& sizes, Kind kind, RunOptions options);
  /// Whether some integer inputs meet the requirements at these sizes. Floats are drawn only if those read them.
  bool admits(const Bindings& sizes, RunOptions options);
  [[nodiscard]] bool fits(const Bindings& sizes, RunOptions options) {
    return requirements_.failed_requirement(sizes, options) == nullptr;
  }

  /// Indices to put first into each integer input that can hold them.
  std::vector<Int> favoured;

 private:
  /// An input that is no index has no limit.
  using Limits = std::map<NodeId, Int>;

  [[nodiscard]] Array drawn(NodeId id, const Bindings& sizes, Kind kind, const Limits& limits) const;
  std::optional<Arrays> accepted(const Bindings& sizes, RunOptions options);
  Limits limits_at(const Bindings& sizes, RunOptions options);

  const Graph& graph_;
  Interpreter requirements_;
  std::map<Bindings, Limits> limits_;
};

}  // namespace stridewise
