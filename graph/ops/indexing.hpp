// Ops that read or write where an integer tensor says. A negative index counts from the end.
#pragma once

#include <stridewise/graph/ops/op.hpp>

namespace stridewise {

std::vector<Op> indexing_ops();

}  // namespace stridewise
