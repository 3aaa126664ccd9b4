#pragma once

#include <stridewise/graph/expander.hpp>

namespace stridewise {

/// Expands one node's own definition: its operands are read as tensors, by their numbers.
class OneStep : public Expander {
 public:
  using Expander::Expander;

 private:
  Scalar element(NodeId id, const Sizes& index) override { return make_read(graph_[id].type, name_of(id), index, {}); }
};

}  // namespace stridewise
