// Runs a graph on the host: each lowered group by its proved program, and every other op by the interpreter.
#pragma once

#include <stridewise/graph/interpreter.hpp>
#include <stridewise/lowering/model/model_plan.hpp>

namespace stridewise::lowering {

/// The outputs. Throws Error for inputs at which the graph is not defined, and Undecided for an op that is not
/// modelled.
std::vector<Array> run_on_cpu(const Graph& graph, const ModelPlan& plan, const Arrays& inputs);

}  // namespace stridewise::lowering
